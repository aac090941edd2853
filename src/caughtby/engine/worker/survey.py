"""Runs the whole suite once, in order and unmutated, and notes what each test reaches."""

import inspect
import linecache
import os
import re
import sys
import sysconfig
import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import msgspec
import psutil
import pytest

from caughtby.engine.protocol import Observed, Site, Survey, Trace
from caughtby.engine.worker.access import AccessTimes
from caughtby.engine.worker.chance import Chronicle
from caughtby.engine.worker.failures import printable
from caughtby.engine.worker.finalisers import Finalisers
from caughtby.engine.worker.loading import around_imports, collector_paused
from caughtby.engine.worker.preload import ImportLog
from caughtby.engine.worker.startup import Startup
from caughtby.engine.worker.steering import Steering
from caughtby.engine.worker.watch import namespace_of, project_path
from caughtby.engine.worker.watched import WatchedSession, scope_of
from caughtby.model.outcome import Case

_KINDS = {"unit", "property", "boundary", "golden"}
_NOT_KINDS = {"parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings", "hypothesis"}
_CHANCE = re.compile(
    rb"^\s*(import|from)\b.*\b(time|datetime|secrets|uuid|asyncio|socket)\b"
    rb"|urandom|getpid|SystemRandom|(Random|RandomState|default_rng)\(\)",
    re.MULTILINE,
)
_clock, _cpu_clock = time.perf_counter, time.process_time  # tests may freeze time


