"""The flow of `caughtby check --fix`: the change since a ref, undone hunk by hunk, to a judged result."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from caughtby.commands.check import run_named, seeds_of
from caughtby.commands.gather import Progress
from caughtby.judge.evidence import NOTHING_RAN, Evidence, Rules, Scope
from caughtby.judge.fix import judge_fix
from caughtby.judge.result import Result
from caughtby.judge.tally import some
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.model.mutant import Mutant
from caughtby.mutants.automatic.accepted import read_accepted
from caughtby.mutants.fix.plan import Plan
from caughtby.mutants.fix.undone import mutants_of
from caughtby.mutants.fix.versions import changed_since, is_test, words_in_tests
from caughtby.mutants.named.paths import in_source
from caughtby.project.git import merge_base
from caughtby.project.layout import TOOL_FOLDERS
from caughtby.project.settings import Settings


class Fix(Struct, frozen=True):
    mutants: list[Mutant]
    shared_names: set[str]
    notes: list[str]


def check_fix(settings: Settings, ref: str, names: Sequence[str], progress: Progress | None = None) -> Result:
    """`names` selects hunks by unique parts of their ids. None, or the whole fix, means all."""
    rules = Rules(
        require_kinds=settings.require_kinds,
        accepted=read_accepted(settings.root / settings.accepted) if settings.accepted else {},
        accepted_file=settings.accepted,
    )
    fix = read_fix(settings, ref)
    chosen = {_pick(fix.mutants, name, ref).id for name in names}
    if not chosen or fix.mutants[0].id in chosen:
        chosen = {mutant.id for mutant in fix.mutants}
    # The first is the whole fix. It always runs, as it tells which errors the old code really had.
    mutants = [mutant for at, mutant in enumerate(fix.mutants) if not at or mutant.id in chosen]
    scope = Scope(command="check", seeds=seeds_of(settings), partial=True, fix=ref)
    evidence = Evidence(scope, (), (NOTHING_RAN,) * len(scope.seeds))
    if mutants:
        evidence, _ = run_named(replace(settings, shard=""), scope, lambda: mutants, progress)
    evidence = replace(evidence, mutants=tuple(mutant for mutant in mutants if mutant.id in chosen))
    return judge_fix(evidence, rules, fix.shared_names, fix.notes)


def find_hunks(settings: Settings, ref: str, names: Sequence[str]) -> list[Mutant]:
    mutants = read_fix(settings, ref).mutants
    return [_pick(mutants, name, ref) for name in names]


def left_out(settings: Settings, paths: Sequence[str]) -> list[str]:
    """A note on the changed files that lie among the source and are not undone, if there are any."""
    ours = (settings.accepted, settings.json, settings.html, settings.junit, settings.markdown)
    found = [
        path
        for path in paths
        if in_source(settings, path)
        and not (is_test(settings, path) or path in ours)
        and TOOL_FOLDERS.isdisjoint(path.split("/"))
    ]
    return [f"Not undone, as only Python source is: {some(found)}."] if found else []


def read_fix(settings: Settings, ref: str) -> Fix:
    files, other_paths = changed_since(settings, merge_base(settings.root, ref, "--fix"))
    plan, notes = Plan(files, words_in_tests(settings)), left_out(settings, other_paths)
    if not files or (notes and not plan.leads):
        raise CannotJudge(
            f"No Python code in {', '.join(settings.source)} has changed since {ref}, so there is no fix to "
            f"undo. Name a commit from before the fix, as in --fix HEAD~1. {''.join(notes)}".rstrip()
        )
    return Fix(mutants_of(plan), plan.needs.shared_names(), notes)


def _pick(mutants: Sequence[Mutant], name: str, ref: str) -> Mutant:
    part = name.strip()
    found = [mutant for mutant in mutants if part and part in mutant.id]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"{name!r} could be {some([mutant.id for mutant in found])}. Give more of the id.")
    known = some([mutant.id for mutant in mutants]) or "none"
    raise UsageError(
        f"The change since {ref} has no hunk {name!r}; an edit to one changes its id. It has {known}."
    )
