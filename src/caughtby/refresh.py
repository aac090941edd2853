"""The flow of `caughtby refresh`: patches rewritten against today's source, and measured claims."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from caughtby.errors import CannotJudge
from caughtby.files import read_text
from caughtby.judge.result import Entry, Result
from caughtby.judge.suite import cases_by_name, function_id
from caughtby.mutant import Mutant
from caughtby.named import BrokenPatch
from caughtby.named.diff import parse_diff, split_patch
from caughtby.named.load import PatchReader, load_named, select
from caughtby.named.reanchor import Reanchor
from caughtby.named.write import render_diffs, rewrite_patch
from caughtby.settings import Settings


class Refreshed(Struct, frozen=True):
    mutant: Mutant  # still broken if it could not be placed
    rewritten: bool = False
    how: str = ""


class Claimed(Struct, frozen=True):
    entry: Entry
    claims: tuple[str, ...]  # those in the patch now


def refresh(settings: Settings, names: Sequence[str]) -> Iterator[Refreshed]:
    mutants = load_named(settings)
    if not mutants:
        raise CannotJudge(f"There are no patches in {settings.mutants}. Make one with `caughtby add NAME`.")
    for loaded in select(mutants, names):
        file, reanchor = settings.root / loaded.patch, Reanchor()
        mutant = PatchReader(settings, reanchor).read(loaded.id, file) if loaded.broken else loaded
        if not mutant.edits:
            yield Refreshed(mutant)
            continue
        try:
            diff = "".join(render_diffs(settings, mutant.edits))
        except BrokenPatch:  # it runs as it stands, but git's format cannot say the same
            yield Refreshed(loaded)
            continue
        stale = _hunks(diff.replace("\r\n", "\n")) != _hunks(split_patch(read_text(file))[1])
        if stale:
            rewrite_patch(file, {}, diff)
        yield Refreshed(mutant, stale, reanchor.how)


def _hunks(diff: str) -> object:
    return [file.hunks for file in parse_diff(diff)[0]]


def update_claims(settings: Settings, result: Result) -> Iterator[Claimed]:
    """A mutant that nothing catches keeps its claims: they are the record of the tests that have weakened."""
    named = cases_by_name(result.evidence.runs[0].tests)
    for entry in result.entries:
        old = entry.mutant.claims
        sure = [test for test in result.tests if test.id in entry.catches]
        sure = [test for test in sure if entry.catches[test.id].seeds == result.seed_count]
        failing = {failure.test for test in sure for failure in entry.catches[test.id].failures}
        # A claim that holds keeps its place and its spelling.
        kept = [claim for claim in old if any(case.id in failing for case in named.get(claim, ()))]
        covered = {function_id(case.id) for claim in kept for case in named[claim]}
        claims = (*kept, *(test.name for test in sure if test.id not in covered)) or old
        if claims != old:
            rewrite_patch(settings.root / entry.mutant.patch, {"Caught-by": ", ".join(claims)})
        yield Claimed(entry, claims)
