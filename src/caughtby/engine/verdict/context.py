"""What the judging of all mutants shares."""

import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path

import msgspec

from caughtby.engine.baseline import Baseline
from caughtby.engine.messages import Limits, Route, Suite
from caughtby.engine.plan.reach import Plan
from caughtby.engine.processes.worker import Setup
from caughtby.engine.verdict.controls import Controls
from caughtby.model.mutant import Edit, SourceFile
from caughtby.project.settings import Settings
from caughtby.worker.files.landlock import needed_for


class Context:
    """Making one also tells the servers what the survey found."""

    def __init__(self, baseline: Baseline, setup: Setup, settings: Settings, *, matrix: bool, forking: bool):
        survey = baseline.survey
        self.log, self.matrix = setup.log, matrix  # with a matrix, every failing test is wanted
        self.tests = {test.case.id: test for test in survey.tests}
        self.names = tuple(self.tests)
        self.names_of = cache(lambda places: tuple(self.names[place] for place in places))
        self.generated = {place for place, test in enumerate(survey.tests) if test.case.generated}
        self.spawning = {place for place, test in enumerate(survey.tests) if test.spawns}
        self._costs = [test.cost for test in survey.tests]
        self.spent = defaultdict[str, float](float)  # seconds, by mutant
        extra = settings.memory << 20
        space = {"memory": survey.peak_memory + extra, "written": survey.written + extra}
        self.brisk = Limits(
            settings.timeout / 10, settings.timeout, 4, **space
        )  # where a hang decides nothing
        self.patient = Limits(settings.timeout, 7.5 * settings.timeout, 20, **space)  # this decides a hang
        self.controls = Controls(self.patient, baseline.flaky, setup.log)
        self.exact_routes = (Route.IMPORT, Route.SPAWN) if forking else (Route.SPAWN,)
        self.suite_seconds = survey.suite_seconds
        self.startup_seconds = max(survey.startup_seconds - survey.library_seconds, 0)

        site = setup.site
        writes = survey.writes.union(*(test.writes for test in survey.tests))
        outside = tuple(path for path in writes if not path.startswith((site.run.path, site.top + os.sep)))
        self.open_folders = [] if site.view.overlay else needed_for(outside, site.repository)
        shared = site.view.writable if site.view.overlay else outside
        setup.exclusive = {
            name
            for name, test in self.tests.items()
            if test.uses_port or any(path.startswith(shared) for path in test.writes)
        }
        setup.has_plugins = survey.has_plugins
        setup.patience = 15 * settings.timeout + 10 + 20 * baseline.seconds
        # Start-up is long and varies little, so it gets half the allowance of a test.
        startup = dict.fromkeys(Route, self.startup_seconds / 2 + 0.05)
        suite = Suite(
            seconds={name: test.case.seconds for name, test in self.tests.items()},
            generated=self.generated,
            files={test.case.path for test in survey.tests},
            startup_seconds=startup | {Route.SPAWN: survey.startup_seconds / 2 + 0.3},
            examples=survey.examples,
            patterns=survey.patterns,
            open_folders=self.open_folders,
        )
        Path(site.run.suite).write_bytes(msgspec.msgpack.encode(suite))

    def seconds(self, places: Iterable[int]) -> float:
        return sum(map(self._costs.__getitem__, places))

    def affordable(self, places: Iterable[int], seconds: float) -> int:
        """How many of these tests fit in that time; at least one."""
        return max(bisect(list(accumulate(map(self._costs.__getitem__, places))), seconds), 1)


def sources_of(plans: Iterable[Plan]) -> dict[str, SourceFile]:
    return {edit.file.path: edit.file for plan in plans for edit in plan.mutant.edits}


def files_of(edits: tuple[Edit, ...]) -> dict[str, bytes]:
    return {edit.file.path: edit.file.encode(edit.mutated) for edit in edits}
