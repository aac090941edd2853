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

from caughtby.engine.protocol import FULL_DISK, Failed, Finished, Job, Site, Started
from caughtby.engine.worker import failures, process
from caughtby.engine.worker.properties import Properties

_write, _exit, _getpid = os.write, os._exit, os.getpid  # tests may replace these
_encode = msgspec.json.Encoder().encode
# Options that would make a verdict depend on something other than the tests' results, or write files.
_NEUTRAL = {
    **dict.fromkeys(("usepdb", "trace", "lf", "failedfirst", "newfirst", "stepwise", "looponfail"), False),
    **dict.fromkeys(("xmlpath", "basetemp", "durations", "htmlpath", "log_file"), None),
    "maxfail": 0, "numprocesses": 0, "distload": False, "dist": "no", "tx": [], "color": "no",
}


class Session:
    """Subclasses look at what the tests do; on its own this only runs them."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.properties = Properties(site)
        self.end = Finished()
        self.job: Job | None = None
        self._journal = self._pid = -1
        self._position = 0
        self.names: dict[pytest.Item, str] = {}
        self.by_name: dict[str, pytest.Item] = {}
        self._in_loop = self._finished_loop = self._any_failed = self._rechecking = False
        self._to_recheck: list[tuple[pytest.Item, Failed]] = []
        self._seconds = 0.0
        self._current = ""
        self._error: BaseException | None = None
        self._text = ""

    def take(self, job: Job, journal: int) -> None:
        self.job = self.properties.job = job
        self._journal, self._pid = journal, _getpid()
        process.limit_files(job.limits.memory)

    def run(self) -> NoReturn:
        site, job = self.site, self.job
        paths = job.files if job and job.files else site.tests
        args = [
            argument.replace(site.root + os.sep, site.tree + os.sep)
            for argument in (*paths, *site.pytest_args)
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
            self._log(self.end)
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
        if (status and not self._any_failed) or (stopped and self._current):
            text = f"pytest exited with code {status}"
            failed = self._describe(self._current if stopped else "", text)
            self._fail(msgspec.structs.replace(failed, how="crash", fatal=True, at_import=not self._in_loop))

    # What subclasses add.

    def collected(self, session: pytest.Session) -> None: ...

    def starting(self, item: pytest.Item) -> None: ...

    def ran(self, item: pytest.Item) -> None: ...

    def complete(self) -> None: ...

    def abandon(self, session: pytest.Session) -> None:
        session.shouldfail = "stopping after a failure"

    # Hooks.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts here, and would gate on coverage
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        options = vars(config.option)
        options.update({name: value for name, value in _NEUTRAL.items() if name in options})
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = self.site.seed
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{self.site.seed}"
        if not (self.job and self.job.verbose):
            pytest.Item._repr_failure_py = lambda *_, **__: "failed"  # type: ignore[method-assign,assignment]
            options.update(verbose=-2, no_summary=True, no_header=True)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        with process.caching_bytecode(self.site.tree):
            return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        for name in ("lfplugin", "nfplugin"):  # they would write to the project
            if config.pluginmanager.has_plugin(name):
                config.pluginmanager.unregister(name=name)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if session.testsfailed:  # in collection
            return (yield)
        self.names = {item: self._name_of(item) for item in session.items}
        self.by_name = {name: item for item, name in self.names.items()}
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
        for item, failed in self._to_recheck:
            self._recheck(item, failed)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        session, job = item.session, self.job
        if self._rechecking or not job or item not in self.names:
            return (yield)
        name = self._current = self.names[item]
        self._log(Started(name))
        self._error, self._text, failed_before = None, "", session.testsfailed
        self.properties.begin(name, item.obj if isinstance(item, pytest.Function) else None)
        self.starting(item)
        result = yield
        self.end.cut_short += [name] * self.properties.cut_short
        self.end.diverged |= self.properties.diverged
        if name in job.tolerate:
            session.testsfailed = failed_before
        if session.testsfailed > failed_before:
            failed = self._describe(name, self._text)
            if self.properties.used:  # Hypothesis has already tried it twice
                failed.steady = "Flaky" not in type(self._error).__name__
            self._fail(failed)
            if not failed.steady and not self.properties.used and self._position < job.recheck:
                self._to_recheck.append((item, failed))
            if job.stop_at_first:
                for doubted in self._to_recheck:
                    self._recheck(*doubted)
                self._finished_loop = True
                self.abandon(session)
                return result
        self.ran(item)
        self._position += 1
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._seconds = report.duration + (self._seconds if report.when != "setup" else 0)
        if report.failed:
            self._text = self._text or str(report.longrepr)
        elif report.skipped and not hasattr(report, "wasxfail") and type(report) is pytest.TestReport:
            self.end.skipped.append(self._current)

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

    def _recheck(self, item: pytest.Item, failed: Failed) -> None:
        """A flaky test is unlikely to fail twice more."""
        self._rechecking, session = True, item.session
        self._log(Started(failed.test))
        for _ in range(2 if self._seconds < 0.01 else 1):
            failed_before = session.testsfailed
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            if session.testsfailed == failed_before:
                return
        self.end.failed_again.append(failed.test)

    def _describe(self, test: str, text: str) -> Failed:
        assert self.job
        failed = failures.describe(test, self._error, text, self.site.tree, self.job.mutated)
        failed.position = self._position
        return failed

    def _fail(self, failed: Failed) -> None:
        self._any_failed = True
        self._log(failed)

    def _log(self, event: Started | Failed | Finished) -> None:
        if _getpid() != self._pid:  # a test forked, and the copy has strayed back into pytest
            _exit(0)
        line = _encode(event) + b"\n"
        try:
            written = _write(self._journal, line)
        except OSError as error:
            _exit(FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT) else 1)
        if written < len(line):
            _exit(FULL_DISK)
