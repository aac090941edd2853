"""The flow of `caughtby refresh`: patches rewritten against today's source, and measured claims."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from caughtby.judge.claims import judge_check
from caughtby.judge.result import Result
from caughtby.judge.suite import cases_by_name, function_id
from caughtby.model.errors import CannotJudge
from caughtby.model.mutant import Mutant
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.diff import parse_diff, split_patch
from caughtby.mutants.named.load import SUFFIXES, PatchReader, load_named, select
from caughtby.mutants.named.reanchor import Reanchor
from caughtby.mutants.named.write import render_diffs, rewrite_patch
from caughtby.project.files import read_text
from caughtby.project.settings import Settings


class Refreshed(Struct, frozen=True):
    mutant: Mutant  # still broken if it could not be placed
    rewritten: bool = False
    how: str = ""


def refresh(settings: Settings, names: Sequence[str]) -> Iterator[Refreshed]:
    mutants = load_named(settings)
    if not mutants:
        raise CannotJudge(f"There are no patches in {settings.mutants}. Make one with `caughtby add NAME`.")
    for loaded in select(mutants, names):
        file, reanchor = settings.root / loaded.patch, Reanchor()
        mendable = loaded.broken and loaded.patch.lower().endswith(SUFFIXES)
        mutant = PatchReader(settings, reanchor).read(loaded.id, file) if mendable else loaded
        if not mutant.edits:
            yield Refreshed(mutant)
            continue
        try:
            diff = "".join(render_diffs(settings, mutant.edits, file.parent))
        except BrokenPatch:  # it runs as it stands, but git's format cannot say the same
            yield Refreshed(loaded)
            continue
        stale = _hunks(diff.replace("\r\n", "\n")) != _hunks(split_patch(read_text(file))[1])
        if stale:
            rewrite_patch(file, {}, diff)
        yield Refreshed(mutant, stale, reanchor.how)


def _hunks(diff: str) -> object:
    return [file.hunks for file in parse_diff(diff)[0]]


def update_claims(settings: Settings, result: Result) -> Result:
    """Write the catchers into each patch, and judge the run again by the new claims."""
    named = cases_by_name(result.evidence.runs[0].tests)
    mutants = []
    for entry in result.entries:
        mutant = entry.mutant
        sure = [test for test in result.tests if test.id in entry.catches]
        sure = [test for test in sure if entry.catches[test.id].seeds == result.seed_count]
        failing = {failure.test for test in sure for failure in entry.catches[test.id].failures}
        holding = [name for name in mutant.claims if any(case.id in failing for case in named.get(name, ()))]
        covered = {function_id(case.id) for name in holding for case in named[name]}
        commented = dict(mutant.comments)  # the tests are not ours to edit
        # A claim that holds keeps its place and its spelling.
        kept = [name for name in mutant.claims if name in holding or name in commented]
        claims = (*kept, *(test.name for test in sure if test.id not in covered))
        # With no catcher, the claims stay as the record of which tests have weakened.
        if sure and claims != mutant.claims:
            header = ", ".join(name for name in claims if name not in commented)
            rewrite_patch(settings.root / mutant.patch, {"Caught-by": header})
            mutant = replace(mutant, claims=claims)
        mutants.append(mutant)
    return judge_check(replace(result.evidence, mutants=tuple(mutants)), result.rules)
