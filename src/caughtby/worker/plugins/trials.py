"""Runs the suite in order and unmutated, and forks at the first test that reaches each mutant.

Up to there a run with the mutant would have gone the same way, so the fork goes on with that very run.
"""

import builtins
import io
import linecache
import mmap
import os
import pathlib
import signal
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from time import perf_counter
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from caughtby.engine.messages import Ending, Failed, Selection, Started, Swap, Trial, TrialsJob, Tried
from caughtby.engine.verdict import rules
from caughtby.model.mutant import Edit
from caughtby.worker.compat.pytest import tear_down_fixture
from caughtby.worker.files import workspace
from caughtby.worker.plugins import fork_files
from caughtby.worker.plugins.fork_files import ForkFiles
from caughtby.worker.plugins.mocks import Mocks
from caughtby.worker.plugins.session import Session
from caughtby.worker.servers import sharing
from caughtby.worker.servers.forking import in_fork
from caughtby.worker.servers.sharing import Resources, rewinder

_decoder = msgspec.json.Decoder(Ending)


def _unedited(swap: Swap) -> Swap:
    return replace(swap, end=swap.start, text="", defaults=b"")


class Trials:
    def __init__(self, session: Session, job: TrialsJob) -> None:
        assert session.live
        self._session, self._job, self._live = session, job, session.live
        self._fixtures: list[tuple[pytest.FixtureDef[Any], object]] = []
        self._waiting: dict[int, list[Trial]] = defaultdict(list)  # by the test to fork at
        self._progress = memoryview(mmap.mmap(-1, 8)).cast("q")  # the test that the fork has come to
        self._resources, self._files = Resources(), ForkFiles(session.site, session.changeable)
        self._is_sharing = False  # forks have more in common with this process than files
        self._files_are_intact = True
        self._fatal_in_forks: set[int] = set()  # tests that are so even with the original code
        self._mocks = Mocks([builtins, io, os, os.path, pathlib, fork_files, sharing, workspace])
        self._names, self._usual = list(session.suite.seconds), list(session.suite.seconds.values())
        for trial in job.trials:
            self._add(trial)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        session = self._session
        self._items = session.find(self._names)
        for place, (item, following) in enumerate(zip_longest(self._items, self._items[1:])):
            if place in self._waiting:
                self._try_all(self._waiting[place])
                del self._waiting[place]
            if not (self._waiting and self._files_are_intact):
                break
            if failed := session.run_test(item, following):
                session.fail(failed)
                break
        session.finish_early()

    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: object) -> None:
        if fixturedef.scope != "function":
            self._fixtures.append((fixturedef, request))

    def _add(self, trial: Trial) -> None:
        self._waiting[rules.tests_to_run(trial.selection, trial.reaching, len(self._names))[0]].append(trial)

    def _try_all(self, trials: list[Trial]) -> None:
        self._mocks.lift()
        self._live.look_for_new_functions()
        self._is_sharing = self._is_sharing or bool(self._resources.new_and_shared())
        self._rewind = rewinder()
        while trials and self._files_are_intact:
            self._try(trials.pop(0))
        self._mocks.put_back()

    def _try(self, trial: Trial) -> None:
        tests = rules.tests_to_run(trial.selection, trial.reaching, len(self._names))
        endings = self._with_each_mutant(trial, tests)
        control = self._with_originals(trial, tests, endings)
        again = defaultdict[Selection, dict[str, Swap]](dict)
        for mutant, ending in endings.items():
            step = rules.step_after(trial.selection, tests, ending, control, self._session.suite.generated)
            self._session.journal.log(Tried(mutant, ending, control, step, self._is_sharing))
            if isinstance(step, Selection):
                again[step][mutant] = trial.swaps[mutant]
        for selection, swaps in again.items():
            self._add(Trial(trial.reaching, selection, swaps))

    def _with_each_mutant(self, trial: Trial, tests: Sequence[int]) -> dict[str, Ending]:
        endings = {}
        self._files.note([self._job.sources[swap.path] for swap in trial.swaps.values()])
        for mutant, swap in trial.swaps.items():
            ending = endings[mutant] = self._on_the_same_files([swap], trial.selection, tests)
            if self._is_sharing and ending.failed and ending.failed.fatal:  # it may have waited for a thread
                control = self._on_the_same_files([_unedited(swap)], trial.selection, tests, ending.at)
                if control.failed and control.failed.fatal:
                    self._fatal_in_forks.add(control.at)
            if not self._files_are_intact:
                break
        return endings

    def _with_originals(self, trial: Trial, tests: Sequence[int], endings: dict[str, Ending]) -> Ending:
        """The same swaps with no edit in them, as far as the last test that failed."""
        failing = {mutant: ending.at for mutant, ending in endings.items() if rules.is_a_catch(ending)}
        if not failing:
            return Ending()
        swaps = {trial.swaps[mutant].probe: _unedited(trial.swaps[mutant]) for mutant in failing}
        was_intact = self._files_are_intact
        try:
            ending = self._on_the_same_files([*swaps.values()], trial.selection, tests, max(failing.values()))
        except OSError:
            if was_intact:
                raise
            ending = Ending(trouble="a mutant has removed the source")
        return ending if was_intact or not ending.failed else Ending(trouble="a mutant has changed files")

    def _on_the_same_files(
        self, swaps: list[Swap], selection: Selection, tests: Sequence[int], until: int = -1
    ) -> Ending:
        first = swaps[0]
        with self._files.edited(Edit(self._job.sources[first.path], first.start, first.end, first.text)):
            ending = self._in_fork(swaps, selection, tests, until)
        self._rewind()
        # A process that has files open keeps changing them. What its forks find needs a second opinion.
        self._files_are_intact &= self._files.undo_fork() or self._is_sharing
        return ending

    def _in_fork(self, swaps: list[Swap], selection: Selection, tests: Sequence[int], until: int) -> Ending:
        limits, self._progress[0] = self._job.fork_limits, tests[0]
        self._session.journal.log(Started(self._names[tests[0]]))
        started = perf_counter()
        answer = in_fork(
            lambda: msgspec.json.encode(self._run_fork(swaps, selection, tests, until)),
            progress=lambda: self._progress[0],
            patience=lambda place: limits.idle + limits.factor * self._usual[place],
        )
        place = self._progress[0]
        died = Ending(Failed(self._names[place], "crash", "", fatal=True), place)
        return replace(_decoder.decode(answer) if answer else died, seconds=perf_counter() - started)

    def _run_fork(self, swaps: list[Swap], selection: Selection, tests: Sequence[int], until: int) -> Ending:
        session = self._session
        session.journal.take_over()
        session.properties.is_brief = selection.is_brief
        self._fixtures.clear()
        try:
            self._live.swap_in(swaps, self._job.sources)
        except ValueError as error:
            return Ending(trouble=f"its code cannot be swapped in: {error}")
        self._mocks.put_back()
        ending = self._run_tests(tests, until, is_rest=selection.span == "rest")
        for fixture, request in reversed(self._fixtures):  # the others belong to the parent process
            tear_down_fixture(fixture, request)
        session.journal.log(Started(self._names[tests[0]]))  # this ends a copy that a test has forked
        if session.end.trouble or session.properties.diverged:
            ending.trouble = session.end.trouble or "a property test would draw other examples"
        ending.read_source = any(name.endswith(swaps[0].path) for name in linecache.cache)
        return ending

    def _run_tests(self, tests: Sequence[int], until: int, *, is_rest: bool) -> Ending:
        session, limits, ran_in = self._session, self._job.fork_limits, []
        for place, following in zip_longest(tests, tests[1:]):
            item, self._progress[0] = self._items[place], place
            if place in self._fatal_in_forks:
                return Ending(trouble=f"unmutated, {self._names[place]} hangs or crashes in a fork")
            signal.setitimer(signal.ITIMER_PROF, limits.cpu + limits.factor * self._usual[place])
            at_the_end = None if is_rest and not self._is_sharing else item.parent
            if failed := session.run_test(item, at_the_end if following is None else self._items[following]):
                return Ending(replace(failed, repeated=session.fails_again(failed)), place)
            if place == until:
                break
            if is_rest and self._live.take_hits():
                ran_in.append(place)
        return Ending(ran_in=ran_in)
