"""`caughtby add`"""

import argparse
import os
import shlex
from pathlib import Path

from msgspec.structs import replace

from caughtby.cli.options import ENGINE, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.cli.say import say
from caughtby.commands import add
from caughtby.commands.chapters.declared import focus
from caughtby.commands.check import check
from caughtby.commands.refresh import update_claims
from caughtby.judge.tally import counted, some
from caughtby.model.errors import CannotJudge, Exit, UsageError
from caughtby.mutants.named.worktree import uncommitted
from caughtby.project.settings import Settings
from caughtby.reports.screen import GREEN, RED
lazy from caughtby.cli.explain import explain_and_print


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the new mutant's id, such as spans/s11-half-up")
    parser.add_argument("--title", metavar="TEXT", help="the mistake, in a few words")
    parser.add_argument("--pitfall", metavar="N", help="the pitfall that it is a case of")
    parser.add_argument("--symptom", metavar="TEXT", help="what someone who made it would see")
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument(
        "--only", metavar="FILE", action="append", help="take this file's edit only; repeatable"
    )
    origin.add_argument("--patch", metavar="FILE", type=Path, help="take the mistake from a diff")
    origin.add_argument("--from", metavar="ID", dest="automatic", help="promote an automatic mutant")
    origin.add_argument("--revert", metavar="COMMIT", help="take the mistake that this commit fixed")
    parser.add_argument("--force", action="store_true", help="replace a patch of that name; keep its headers")
    add_settings(parser, "mutants", "chapter", "require_kinds", "seeds", *ENGINE)


def run(args: argparse.Namespace) -> Exit:
    settings, name = focus(replace(settings_from(args), shard="", since=""), args.name)
    draft = _draft(settings, args)
    given = {"Title": args.title, "Pitfall": args.pitfall, "Symptom": args.symptom}
    headers = {header: value for header, value in given.items() if value is not None}
    stored = add.store(settings, name, draft, headers, force=args.force)
    say(f"Stored {os.path.relpath(stored.file)}.")
    for note in draft.notes:
        say(note)
    if stored.replaced:
        say(f"The patch that it replaces is kept as {os.path.relpath(stored.replaced)}.")
    if draft.changes:
        say(f"Put back {', '.join(change.edit.file.path for change in draft.changes)}.")
        if left := uncommitted(settings.root, settings.source):
            say(f"Not in the patch, and left alone: uncommitted work in {some(left)}.")
    return _measure(settings, stored.id, args.name.removesuffix(name) + stored.id)


def _draft(settings: Settings, args: argparse.Namespace) -> add.Draft:
    if args.patch is not None:
        return add.from_patch(settings, args.patch.absolute())
    if args.automatic is not None:
        return add.from_automatic(settings, args.automatic)
    if args.revert is not None:
        return add.from_commit(settings, args.revert)
    files = [Path(name).resolve() for name in args.only or ()]
    for file in files:
        if not file.is_file() or not file.is_relative_to(settings.root):
            raise UsageError(f"{file} is not a file of the project. Correct --only.")
    return add.from_working_tree(settings, [file.relative_to(settings.root).as_posix() for file in files])


def _measure(settings: Settings, id: str, full_id: str) -> Exit:
    again = f"run `caughtby refresh {shlex.quote(full_id)} --claims`"
    try:
        with ProgressLine() as progress:
            result = check(settings, [id], progress=progress)
    except CannotJudge, UsageError, KeyboardInterrupt:
        say(f"The patch is stored, but not yet measured. To fill in its Caught-by, {again}.")
        raise
    claimed = result.entries[0].mutant.claims
    result = update_claims(settings, result)
    [entry] = result.entries
    if entry.outcome.verdict.survived:
        say(f"No test catches it ({entry.outcome.verdict}).\n", RED)
        explain_and_print(settings, entry.mutant)
        say(f"Once a test catches it, {again}.")
        return Exit.GATE_FAILED

    if catchers := [test.name for test in result.tests if test.id in entry.catches]:
        say(f"Caught by {counted(len(catchers), 'test')}: {', '.join(catchers)}.", GREEN)
    if dropped := [claim for claim in claimed if claim not in entry.mutant.claims]:
        say(f"Dropped from Caught-by, as they do not catch it: {', '.join(dropped)}.")
    for note in result.notes:
        say(note)
    for problem in result.problems:
        say(str(problem), RED)
    return result.exit_code
