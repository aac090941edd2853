"""`caughtby refresh`"""

import argparse
from collections.abc import Sequence

from msgspec.structs import replace

from caughtby.cli.options import ENGINE, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.cli.say import say
from caughtby.errors import Exit
from caughtby.judge.tally import counted
from caughtby.refresh import refresh, update_claims
from caughtby.reports.screen import GREEN, RED
from caughtby.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="an id or its unique start (default: all)")
    parser.add_argument("--claims", action="store_true", help="set Caught-by to the tests that do catch")
    add_settings(parser, "mutants", "seeds", *ENGINE)


def run(args: argparse.Namespace) -> Exit:
    settings = replace(settings_from(args), shard="", since="")
    refreshed = list(refresh(settings, args.ids))
    changed, failed = set(), set()
    for patch in refreshed:
        id = patch.mutant.id
        if patch.mutant.broken:
            say(f"{id}: broken. {patch.mutant.broken}", RED)
            failed.add(id)
        elif patch.rewritten:
            say(f"{id}: rewritten{patch.how and ', '}{patch.how}.")
            changed.add(id)
    runnable = [patch.mutant.id for patch in refreshed if patch.mutant.edits]
    if args.claims and runnable:
        reclaimed, uncaught = _update_claims(settings, runnable)
        changed, failed = changed | reclaimed, failed | uncaught
    summary = f"{len(changed)} of {counted(len(refreshed), 'mutant')} updated"
    say(
        f"FAILED: {summary}; {len(failed)} to mend." if failed else f"OK: {summary}.",
        RED if failed else GREEN,
    )
    return Exit.GATE_FAILED if failed else Exit.OK


def _update_claims(settings: Settings, ids: Sequence[str]) -> tuple[set[str], set[str]]:
    from caughtby.check import check

    with ProgressLine() as progress:
        result = check(settings, ids, progress=progress)
    after = update_claims(settings, result)
    changed = set()
    for old, new in zip(result.evidence.mutants, after.evidence.mutants, strict=True):
        if new.claims != old.claims:
            gained = [f"+{claim}" for claim in new.claims if claim not in old.claims]
            lost = [f"-{claim}" for claim in old.claims if claim not in new.claims]
            say(f"{old.id}: Caught-by {' '.join(lost + gained)}")
            changed.add(old.id)
    for note in after.notes:
        say(note)
    for problem in after.problems:
        say(str(problem), RED)
    return changed, {problem.mutant for problem in after.problems}
