"""The engine's front door: give it mutants, get their outcomes."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from caughtby.engine.cache import Cache
from caughtby.engine.errand import Errand, ErrandResult
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Disagreement, Outcome, Run, Verdict
from caughtby.project.settings import Settings
from caughtby.project.store import Store

if TYPE_CHECKING:
    from caughtby.engine.campaign import Campaign

Progress = Callable[[str, int, int], None]  # stage, done, total


class Engine:
    """Entering starts the unmutated tests in the background, unless the cache may make that needless."""

    def __init__(
        self, settings: Settings, store: Store, *, matrix: bool, progress: Progress | None = None
    ) -> None:
        self._settings, self._matrix = settings, matrix
        self._progress = progress or (lambda *_: None)
        self._started = time.monotonic()
        self._cache = Cache(settings, store, matrix=matrix)
        self._campaign: Campaign | None = None

    def __enter__(self) -> Self:
        if self._cache.project is None:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._campaign:
            self._campaign.close()

    def run(self, mutants: Sequence[Mutant]) -> Run:
        outcomes: dict[str, Outcome] = {}
        flaky: set[str] = set()
        for mutant in mutants:
            if mutant.broken or mutant.ignored:
                verdict = Verdict.BROKEN if mutant.broken else Verdict.IGNORED
                outcomes[mutant.id] = Outcome(verdict, detail=mutant.broken or mutant.ignored)
        runnable = [mutant for mutant in mutants if mutant.id not in outcomes]
        for mutant in runnable if self._cache.project else ():
            if (entry := self._cache.find(mutant)) and (outcome := self._cache.standing(mutant, entry)):
                outcomes[mutant.id] = outcome
                flaky.update(entry.flaky)
        pending = [mutant for mutant in runnable if mutant.id not in outcomes]
        if pending or self._cache.project is None:
            outcomes |= self._start().judge(pending)
        audited, disagreements = 0, list[Disagreement]()
        if self._settings.audit.strip("0"):
            audited, disagreements = self._start().audit(runnable, outcomes)
        project = self._cache.project
        assert project
        return Run(
            project.tests,
            {mutant.id: outcomes[mutant.id] for mutant in mutants},
            tuple(sorted(flaky.union(self._campaign.flaky if self._campaign else ()))),
            project.notes,
            audited,
            tuple(disagreements),
            time.monotonic() - self._started,
        )

    def run_errands(self, errands: Sequence[Errand], stage: str) -> list[ErrandResult]:
        """Each imports the project afresh, libraries preloaded. Nothing is cached or double-checked."""
        return self._start().run_errands(errands, stage)

    def _start(self) -> "Campaign":
        if self._campaign is None:
            from caughtby.engine.campaign import Campaign

            self._campaign = Campaign(self._settings, self._cache, self._progress, matrix=self._matrix)
        return self._campaign
