"""`caughtby refresh`"""

import argparse
from collections.abc import Sequence

from msgspec.structs import replace

from caughtby.cli.options import ENGINE, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.cli.say import say
from caughtby.commands.chapters.declared import parts
from caughtby.commands.refresh import refresh, update_claims
from caughtby.judge.tally import counted
from caughtby.model.errors import Exit
from caughtby.project.settings import Settings
from caughtby.reports.screen import GREEN, RED
lazy from caughtby.commands.check import check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="an id or its unique start (default: all)")
    parser.add_argument("--claims", action="store_true", help="set Caught-by to the tests that do catch")
    add_settings(parser, "mutants", "chapter", "seeds", *ENGINE)


def run(args: argparse.Namespace) -> Exit:
    count = changed = failed = 0
    given = settings_from(args, inputs=("pythonpath", "mutants"))
    for prefix, settings, ids in parts(replace(given, shard="", since=""), args.ids):
        refreshed = list(refresh(settings, ids))
        rewritten = {patch.mutant.id for patch in refreshed if patch.rewritten}
        broken = {patch.mutant.id for patch in refreshed if patch.mutant.broken}
        for patch in refreshed:
            if patch.mutant.broken:
                say(f"{prefix}{patch.mutant.id}: broken. {patch.mutant.broken}", RED)
            elif patch.rewritten:
                say(f"{prefix}{patch.mutant.id}: rewritten{patch.how and ', '}{patch.how}.")
        runnable = [patch.mutant.id for patch in refreshed if patch.mutant.edits]
        reclaimed, faulty = (
            _update_claims(settings, runnable, prefix) if args.claims and runnable else ((), ())
        )
        count += len(refreshed)
        changed += len(rewritten.union(reclaimed))
        failed += len(broken.union(faulty))
    summary = f"{changed} of {counted(count, 'mutant')} updated"
    say(f"FAILED: {summary}; {failed} to mend." if failed else f"OK: {summary}.", RED if failed else GREEN)
    return Exit.GATE_FAILED if failed else Exit.OK


def _update_claims(settings: Settings, ids: Sequence[str], prefix: str) -> tuple[set[str], set[str]]:
    with ProgressLine() as progress:
        result = check(settings, ids, progress=progress)
    after = update_claims(settings, result)
    changed = set()
    for old, new in zip(result.evidence.mutants, after.evidence.mutants, strict=True):
        if new.claims != old.claims:
            gained = [f"+{claim}" for claim in new.claims if claim not in old.claims]
            lost = [f"-{claim}" for claim in old.claims if claim not in new.claims]
            say(f"{prefix}{old.id}: Caught-by {' '.join(lost + gained)}")
            changed.add(old.id)
    for note in after.notes:
        say(note)
    for problem in after.problems:
        say(f"{prefix}{problem}", RED)
    return changed, {problem.mutant for problem in after.problems}
