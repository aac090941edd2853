"""Traces the tests for two recorders: of their calls of the project, and of any call of the changed code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

from caughtby.commands.explain.records import Recording, RecordOrder
from caughtby.commands.explain.worker.invention import Inventor
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.recorder import CallRecorder
from caughtby.commands.explain.worker.spelling import Speller
from caughtby.commands.explain.worker.surroundings import PATCHING
from caughtby.commands.explain.worker.target import Target


class Watcher:
    def __init__(self, order: RecordOrder, tree: str) -> None:
        self._project = Project(tree, order.sources, order.test_files)
        self._owners = Target(order.changes).owners
        self._is_owner: Callable[[type], bool] = cache(self._is_owned)
        self._recording, self._values = Recording(), dict[str, str]()
        self._recorders = [
            CallRecorder(self._project, self._recording, self._values, is_wanted)
            for is_wanted in (lambda frame, path: True, self._is_near_change)
        ]

    @contextmanager
    def watching(self, *, is_test: bool) -> Iterator[None]:
        before = sys.gettrace()
        for recorder in self._recorders:
            recorder.begin(is_test=is_test)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)

    def recording(self) -> Recording:
        recording, tree = self._recording, self._project.tree
        for recorder in self._recorders:
            recorder.finish()
        recording.import_roots = [root[len(tree) :] for root in sys.path if (root + "/").startswith(tree)]
        Inventor(self._project, Speller(self._project, recording.preamble), self._values).add_to(recording)
        return recording

    def _on_call(self, frame: FrameType, *_: object) -> Any:
        if not (path := self._project.path(frame.f_code.co_filename)):
            if frame.f_code.co_qualname in PATCHING:
                for recorder in self._recorders:
                    recorder.surroundings.notice(frame)
            return None
        tracers = [tracer for recorder in self._recorders if (tracer := recorder.on_call(frame, path))]
        if all(recorder.is_full for recorder in self._recorders):
            sys.settrace(None)
        if len(tracers) < 2:
            return tracers[0] if tracers else None

        def trace(frame: FrameType, event: str, value: object) -> Any:
            for tracer in tracers:
                tracer(frame, event, value)
            return trace

        return trace

    def _is_near_change(self, frame: FrameType, path: str) -> bool:
        """Whether it runs the function that holds the change, or any method of the class that does."""
        code = frame.f_code
        if not self._owners.isdisjoint({(path, ""), (path, code.co_qualname.partition(".")[0])}):
            return True
        return code.co_varnames[:1] == ("self",) and self._is_owner(type(frame.f_locals.get("self")))

    def _is_owned(self, kind: type) -> bool:
        return any((self._project.home(base), base.__name__) in self._owners for base in kind.__mro__)
