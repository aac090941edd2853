"""Chooses how each property test runs: recorded, replayed, cut short or as usual."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from time import perf_counter
from typing import Any

from caughtby.engine.messages import Examples, Replay, Site
from caughtby.worker.compat import hypothesis as compat
from caughtby.worker.compat.hypothesis import Given
from caughtby.worker.compat.hypothesis_strategies import fingerprint, is_self_contained
from caughtby.worker.plugins import examples
from caughtby.worker.plugins.seeding import Seeding, when_hypothesis_is_imported

FEW_EXAMPLES = 12


class Properties:
    def __init__(self, site: Site) -> None:
        self._tree = site.tree
        self.seeding = Seeding(site)
        self.recordings: dict[str, Examples] = {}
        self.source_ran: Callable[[], bool] | None = None  # set it to record
        self.replay: Replay = "none"
        self.is_brief = self.diverged = False
        self.mismatches: list[str] = []
        self._registered: list[object] = []  # any strategy may turn to these to draw a type
        self._drawn: dict[object, list[examples.Example]] = {}
        self.begin("", None)
        when_hypothesis_is_imported(self._patch)

    def begin(self, test: str, function: object) -> None:
        self._test, self._function = test, getattr(function, "__func__", function)
        self.seeding.was_used = False
        self.body_seconds = 0.0

    def warm_up(self) -> None:
        """Load once what each fork would otherwise load for itself."""
        if "hypothesis" in sys.modules and not self.mismatches:
            from hypothesis import strategies

            self.seeding.constants()
            if compat.has_drawn_text():
                strategies.text().validate()

    def _patch(self) -> None:
        from hypothesis import strategies

        self.mismatches = self.seeding.mismatches or compat.replay_mismatches()
        if self.mismatches:
            return

        @wraps(register := strategies.register_type_strategy)
        def noted(*args: Any, **kwargs: Any) -> None:
            register(*args, **kwargs)
            self._registered.append((args, kwargs))

        strategies.register_type_strategy = noted
        compat.around_each_given(self._run)

    def _run(self, given: Given) -> None:
        __tracebackhide__ = True
        # Only the test function's own @given has the same strategies and body on every run.
        if given.function is not self._function or given.has_executor:
            return given.draw_and_run()
        self._function = None  # should the test call itself
        if self.source_ran:
            return self._record(given, self.source_ran)
        recording = self.recordings.get(self._test)
        if self.replay != "none" and recording and not self.seeding.has_new_constants():
            digest, held = self._fingerprint(given)
            if digest == recording[0] and (self.replay == "all" or is_self_contained(held)):
                chosen = recording[1][:FEW_EXAMPLES] if self.is_brief else recording[1]
                return self._replay(given, chosen, digest, held)
        return examples.run_some(given, FEW_EXAMPLES) if self.is_brief else given.draw_and_run()

    def _replay(self, given: Given, drawn: list[examples.Example], digest: bytes, held: list[object]) -> None:
        __tracebackhide__ = True
        try:
            self.diverged |= not examples.replay(given, drawn, held)
        finally:  # if the test changes what its strategies read, they would have drawn otherwise
            self.diverged |= self._fingerprint(given)[0] != digest

    def _record(self, given: Given, source_ran: Callable[[], bool]) -> None:
        __tracebackhide__ = True
        digest, held = self._fingerprint(given)
        # Tests with the same strategies, settings and seed get the same examples, if they reject none.
        draws, started = (digest, given.what_decides_draws()), perf_counter()
        if (drawn := self._drawn.get(draws)) and examples.replay(given, drawn, held):
            self.body_seconds = perf_counter() - started
        else:
            drawn, self.body_seconds = examples.record(given, held, source_ran)
        if drawn is not None and self._fingerprint(given)[0] == digest:
            self.recordings[self._test] = digest, drawn
            if not any(rejected for _, rejected in drawn):
                self._drawn[draws] = drawn

    def _fingerprint(self, given: Given) -> tuple[bytes, list[object]]:
        try:
            return fingerprint((given.strategies, self._registered), self._tree)
        except Exception:  # from some repr
            return os.urandom(8), []
