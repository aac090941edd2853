"""One pytest session: it names the tests, runs them for a job, and notes how each one fails."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from os import _exit  # as it is now, before a test can replace it
from pathlib import Path
from time import perf_counter
from typing import Any, NoReturn

import pytest
from msgspec.structs import replace

from caughtby.engine.messages import Failed, Finished, Job, Site, Started, Suite
from caughtby.project.secrets import redactor
from caughtby.worker.compat import cpython
from caughtby.worker.compat import pytest as pytest_compat
from caughtby.worker.plugins import failures, options
from caughtby.worker.plugins.journal import Journal
from caughtby.worker.plugins.live import LiveFunctions
from caughtby.worker.plugins.names import stable_names
from caughtby.worker.plugins.properties import Properties
from caughtby.worker.servers import process

_REPEATS, _REPEAT_SECONDS = 3, 0.003


class Session:
    """A plugin. Another one, for the kind of job, says which tests to run (see jobs.py)."""

    job: Job
    journal: Journal
    pytest_session: pytest.Session
    live: LiveFunctions | None = None  # only in a fork of a process that has collected the tests
    changeable: dict[str, str]  # only there too; see Workspace

    def __init__(self, site: Site) -> None:
        self.site, self.suite = site, Suite()
        self.properties = Properties(site)
        self.end = Finished()
        self.names: dict[pytest.Item, str] = {}
        self.items: dict[str, pytest.Item] = {}
        self.files: tuple[str, ...] = ()  # collect only these
        self.is_verbose = False
        self.current = ""  # the test that is running
        self.after_test: Callable[[str, Failed | None], None] | None = None  # for tests of pytest's own loop
        self._last_failure: Failed | None = None
        self._has_job = self._in_loop = self._any_failed = False
        self.error: BaseException | None = None
        self._text = ""
        self._redact = redactor(os.environ)

    def take(self, job: Job) -> None:
        self.job, self._has_job = job, True
        self.journal = Journal(self.site.journal)
        self.properties.recordings, self.properties.replay = self.suite.examples, job.replay

    def run(self, *plugins: object, args: tuple[str, ...] = ()) -> NoReturn:
        quiet = ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # plugins may have been imported ahead
        process.make_way_for(self.site)
        try:
            ours = [self, options.NeutralOptions(self.site.seed), *plugins]
            self.end.status = int(pytest.main([*process.pytest_args(self.site), *quiet, *args], ours))
        except BaseException as error:
            self.end.status, self.error = pytest.ExitCode.INTERNAL_ERROR, error
            sys.excepthook(type(error), error, error.__traceback__)
        if self._has_job:
            self._account_for_status()
            if not self._any_failed:
                cpython.wait_for_threads()
        self.conclude()

    def conclude(self) -> NoReturn:
        """Ends the process, without the hooks that end a session unless pytest has called them."""
        if self._has_job:
            self.end.diverged = self.properties.diverged
            if missing := self.properties.seeding.mismatches:
                self.end.trouble = unsupported(missing)
            self.journal.log(self.end)
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        _exit(0)

    def run_test(self, item: pytest.Item, following: Any) -> Failed | None:
        """Fixtures that the node `following` shares with the test stay set up."""
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._last_failure

    def fail(self, failed: Failed) -> None:
        self._any_failed = True
        self.journal.log(failed)

    def repeat(self, failed: Failed) -> None:
        if not failed.repeated and self.fails_again(failed):
            self.fail(replace(failed, repeated=True))

    def fails_again(self, failed: Failed) -> bool:
        """A test that failed by chance is unlikely to do so every time. A slow one runs only once more."""
        if failed.repeated or not (item := self.items.get(failed.test)):
            return failed.repeated
        deadline = perf_counter() + _REPEAT_SECONDS
        for _ in range(_REPEATS):
            if not self.run_test(item, item.parent):
                return False
            if perf_counter() > deadline:
                break
        return True

    def report_failure(self, _test: str, failed: Failed | None) -> None:
        if failed:
            self.fail(failed)

    def find(self, names: Sequence[str]) -> list[pytest.Item]:
        """Ends the job if a test is not there, as the job could then prove nothing."""
        for name in names:
            if name not in self.items:
                self.end.trouble = f"{name} was not collected this time"
                self.conclude()
        return [self.items[name] for name in names]

    def finish_early(self) -> NoReturn:
        with suppress(BaseException):  # fixtures may hold things outside this process
            pytest_compat.tear_down_fixtures(self.pytest_session)
        self.conclude()

    def name_tests(self) -> None:
        items, site = self.pytest_session.items, self.site
        self._redact = redactor(os.environ)  # the project may have loaded more variables
        ids = [
            failures.printable(self._redact(item.nodeid.replace(site.top, site.repository))) for item in items
        ]
        self.names = dict(zip(items, stable_names(ids, self.suite.seconds), strict=True))
        self.items = {name: item for item, name in self.names.items()}

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        self.pytest_session = session
        if self.files:
            session.config.args, session.config.option.pyargs = list(self.files), False
        # PYTHONDONTWRITEBYTECODE is for the user's folders, which these writes never reach.
        wanted, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            result = yield
        finally:
            sys.dont_write_bytecode = wanted
        self.name_tests()
        if not self.is_verbose:
            options.silence(session, explain_assertions=self.site.explain_assertions)
        return result

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """A test file that the user has made since the run began is no part of it."""
        if self.suite.files and collection_path.suffix == ".py":
            name = self.site.relative(collection_path)
            is_known = name in self.suite.files or name in self.job.edits
            if not (is_known or os.path.exists(os.path.join(self.site.snapshot, name))):
                return True
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        session, self._in_loop = item.session, True
        self.current, self.error, self._text = self.names.get(item, item.nodeid), None, ""
        self.journal.log(Started(self.current))
        self.properties.begin(self.current, item.obj if isinstance(item, pytest.Function) else None)
        failed_before = session.testsfailed
        result = yield
        if self.current in self.job.tolerate:
            session.testsfailed = failed_before
        self._last_failure = self._describe(self._text) if session.testsfailed > failed_before else None
        name, self.current = self.current, ""
        if self.after_test:
            self.after_test(name, self._last_failure)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._text = self._text or str(report.longrepr)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if self.error is None and call.excinfo:
            error = call.excinfo.value
            wrapped = isinstance(error, pytest.Collector.CollectError) and error.__cause__
            self.error = wrapped or error

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.error = self.error or excinfo.value

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.error = excinfo.value

    def _account_for_status(self) -> None:
        """Pytest can fail a session with no failed test: an import raised, or something stopped it."""
        status = self.end.status
        if self.current or (status not in (0, pytest.ExitCode.NO_TESTS_COLLECTED) and not self._any_failed):
            failed = self._describe(f"pytest exited with code {status}")
            at_import = not self._in_loop  # where chance is rare, and no test could be run again
            self.fail(replace(failed, how="crash", fatal=True, at_import=at_import, repeated=at_import))

    def _describe(self, text: str) -> Failed:
        error, tree = self.error, self.site.tree
        failed = failures.describe(self.current, error, text, tree, self.job.edits)
        failed.message = self._redact(failed.message)
        # Hypothesis has already run the failing example twice.
        failed.repeated = self.properties.seeding.was_used and "Flaky" not in type(error).__name__
        if error and failures.is_ours(error, tree, in_hook=self.end.status == pytest.ExitCode.INTERNAL_ERROR):
            self.end.trouble = f"caughtby's own code failed in {self.current or 'pytest'}: {failed.message}"
        return failed


def unsupported(mismatches: list[str]) -> str:
    return (
        f"caughtby relies on {', '.join(mismatches)}, which the installed release lacks or has changed. "
        "Install an earlier release of that, or a later one of caughtby"
    )