class SurveySession(WatchedSession):
    def __init__(self, site: Site) -> None:
        self._began = _cpu_clock()
        self._access = AccessTimes(site.tree)
        self._imports = ImportLog(site)
        super().__init__(site)
        around_imports(self._importing)
        self.recorder.watch_introspection()
        self.recorder.before_spawn = self._note_unseen_reads
        self.properties.source_ran = self.recorder.collect_hits
        self._survey = Survey([], Trace(), 0)
        self._trace = Trace()
        self._chronicle = Chronicle(self.generators)
        self._fixture_traces: dict[str, tuple[Trace, float]] = {}
        self._setting_up: list[tuple[Trace, float]] = []
        self._process = psutil.Process()
        self._in_library = False
        self._early_patterns: set[tuple[str, int]] = set()
        self._by_all: set[str] = set()
        self._finalisers = Finalisers()
        self._steering = Steering(site, self._hits_so_far)
        self.recorder.on("os.putenv", self._steering.note_variable)
        self._startup = Startup(site, self.recorder, self._survey, self._take)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        self._survey.has_plugins = bool(self._project_modules())
        return (yield from super().pytest_load_initial_conftests(early_config))

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        pluginmanager.register(self._startup)

    @contextmanager
    def _importing(self, spec: ModuleSpec) -> Iterator[None]:
        self._imports.note(spec)
        origin = spec.origin or ""
        is_library = not origin.startswith(self.site.tree)
        with ExitStack() as stack:
            if not (is_library and self._in_library):
                stack.callback(setattr, self, "_in_library", self._in_library)
                self._in_library = is_library
                if not self.names:
                    stack.enter_context(self._startup.importing(self.site.relative(origin)))
                elif is_library and hasattr(self, "watch"):
                    stack.enter_context(self.watch.overlooking())
                if is_library:
                    with self.recorder.paused():
                        self._steering.note_library(spec.name)
                    stack.enter_context(collector_paused())
                    stack.callback(self._charge_library, _cpu_clock())
            yield

    def _charge_library(self, began: float) -> None:
        self._survey.library_seconds += 0 if self.names else _cpu_clock() - began

    def collected(self, session: pytest.Session) -> None:
        self._imports.mark("collected")
        survey = self._survey
        survey.startup_seconds, survey.loaded = _cpu_clock() - self._began, self._project_modules()
        survey.selects_by_id = any("::" in argument for argument in session.config.args)
        self._startup.finish({self.site.relative(item.path) for item in session.items})
        self.recordings.private = survey.private
        shared = (Path(self.site.tree, path) for path in survey.loaded - survey.private)
        self._shared_chance = any(map(_mentions_chance, shared))
        super().collected(session)
        self.recorder.take()
        self._finalisers.follow()
        self._early_patterns = _compiled_patterns()

    def starting(self, item: pytest.Item) -> None:
        linecache.clearcache()  # or a second reader of the source would go unnoticed
        self._trace, self._setup_seconds = Trace(), 0.0
        self._chronicle.begin()
        self._threads, self._started = threading._counter(), _clock()  # type: ignore[attr-defined]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        super().pytest_runtest_logreport(report)
        if report.when == "call":
            self._call_seconds = report.duration

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        super().pytest_runtest_teardown(item)
        self._trace.update(self._take())

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        """A wide fixture is torn down whichever of its users run."""
        super().pytest_fixture_post_finalizer(fixturedef)
        self._trace.update(trace := self._take())
        if fixturedef.scope != "function" and (trace.marks or trace.outside):
            for test in self._survey.tests:
                if scope_of(fixturedef) in test.sees:
                    test.trace.update(trace)

    def widening(self, fixture: pytest.FixtureDef[Any], *, begun: bool) -> None:
        trace = self._take()
        self._trace.update(trace)
        for outer, _ in self._setting_up:
            outer.update(trace)
        if not begun:
            self._setting_up.append((Trace(), _clock()))
            return
        own, started = self._setting_up.pop()
        own.update(self._fixture_traces.get(scope_of(fixture), (Trace(), 0))[0])
        self._fixture_traces[scope_of(fixture)] = own, _clock() - started
        self._setup_seconds += 0 if self._setting_up else _clock() - started

    def ran(self, item: pytest.Item) -> None:
        seconds, trace, name = _clock() - self._started - self._setup_seconds, self._trace, self.names[item]
        trace.update(self._take())
        for scope in self.fixtures & self._fixture_traces.keys():
            trace.update(self._fixture_traces[scope][0])
            seconds += self._fixture_traces[scope][1]
        sees, changes, memoises = self.left_behind(item)
        with self.recorder.paused():
            observed = Observed(self._case(item, seconds), trace, sees, changes, memoises)
            observed.is_function = isinstance(item, pytest.Function)
            drawn = self._chronicle.end()
            observed.chancy = (
                trace.spawned
                or trace.outside
                or not self.generators.are_seeded(drawn)
                or threading._counter() > self._threads + 1  # type: ignore[attr-defined]
                or _mentions_chance(item.path)
                or self._shared_chance
            )
        if changes:
            self.properties.forget(name)
        if name in self.properties.recordings:
            observed.replay_seconds = seconds - self._call_seconds + self.properties.examples.body_seconds
        self._survey.tests.append(observed)
        if seconds > 0.02 or len(self._survey.tests) == 1:
            with self.recorder.paused():
                self._survey.peak_memory = max(self._survey.peak_memory, self._process.memory_info().rss)

    def complete(self) -> None:
        survey = self._survey
        closing = self._take()
        closing.hits |= self._finalisers.hits
        survey.steering = self._steering.probes
        survey.startup.update(closing)
        survey.loose |= closing.hits
        self._note_unseen_reads()
        with self.recorder.paused():
            survey.startup.reads |= {printable(f"file:{path}") for path in self._by_all}
            survey.modules = self._project_modules()
            survey.constants = str(zlib.crc32(ascii(self.properties.constants()).encode()))
            survey.strays = self.recorder.strays
            standard = sysconfig.get_path("stdlib") + os.sep
            for module in list(sys.modules.values()):
                if not isinstance(file := namespace_of(module).get("__file__"), str):
                    continue
                if (file := self.site.real(os.path.normpath(file))).startswith(
                    (self.site.run, self.site.temp)
                ):
                    continue
                if (path := project_path(module, self.site.root + os.sep)) in self.site.sources:
                    survey.strays.append(f"{path} is imported by its absolute path")
                if not file.startswith(standard) or "-packages" in file:
                    survey.libraries.append(printable(file))
            self.recordings.steady = {test.case.id for test in survey.tests if not test.chancy}
            self.recordings.patterns = sorted(_compiled_patterns() - self._early_patterns)
            self.recordings.generators = self._chronicle.histories
            self.recordings.examples = self.properties.recordings
            Path(self.site.recordings).write_bytes(msgspec.msgpack.encode(self.recordings))
        self.end.survey = survey

    def _take(self) -> Trace:
        trace = self.recorder.take()
        if trace.spawned:
            with self.recorder.paused():
                read = self._access.read_since_last() - self._project_modules().difference(self.site.sources)
                trace.reads |= {printable(f"file:{path}") for path in read}
        return trace

    def _hits_so_far(self) -> set[int]:
        """On import, and in the current test."""
        traces = (self._survey.startup, *self._survey.importing.values(), self._trace)
        return self.recorder.hits.union(*(trace.hits for trace in traces))

    def _note_unseen_reads(self) -> None:
        """Files that C code read: nothing tells which test it was."""
        with self.recorder.paused():
            read = self._access.read_since_last()
            self._by_all |= {path for path in read - self.recorder.opened if not path.endswith(".py")}

    def _project_modules(self) -> set[str]:
        return {project_path(module, self.site.tree + os.sep) for module in list(sys.modules.values())} - {""}

    def _case(self, item: pytest.Item, seconds: float) -> Case:
        kinds = {mark.name for mark in item.iter_markers()} - _NOT_KINDS
        if self.properties.examples.used and _KINDS.isdisjoint(kinds):
            kinds.add("property")
        doc = item.obj.__doc__ if isinstance(item, pytest.Function) else None
        return Case(
            self.names[item],
            printable(self._files[item]),
            _line_of(item),
            tuple(sorted(kinds)),
            printable(doc.strip().partition("\n")[0]) if isinstance(doc, str) else "",
            generated=self.properties.examples.used,
            skipped=self.names[item] in self.end.skipped[-1:],
            seconds=seconds,
        )


def _compiled_patterns() -> set[tuple[str, int]]:
    keys = list(re._cache)  # type: ignore[attr-defined]
    return {(pattern, int(flags)) for kind, pattern, flags in keys if kind is str and pattern.isascii()}


def _line_of(item: pytest.Item) -> int:
    if isinstance(item, pytest.Function):
        return getattr(getattr(inspect.unwrap(item.function), "__code__", None), "co_firstlineno", 0)
    return (item.location[1] or 0) + 1


@cache
def _mentions_chance(path: Path) -> bool:
    return path.is_file() and bool(_CHANCE.search(path.read_bytes()))
