"""The flow of `caughtby explain`: a verdict, then either who catches the mutant or what would."""

import os
import posixpath
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from caughtby.commands.explain.proposal import Proposal, propose
from caughtby.commands.explain.records import Effort, FileVersions, RecordOrder, Search, SearchOrder
from caughtby.engine.custom_run import CustomResult, CustomRun
from caughtby.engine.run import Engine, Progress
from caughtby.judge.suite import function_id
from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.model.outcome import Case, Failure, Outcome, Run, Verdict
from caughtby.project.secrets import redactor
from caughtby.project.settings import Settings
from caughtby.project.store import Store
from caughtby.worker.command_plugin import plugin_arguments, raise_if_refused

DEFAULT_BUDGET = 10.0
_PLUGIN = "caughtby.commands.explain.worker.plugin"
_TEST_FILE = "test_proposed_by_caughtby.py"
_WATCHED_SECONDS = 3.0  # of tests that reach a mutant
_OTHER_SECONDS = 0.5  # of those that do not, which still show how the objects are used


class Exposure(Struct, frozen=True):
    """What the search made of a survivor."""

    effort: Effort
    proposal: Proposal | None = None  # its test has passed on the original and failed on the mutant
    folder: str = ""  # where that test ran
    trouble: str = ""


class Explanation(Struct, frozen=True):
    mutant: Mutant
    outcome: Outcome
    catches: tuple[Failure, ...] = ()  # one for each test function
    exposure: Exposure | None = None
    notes: tuple[str, ...] = ()


def explain(
    settings: Settings, mutant: Mutant, budget: float = DEFAULT_BUDGET, progress: Progress | None = None
) -> Explanation:
    if mutant.broken or mutant.ignored:
        verdict = Verdict.BROKEN if mutant.broken else Verdict.IGNORED
        return Explanation(mutant, Outcome(verdict, detail=mutant.broken or mutant.ignored))
    with (
        Store(settings.root, enabled=settings.cache) as store,
        Engine(settings, store, matrix=True, progress=progress) as engine,
    ):
        run = engine.run([mutant])
        outcome = run.outcomes[mutant.id]
        catches = _shrunk(engine, mutant, outcome, budget) if outcome.verdict.detected else ()
        exposure = expose(engine, settings, run, mutant, budget) if outcome.verdict.survived else None
    return Explanation(mutant, outcome, catches, exposure, run.notes)


def _shrunk(engine: Engine, mutant: Mutant, outcome: Outcome, budget: float) -> tuple[Failure, ...]:
    """A verdict needs neither shrinking nor pytest's account of an assertion, so run the catchers again."""
    firsts: dict[str, Failure] = {}
    for failure in outcome.failures:
        firsts.setdefault(function_id(failure.test), failure)
    waiting = [failure.test for failure in firsts.values() if failure.test and failure.how != "timeout"]
    while waiting:
        custom_run = CustomRun(edits=mutant.edits, tests=tuple(waiting), verbose=True, extra_seconds=budget)
        [result] = engine.run_custom([custom_run], "Shrinking examples")
        for failure in result.failures:
            if failure.test in waiting and failure.how != "timeout":
                firsts[function_id(failure.test)] = failure
        # A test that ends the process takes those after it along.
        fatal = result.failures[-1].test if result.status is None and result.failures else ""
        waiting = waiting[waiting.index(fatal) + 1 :] if fatal in waiting else []
    return tuple(firsts.values())


def expose(engine: Engine, settings: Settings, run: Run, mutant: Mutant, budget: float) -> Exposure:
    """Search for `budget` seconds for a test that would catch a survivor, starting from `run`'s tests."""
    changes = [FileVersions(edit.file.path, edit.file.text, edit.mutated) for edit in mutant.edits]
    with TemporaryDirectory(dir=engine.exchange_folder()) as folder:
        sources = sorted({*settings.source_files(), *(change.path for change in changes)})
        test_files = sorted({case.path for case in run.tests})
        recording = RecordOrder(os.path.join(folder, "recording.json"), sources, test_files, changes)
        if trouble := _record(engine, recording, _worth_watching(run, mutant)):
            return Exposure(Effort(), trouble=trouble)
        order = SearchOrder(
            answer=os.path.join(folder, "search.json"),
            recording=recording.answer,
            changes=changes,
            budget=budget,
            seed=settings.seed,
            patience=settings.timeout,
            memory=settings.memory << 19,  # half, so that a twin fails before the supervisor steps in
            fork=settings.isolation == "auto" and sys.platform == "linux",
        )
        spare = 3 * budget + 20 * settings.timeout + 120  # shrinking, hangs and imports come on top
        # The twins load changed files from memory, but must be able to find those that a patch adds.
        added = tuple(edit for edit in mutant.edits if not edit.file.text)
        [result] = engine.run_custom([replace(_run_with(order, (), spare), edits=added)], "Searching")
        search = _read(Path(order.answer))

    trouble = "" if search.finished else f"The search ended early: {_complaint(result)}"
    if search.withheld:
        trouble = "A difference turned up, but its test would hold the value of a secret variable."
    if not search.finding:
        return Exposure(search.effort, trouble=trouble)
    proposal, neighbour = propose(search.finding, mutant, settings.require_kinds), _neighbour(run, mutant)
    trials = [_trial(proposal, neighbour, edits) for edits in ((), mutant.edits)]
    exposure = Exposure(search.effort, proposal, posixpath.dirname(neighbour.path), trouble)
    return _tried(exposure, *engine.run_custom(trials, "Trying the test"))


