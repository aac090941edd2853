"""The engine's front door: give it mutants, get their outcomes."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from caughtby.engine.cache.fingerprint import stamps_in
from caughtby.engine.cache.verdicts import Cache
from caughtby.engine.custom_run import CustomResult, CustomRun
from caughtby.engine.log import Progress as Progress
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Disagreement, Interrupted, Outcome, Run, Verdict
from caughtby.project.git import tracked_files
from caughtby.project.repository import find_repository
from caughtby.project.settings import Settings
from caughtby.project.store import Store
lazy from caughtby.engine.live_run import LiveRun


class Engine:
    """Entering starts the unmutated tests in the background, unless the cache may make that needless."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        *,
        matrix: bool,
        progress: Progress | None = None,
        replaced: Mapping[str, bytes] | None = None,
    ) -> None:
        """`replaced` are files that every job sees in place of the user's. The cache does not know them."""
        self._replaced = replaced or {}
        self._settings, self._matrix = settings, matrix
        self._progress = progress or (lambda *_: None)
        self._started = time.monotonic()
        self._repository = find_repository(settings.root)
        self._cache = Cache(settings, self._repository, store, matrix=matrix)
        self._live: LiveRun | None = None

    def __enter__(self) -> Self:
        if self._cache.conditions is None:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.close()
            self._live.log.sum_up()

    def run(self, mutants: Sequence[Mutant]) -> Run:
        cache, outcomes = self._cache, dict[str, Outcome]()
        runnable = [mutant for mutant in mutants if not (mutant.broken or mutant.ignored)]
        for mutant in mutants:
            if mutant.broken or mutant.ignored:
                verdict = Verdict.BROKEN if mutant.broken else Verdict.IGNORED
                outcomes[mutant.id] = Outcome(verdict, detail=mutant.broken or mutant.ignored)
        outcomes |= {mutant.id: stored for mutant in runnable if (stored := cache.standing(mutant))}
        pending = [mutant for mutant in runnable if mutant.id not in outcomes]
        if pending or cache.conditions is None:
            try:
                outcomes |= self._judge(pending, runnable)
            except KeyboardInterrupt:
                decided, unconfirmed = self._live.so_far() if self._live else ({}, set())
                raise Interrupted(mutants, outcomes | decided, unconfirmed) from None
        audited, disagreements = 0, list[Disagreement]()
        if self._settings.audit.strip("0"):
            audited, disagreements = self._start().audit(runnable, outcomes)
        assert cache.conditions
        return Run(
            cache.conditions.tests,
            {mutant.id: outcomes[mutant.id] for mutant in mutants},
            tuple(cache.conditions.flaky),
            tuple(self._notes_on_changes()),
            audited,
            tuple(disagreements),
            time.monotonic() - self._started,
        )

    def run_custom(self, custom_runs: Sequence[CustomRun], stage: str) -> list[CustomResult]:
        """Each imports the project afresh, libraries preloaded. Nothing is cached or double-checked."""
        return self._start().run_custom(custom_runs, stage)

    def exchange_folder(self) -> Path:
        """Where custom runs can leave their answers, as they can write nowhere else."""
        return self._start().exchange_folder()

    def _judge(self, pending: Sequence[Mutant], everything: Sequence[Mutant]) -> dict[str, Outcome]:
        live, cache = self._start(), self._cache
        live.prepare_for(pending)
        if not cache.begin(tuple(test.case for test in live.baseline.survey.tests)):
            pending = everything

        def keep(mutant: Mutant, outcome: Outcome) -> None:
            cache.note(live.reads, live.flaky)
            cache.keep(mutant, outcome)

        outcomes = live.judge(pending, keep)
        cache.note(live.reads, live.flaky)
        return outcomes

    def _notes_on_changes(self) -> list[str]:
        """Jobs have a snapshot of the project's Python files, but see any other file as it is now."""
        before = self._cache.stamps if self._live else None
        if before is None or (now := stamps_in(self._repository)) is None:
            return []
        changed = {path for path, stamp in before.items() if now.get(path) != stamp} - set(
            self._cache.outputs
        )
        inside = (self._repository / path for path in changed if path.endswith(".py") and path in now)
        changed -= {
            path.relative_to(self._repository).as_posix()
            for path in inside
            if path.is_relative_to(self._settings.root)
        }
        if changed and (moved := sorted(changed & tracked_files(self._repository))):
            return [f"{moved[0]} changed during the run. If tests read it, run again."]
        return []

    def _start(self) -> LiveRun:
        if self._live is None:
            self._live = LiveRun(
                self._settings, self._repository, self._progress, self._replaced, matrix=self._matrix
            )
        return self._live
