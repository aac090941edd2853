"""The pytest plugin that carries out one job, whichever route started the process."""

import errno
import os
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
import pytest

from caughtby.engine.protocol import FULL_DISK, Failed, Finished, Job, Site, Sprinted, Started
from caughtby.engine.worker import failures, process, tuning
from caughtby.engine.worker.properties import Properties

_write, _exit, _getpid = os.write, os._exit, os.getpid  # tests may replace these
_encode = msgspec.json.Encoder().encode
QUICK = 0.03  # seconds; a slower test is not worth running again in the same process


class Session:
    """Subclasses look at what the tests do; on its own this only runs them."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.properties = Properties(site)
        self.end = Finished()
        self.job: Job | None = None
        self._journal = self._pid = -1
        self._position = 0
        self.steady: set[str] = set()  # slow tests among these are not run twice
        self.mutated: tuple[str, ...] = ()
        self.names: dict[pytest.Item, str] = {}
        self.by_name: dict[str, pytest.Item] = {}
        self._in_loop = self._finished_loop = self._any_failed = self._aside = False
        self._to_recheck: list[tuple[pytest.Item, Failed, float, int]] = []
        self._seconds = 0.0
        self._in_teardown = False
        self.current = ""
        self._error: BaseException | None = None
        self._text = ""

    def take(self, job: Job, journal: int) -> None:
        self.job = self.properties.job = job
        self._journal, self._pid, self.mutated = journal, _getpid(), job.mutated
        process.limit_files(job.limits.memory)

    def run(self) -> NoReturn:
        site, job = self.site, self.job
        args = [
            argument.replace(site.root + os.sep, site.tree + os.sep)
            for argument in (*site.tests, *site.pytest_args)
        ]
        args += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # plugins may have been imported ahead
        args += ["--assert=plain"] * (site.plain_asserts and not (job and job.verbose))
        process.make_way_for(site)
        try:
            self.end.status = int(pytest.main([*args, *(job.args if job else ())], plugins=[self]))
        except BaseException as error:
            self.end.status = pytest.ExitCode.INTERNAL_ERROR
            self._error = error
            sys.excepthook(type(error), error, error.__traceback__)
        self.conclude()

    def conclude(self) -> NoReturn:
        if self.job:
            self._account_for_status()
            if not self._any_failed:
                threading._shutdown()  # type: ignore[attr-defined]  # Python would wait for threads too
            self.complete()
            self.log(self.end)
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        _exit(0)

    def _account_for_status(self) -> None:
        """Pytest can fail a session with no failed test: an import raised, or something stopped it."""
        status = self.end.status
        stopped = self._in_loop and not self._finished_loop
        if status == pytest.ExitCode.NO_TESTS_COLLECTED or (
            status == pytest.ExitCode.INTERNAL_ERROR and stopped
        ):
            return
        if (status and not self._any_failed) or (stopped and self.current):
            text = f"pytest exited with code {status}"
            failed = self._describe(self.current if stopped else "", text)
            self.fail(msgspec.structs.replace(failed, how="crash", fatal=True, at_import=not self._in_loop))

    # What subclasses add.

    def collected(self, session: pytest.Session) -> None: ...

    def starting(self, item: pytest.Item) -> None: ...

    def ran(self, item: pytest.Item) -> None: ...

    def complete(self) -> None: ...

    def passes_unmutated(self, item: pytest.Item, example: int) -> bool | None:
        return None

    def abandon(self, session: pytest.Session) -> None:
        self._finished_loop = True
        session.shouldfail = "stopping after a failure"

    # Hooks.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        early_config.known_args_namespace.cov_source = []  # or pytest-cov would start here
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        tuning.neutralise(config, self.site.seed)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        if self.job and self.job.files:
            session.config.args, session.config.option.pyargs = list(self.job.files), False
        with process.caching_bytecode(self.site.tree):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if session.testsfailed:  # in collection
            return (yield)
        self.names = {item: self._name_of(item) for item in session.items}
        self.by_name = {name: item for item, name in self.names.items()}
        tuning.forget_last_run(session.config)
        if not (self.job and self.job.verbose):
            tuning.silence(session)
        self.collected(session)
        job = self.job
        if job is None:
            session.items = []
        elif job.tests is not None:
            session.items = [self.by_name[name] for name in job.tests if name in self.by_name]
        if job and (job.survey or job.verbose):
            self.end.collected = list(self.by_name)
        if job and job.skip:
            session.items = [item for item in session.items if self.names[item] not in job.skip]
        self._in_loop = True
        result = yield
        self._finished_loop = True
        # Left until now, so that running a test twice cannot disturb the ones after it.
        self._recheck_all()
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        session, job = item.session, self.job
        if self._aside or not job or item not in self.names:
            return (yield)
        failed_before = self._begin(item)
        result = yield
        if self.current in job.tolerate:
            session.testsfailed = failed_before
        if failed := self._end(item, failed_before):
            self.fail(failed)
            if self._position < job.recheck or (job.change and self._seconds < QUICK):
                self._to_recheck.append((item, failed, self._seconds, self.properties.examples.failed_at))
            if job.stop_at_first:
                self._recheck_all()
                self.abandon(session)
                return result
        self.end.cut_short += [self.current] * self.properties.examples.cut_short
        self.ran(item)
        self._position += 1
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._seconds = report.duration + (self._seconds if report.when != "setup" else 0)
        if report.failed:
            self._in_teardown = self._in_teardown if self._text else report.when == "teardown"
            self._text = self._text or str(report.longrepr)
        elif report.skipped and not hasattr(report, "wasxfail") and type(report) is pytest.TestReport:
            self.end.skipped.append(self.current)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if self._error is None and call.excinfo:
            error = call.excinfo.value
            wrapped = isinstance(error, pytest.Collector.CollectError) and error.__cause__
            self._error = wrapped or error

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._error = self._error or excinfo.value

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._error = excinfo.value

    def _name_of(self, item: pytest.Item) -> str:
        """A node id that is the same in every copy of the project."""
        return failures.printable(item.nodeid.replace(self.site.tree, self.site.root))

    def _begin(self, item: pytest.Item) -> int:
        self.current, self._error, self._text = self.names[item], None, ""
        self.log(Started(self.current))
        self.properties.begin(self.current, item.obj if isinstance(item, pytest.Function) else None)
        self.starting(item)
        return item.session.testsfailed

    def _end(self, item: pytest.Item, failed_before: int) -> Failed | None:
        self.end.diverged |= self.properties.examples.diverged
        if item.session.testsfailed == failed_before:
            return None
        failed = self._describe(self.current, self._text)
        failed.in_teardown = self._in_teardown
        if self.properties.examples.used:  # Hypothesis has already tried it twice
            failed.steady = "Flaky" not in type(self._error).__name__
        failed.steady |= self.current in self.steady and self._seconds >= QUICK
        return failed

    def run_aside(self, item: pytest.Item) -> Failed | None:
        """Run one test outside pytest's loop."""
        self._aside = True
        failed_before = self._begin(item)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        self._aside = False
        return self._end(item, failed_before)

    def _recheck_all(self) -> None:
        for item, failed, seconds, example in self._to_recheck:
            self.recheck(item, failed, seconds, example)
            self.log(failed)
        self._to_recheck.clear()

    def recheck(self, item: pytest.Item, failed: Failed, seconds: float, example: int) -> None:
        """A flaky test is unlikely to fail again just when the mutant is in."""
        diverged, skipped = self.end.diverged, len(self.end.skipped)
        failed.controlled = self.passes_unmutated(item, example) if seconds < QUICK else None
        if not failed.steady and not getattr(
            item.obj if isinstance(item, pytest.Function) else 0, "is_hypothesis_test", 0
        ):
            failed.steady = all(
                self.run_aside(item) for _ in range(2 if seconds < QUICK and not failed.controlled else 1)
            )
        if failed.controlled and (len(self.end.skipped) != skipped or self.end.diverged != diverged):
            failed.controlled = None
        self.end.diverged = diverged

    def _describe(self, test: str, text: str) -> Failed:
        failed = failures.describe(test, self._error, text, self.site.tree, self.mutated)
        failed.position = self._position
        return failed

    def fail(self, failed: Failed) -> None:
        self._any_failed = True
        self.log(failed)

    def log(self, event: Started | Failed | Sprinted | Finished) -> None:
        if _getpid() != self._pid:  # a test forked, and the copy has strayed back into pytest
            _exit(0)
        line = _encode(event) + b"\n"
        try:
            written = _write(self._journal, line)
        except OSError as error:
            _exit(FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT) else 1)
        if written < len(line):
            _exit(FULL_DISK)