def _record(engine: Engine, order: RecordOrder, tests: tuple[str, ...]) -> str:
    """Returns what went wrong, if anything."""
    [result] = engine.run_custom([_run_with(order, tests, 60)], "Recording the tests' calls")
    answer = Path(order.answer)
    raise_if_refused(answer.parent)
    return "" if answer.exists() else f"The tests' calls could not be recorded: {_complaint(result)}"


def _worth_watching(run: Run, mutant: Mutant) -> tuple[str, ...]:
    reaching = set(run.outcomes[mutant.id].reached_by)
    usable = [case for case in run.tests if not case.skipped]
    chosen = _quickest([case for case in usable if case.id in reaching], _WATCHED_SECONDS)
    others = [case for case in usable if case.id not in reaching]
    chosen |= _quickest(others, _OTHER_SECONDS if chosen else _WATCHED_SECONDS, at_least_one=not chosen)
    return tuple(case.id for case in run.tests if case.id in chosen)


def _quickest(cases: list[Case], seconds: float, *, at_least_one: bool = True) -> set[str]:
    chosen: set[str] = set()
    for case in sorted(cases, key=lambda case: case.seconds):
        seconds -= case.seconds
        if seconds >= 0 or (at_least_one and not chosen):
            chosen.add(case.id)
    return chosen


def _run_with(order: RecordOrder | SearchOrder, tests: tuple[str, ...], seconds: float) -> CustomRun:
    args = plugin_arguments(_PLUGIN, order, Path(order.answer).with_suffix(".order"))
    return CustomRun(tests=tests, args=args, extra_seconds=seconds)


def _read(answer: Path) -> Search:
    search = msgspec.json.decode(answer.read_bytes(), type=Search) if answer.exists() else Search()
    if not (found := search.finding):
        return search
    redact = redactor(os.environ)
    code = [found.subject, *found.script.preamble.values()]
    code += [text for line in found.script.lines for text in line.codes()]
    if any(redact(text) != text for text in code):  # with the secret taken out, the test would be wrong
        return replace(search, finding=None, withheld=True)
    lines = tuple(replace(line, shown=redact(line.shown)) for line in found.script.lines)
    script = replace(found.script, lines=lines)
    found = replace(found, script=script, original=redact(found.original), mutant=redact(found.mutant))
    return replace(search, finding=found)


def _neighbour(run: Run, mutant: Mutant) -> Case:
    """The test beside which the new one goes, so that the same conftest.py files apply."""
    reaching = set(run.outcomes[mutant.id].reached_by)
    return max(run.tests, key=lambda case: case.id in reaching)


def _trial(proposal: Proposal, neighbour: Case, edits: tuple[Edit, ...]) -> CustomRun:
    path = posixpath.join(posixpath.dirname(neighbour.path), _TEST_FILE)
    node = posixpath.join(posixpath.dirname(neighbour.id.partition("::")[0]), _TEST_FILE)
    return CustomRun(
        edits=(*edits, Edit(SourceFile(path, ""), 0, 0, proposal.test)),
        files=(path,),
        tests=(f"{node}::{proposal.name}",),
        args=("-k", "", "-m", ""),  # the user's selection was not made with this test in mind
    )


def _tried(exposure: Exposure, original: CustomResult, mutated: CustomResult) -> Exposure:
    if original.status != 0:
        why = f"does not pass on the original under pytest: {_complaint(original)}"
    elif not any(_TEST_FILE in failure.test for failure in mutated.failures):
        why = "does not fail on the mutant under pytest."
    else:
        return exposure
    return Exposure(exposure.effort, trouble=f"A difference turned up, but the test for it {why}")


def _complaint(result: CustomResult) -> str:
    return result.failures[0].message if result.failures else f"pytest exited with code {result.status}."
