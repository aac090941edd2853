"""Runs the whole suite once, in order and unmutated, and notes what each test reaches."""

import inspect
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from os import times
from time import perf_counter, process_time  # as they are now, before a test can freeze time
from typing import Any

import psutil
import pytest

from caughtby.engine.messages import Failed, Observed, Survey
from caughtby.model.outcome import Case
from caughtby.worker.compat.cpython import around_imports, compiled_patterns
from caughtby.worker.plugins.failures import printable
from caughtby.worker.plugins.session import Session
from caughtby.worker.servers.meter import bytes_written
from caughtby.worker.tracing.hits import Hits
from caughtby.worker.tracing.imports import ImportLog, file_of, is_project_file
from caughtby.worker.tracing.outside import OutsideUse

_KINDS = {"unit", "property", "boundary", "golden"}
_NOT_KINDS = {"parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings", "hypothesis"}


class Surveyor:
    def __init__(self, session: Session) -> None:
        self._session, self._site = session, session.site
        self._survey = Survey()
        self._began = process_time()
        self._hits, self._outside = Hits(session.site.run.hits), OutsideUse(session.site)
        self._imports = ImportLog(session.site)
        self._reads: set[str] = set()
        self._early_patterns: set[tuple[str, int]] = set()
        self._fixture_seconds: dict[str, float] = {}
        self._begin_test()
        around_imports(self._importing)
        session.after_test, session.properties.source_ran = self._after_test, self._hits.collect
        session.properties.recordings = self._survey.examples

    @contextmanager
    def _importing(self, spec: ModuleSpec) -> Iterator[None]:
        """What runs on an import can matter to every later test, even if the import is inside a test."""
        with self._imports.noting(spec), self._hits.copied_to(self._survey.on_import):
            yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None]:
        self._survey.has_plugins = self._imports.saw_project
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._survey.startup_seconds = process_time() - self._began
        self._survey.library_seconds = self._imports.library_seconds
        self._early_patterns = compiled_patterns()
        self._note_outside_tests()
        self._begin_test()
        began, worked = perf_counter(), _cpu_seconds()
        result = yield
        self._survey.suite_seconds = perf_counter() - began
        self._survey.working_seconds = _cpu_seconds() - worked
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)
        started = perf_counter()
        try:
            with self._hits.copied_to(self._survey.by_fixture.setdefault(fixturedef.argname, set())):
                return (yield)
        finally:
            self._fixture_seconds[fixturedef.argname] = seconds = perf_counter() - started
            self._started += seconds  # each test that uses it is charged for it

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._call_seconds = report.duration
        self._skipped |= (
            report.skipped and not hasattr(report, "wasxfail") and type(report) is pytest.TestReport
        )

    def _begin_test(self) -> None:
        self._started, self._call_seconds, self._skipped = perf_counter(), 0.0, False

    def _after_test(self, name: str, failed: Failed | None) -> None:
        session, seconds = self._session, max(perf_counter() - self._started, 0)
        session.report_failure(name, failed)
        if item := session.items.get(name):
            fixtures = [name for name in getattr(item, "fixturenames", ()) if name in self._fixture_seconds]
            cost = seconds
            if name in self._survey.examples:
                cost = max(seconds - self._call_seconds, 0) + session.properties.body_seconds
            seconds += sum(map(self._fixture_seconds.__getitem__, fixtures))
            use = self._outside.take()
            self._reads |= use.reads
            observed = Observed(self._case(name, item, seconds), sorted(self._hits.take()), fixtures)
            observed.writes, observed.uses_port = sorted(use.writes), use.port
            observed.cost, observed.spawns = cost, use.spawns
            self._survey.tests.append(observed)
        self._begin_test()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        survey, end, site = self._survey, self._session.end, self._site
        self._note_outside_tests()
        files = {file_of(module) for module in list(sys.modules.values())}
        survey.imported = {site.relative(file) for file in files}.intersection(site.sources)
        tails = tuple("/" + "/".join(path.split("/")[-2:]).removeprefix("src/") for path in site.sources)
        named_alike = (file for file in files if file.replace("\\", "/").endswith(tails))
        survey.lookalikes = sorted(printable(file) for file in named_alike if not is_project_file(site, file))
        self._reads |= self._outside.foreign(files - {""})
        survey.escapes, survey.source_was_used = self._outside.escapes, self._outside.source_was_used
        survey.scripts, survey.read_as_text = self._outside.scripts, self._outside.read_as_text
        survey.inspected = self._outside.inspected()
        survey.patterns = sorted(compiled_patterns() - self._early_patterns)
        survey.peak_memory, survey.written = _peak_memory(), bytes_written(psutil.Process())
        end.survey, end.reads, end.notes = survey, sorted(self._reads), self._imports.notes
        if missing := self._session.properties.mismatches:
            end.notes.append(
                f"Property tests draw their examples each time, for want of {', '.join(missing)}."
            )

    def _note_outside_tests(self) -> None:
        use = self._outside.take()
        self._survey.on_import |= self._hits.take()
        self._survey.writes |= use.writes
        self._reads |= use.reads

    def _case(self, name: str, item: pytest.Item, seconds: float) -> Case:
        kinds = {mark.name for mark in item.iter_markers()} - _NOT_KINDS
        generated = self._session.properties.seeding.was_used
        if generated and _KINDS.isdisjoint(kinds):
            kinds.add("property")
        doc = item.obj.__doc__ if isinstance(item, pytest.Function) else None
        return Case(
            name,
            printable(self._site.relative(item.path)),
            _line_of(item),
            tuple(sorted(kinds)),
            printable(doc.strip().partition("\n")[0]) if isinstance(doc, str) else "",
            generated=generated,
            skipped=self._skipped,
            seconds=seconds,
        )


def _line_of(item: pytest.Item) -> int:
    if isinstance(item, pytest.Function):
        return getattr(getattr(inspect.unwrap(item.function), "__code__", None), "co_firstlineno", 0)
    return (item.location[1] or 0) + 1


def _cpu_seconds() -> float:
    """With those of finished subprocesses, and on Linux the time spent queueing for a core."""
    seconds = sum(times()[:4])
    with suppress(OSError, IndexError), open("/proc/self/schedstat", "rb") as counters:
        seconds += int(counters.read().split()[1]) / 1e9
    return seconds


def _peak_memory() -> int:
    """However brief, and in subprocesses too; 0 where only the supervisor's readings can tell."""
    with suppress(ImportError):
        import resource

        peak = max(
            resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        return peak if psutil.MACOS else peak << 10
    return 0
