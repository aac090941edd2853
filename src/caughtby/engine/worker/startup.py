"""Charges what runs before the tests to a test file, or to a statement of the source."""

import gc
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from caughtby.engine.protocol import SHARED, Site, Survey, Trace
from caughtby.engine.worker.namespaces import Steps, describe_namespaces
from caughtby.engine.worker.recorder import Recorder
from caughtby.engine.worker.watch import SUSPENDED, Watch

_RESUMABLE = tuple(SUSPENDED)  # some classes cannot be hashed
# Import statements, and strings that look like a module's name.
_MENTIONS = re.compile(rb"^.*import[^(\n]*(?:\([^)]*)?|['\"][\w.]+['\"]", re.MULTILINE)


class Startup:
    """A plugin."""

    def __init__(self, site: Site, recorder: Recorder, survey: Survey, take: Callable[[], Trace]) -> None:
        self._site, self._recorder, self._survey, self._take = site, recorder, survey, take
        self._steps = Steps(recorder.marks)
        recorder.mark_through(self._steps)
        self._collecting = ""  # the test file whose own code is running
        self._test_files: set[str] = set()
        self._watch: Watch | None = None
        self._sharing: set[str] = set()  # test files whose import changed what other tests see

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        path = self._site.relative(collector.path)
        if not isinstance(collector, pytest.Module | pytest.Class) or path in self._site.sources:
            return (yield)
        self._test_files.add(path)
        with self._charged_to(path), self._steps.apart(ignoring=True):
            return (yield)

    @contextmanager
    def importing(self, path: str) -> Iterator[None]:
        if self._collecting and path == self._collecting:
            yield
            return
        if path in self._site.sources:
            self._steps.note_handlers(path, self._site.tree)
        with self._charged_to("") if self._collecting else nullcontext(), self._steps.apart(ignoring=False):
            yield

    def finish(self, files_with_tests: set[str]) -> None:
        survey, site = self._survey, self._site
        survey.startup.update(self._take())
        self._watch = None
        self._recorder.mark_through(None)
        survey.steps, survey.loose = self._steps.hits, self._steps.loose
        with self._recorder.paused():
            survey.namespaces = describe_namespaces(site.tree + os.sep, set(site.sources), self._steps)
            survey.startup.reads |= self._calls_under_way()
            files = (Path(site.tree, path) for path in survey.loaded)
            text = b"\n".join(file.read_bytes() for file in files if file.is_file())
        mentioned = set(re.findall(rb"\w+", b" ".join(_MENTIONS.findall(text))))
        candidates = files_with_tests & self._test_files & survey.loaded
        survey.private = {path for path in candidates if os.fsencode(Path(path).stem) not in mentioned}
        for path in survey.importing.keys() - (survey.private - self._sharing):
            survey.loose |= survey.importing[path].hits
            survey.startup.update(survey.importing.pop(path))
        # Subprocesses of the start-up belong to no statement either.
        survey.loose |= survey.startup.hits.difference(*survey.steps.values())

    def _calls_under_way(self) -> set[str]:
        """A generator or coroutine that exists already would go on in its old code."""
        codes = (
            getattr(value, SUSPENDED[type(value)]) for value in gc.get_objects() if type(value) in _RESUMABLE
        )
        ours = (code for code in codes if code.co_filename.startswith(self._site.tree))
        return {f"code:{self._site.relative(code.co_filename)}:{code.co_firstlineno}" for code in ours}

    @contextmanager
    def _charged_to(self, path: str) -> Iterator[None]:
        outer = self._collecting
        self._switch(path)
        try:
            yield
        finally:
            self._switch(outer)

    def _switch(self, path: str) -> None:
        trace, ending, self._collecting = self._take(), self._collecting, path
        (self._survey.importing.setdefault(ending, Trace()) if ending else self._survey.startup).update(trace)
        with self._recorder.paused():
            watch = self._watch = self._watch or Watch(self._site.tree, self._test_files)
            changed = any(watch.changes({SHARED}, self._recorder.files_left(), importing=True))
            if ending and changed and trace.hits:
                self._sharing.add(ending)
            if not ending:
                watch.cover_modules()
