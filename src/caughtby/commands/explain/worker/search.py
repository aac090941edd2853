"""The search: the tests' own calls first, then variations, keeping those that run new lines."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, count
from pathlib import Path

import msgspec

from caughtby.commands.explain.records import Finding, Recording, Scenario, Script, Search, SearchOrder
from caughtby.commands.explain.worker.comparison import Comparison
from caughtby.commands.explain.worker.modes import in_other_modes
from caughtby.commands.explain.worker.options import with_each_option
from caughtby.commands.explain.worker.shrinking import shrink
from caughtby.commands.explain.worker.target import Target
from caughtby.commands.explain.worker.twin import Outside, Unusable
from caughtby.commands.explain.worker.variation import Varier
from caughtby.project.files import write_atomically

_BATCH = 6
_WANDERING = 16
_MOST_REPEATS = 1000  # in a row, after which there is nothing new to try
_LONGEST_KEPT = 600  # characters in a step, unless a test's own is longer
_QUICK = 0.2  # seconds that the original gets for any input
_LEAST_SHRINKING = 3.0  # seconds
_NOISE = 0.02  # seconds by which two runs of one scenario may differ


class Searcher:
    def __init__(self, order: SearchOrder, tree: str) -> None:
        self._order, self._search = order, Search()
        self._recording = msgspec.json.decode(Path(order.recording).read_bytes(), type=Recording)
        sys.path[:0] = [os.path.normpath(tree + root) for root in self._recording.import_roots]
        self._effort, self._target = self._search.effort, Target(order.changes)
        self._comparison = Comparison(order, tree, self._recording, self._effort)
        self._corpus: list[Scenario] = []
        # The latest inputs that the code accepted, so that changes can add up without running new lines.
        self._recent: deque[Scenario] = deque(maxlen=_WANDERING)
        self._paths: set[frozenset[tuple[str, int]]] = set()
        self._reached = False
        self._allowance, self._longest = _QUICK, _LONGEST_KEPT
        self._clock = self._comparison.clock
        self._started = self._clock()

    def run(self) -> None:
        with closing(self._comparison):
            self._hunt()
        self._search.finished = True
        self._save()

    def _hunt(self) -> None:
        budget, tried, repeats = self._order.budget, set(), 0
        for steps, is_seed in self._scenarios():
            if self._clock() - self._started > budget or repeats > _MOST_REPEATS:
                return
            repeats = repeats + 1 if steps in tried else 0
            if repeats:
                continue
            tried.add(steps)
            finding = self._try(steps, is_seed=is_seed)
            if not finding or (finding.kind == "accident" and self._search.finding):
                continue
            if finding := self._comparison.confirmed(finding, thoroughly=False):
                self._search.finding = self._smallest(steps, finding) or self._search.finding
                self._save()
                # An exception that nobody meant makes a poor test, so keep looking for a better one.
                if self._search.finding and self._search.finding.kind != "accident":
                    return

    def _scenarios(self) -> Iterator[tuple[Scenario, bool]]:
        seeds = self._target.choose(self._recording.seeds)
        for seed in seeds:
            self._effort.invented += seed.invented
            self._effort.calls += not seed.invented
            yield seed.steps, True
            if self._corpus and self._clock() - self._started > self._order.budget / 3:
                break
        self._corpus = self._corpus or [seed.steps for seed in seeds]
        # Of those that make the same calls, the shortest.
        unlike = {_outline(steps): steps for steps in reversed(self._corpus)}
        for known in sorted(unlike.values(), key=self._corpus.index):
            for steps in chain(
                with_each_option(known, self._target.names), in_other_modes(known, self._recording.networks)
            ):
                if self._clock() - self._started > self._order.budget * 2 / 3:
                    break
                yield steps, False
        varier = Varier(self._recording, self._target.constants)
        for number in count(self._order.seed << 32) if seeds else ():
            yield from ((steps, False) for steps in varier.batch(self._starts(), number, _BATCH))

    def _starts(self) -> list[Scenario]:
        """The corpus and the recent inputs, with about equal weight."""
        corpus, recent = self._corpus, list(self._recent)
        return corpus * max(len(recent) // len(corpus), 1) + recent * max(len(corpus) // _WANDERING, 1)

    def _try(self, steps: Scenario, *, is_seed: bool) -> Finding | None:
        began = self._clock()
        try:
            script, ran = self._comparison.observe(
                steps, self._order.patience if is_seed else self._allowance
            )
            if is_seed:
                self._allowance = min(max(self._allowance, 3 * (self._clock() - began)), self._order.patience)
            finding = self._comparison.difference(script)
        except Unusable as why:
            self._effort.refused += isinstance(why, Outside)
            return None
        reaches = self._target.is_reached_by(ran)
        self._effort.inputs += 1
        self._effort.reaching += reaches
        longest = max(len(step.code) for step in steps)
        if is_seed:
            self._longest = max(self._longest, longest + 100)
        elif longest > self._longest:
            return finding
        if reaches and not script.lines[-1].raises:
            self._recent.append(steps)
        novel = ran not in self._paths and (reaches or not self._reached)
        if (is_seed or novel) and not script.lines[-1].accident:
            if reaches and not self._reached:  # at last: the others only led here
                del self._corpus[1:]
                self._reached = True
            self._corpus.append(steps)
            self._paths.add(ran)
        return finding

    def _smallest(self, steps: Scenario, finding: Finding) -> Finding | None:
        findings = [finding]
        deadline = self._clock() + max(self._order.budget / 2, _LEAST_SHRINKING)

        def observed(steps: Scenario) -> tuple[Script, float]:
            began = self._clock()
            return self._comparison.observe(steps, self._allowance).script, self._clock() - began

        slowest = _QUICK
        with suppress(Unusable):
            slowest = 1.5 * observed(steps)[1] + _NOISE

        def still_differs(smaller: Scenario) -> bool:
            with suppress(Unusable):
                script, seconds = observed(smaller)
                # With a size left out, the default may build a whole model. One slow run may be bad luck.
                is_quick = seconds < slowest or observed(smaller)[1] < slowest
                found = self._comparison.difference(script) if is_quick else None
                if found and found.kind == finding.kind and found.breaks <= finding.breaks:
                    findings.append(found)
                    return True
            return False

        shrink(steps, still_differs, lambda: self._clock() > deadline)
        smallest = self._comparison.confirmed(findings[-1], thoroughly=True)
        return smallest or (self._comparison.confirmed(finding, thoroughly=True) if findings[1:] else None)

    def _save(self) -> None:
        self._effort.seconds = self._clock() - self._started
        write_atomically(Path(self._order.answer), msgspec.json.encode(self._search))


def _outline(steps: Scenario) -> frozenset[str]:
    """What a scenario calls, without the arguments or the numbers of its variables."""
    return frozenset(re.sub(r"__\d+", "", step.code.partition("(")[0]) for step in steps)
