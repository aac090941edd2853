"""`caughtby accept`"""

import argparse

from caughtby.cli.options import PROJECT, add_settings, settings_from
from caughtby.cli.say import say
from caughtby.commands.chapters.declared import focus
from caughtby.commands.find import find_automatic
from caughtby.model.errors import Exit, UsageError
from caughtby.mutants.automatic.accepted import add_accepted
from caughtby.mutants.fix import ID_PREFIX
lazy from caughtby.commands.fix import find_hunks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ids", nargs="+", metavar="ID", help="an automatic mutant's or a hunk's id, or a unique part of it"
    )
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why no test can catch it")
    parser.add_argument("--fix", metavar="REF", help="the ids are hunks, as `check --fix REF` prints them")
    add_settings(parser, "accepted", "chapter", *PROJECT, "cache")


def run(args: argparse.Namespace) -> Exit:
    settings, _ = focus(settings_from(args))
    if not (reason := args.reason.strip()):
        raise UsageError("Say with --reason why no test can catch it.")
    if not settings.accepted:
        raise UsageError("No file of accepted mutants is set. Name one with --accepted FILE.")
    if args.fix is not None:
        mutants = find_hunks(settings, args.fix, args.ids)
    elif any(id.strip().startswith(ID_PREFIX) for id in args.ids):
        raise UsageError("That id names a hunk of a fix. Add --fix REF, as you gave it to `caughtby check`.")
    else:
        mutants = find_automatic(settings, args.ids)
    add_accepted(settings.root / settings.accepted, {mutant.id: reason for mutant in mutants})
    for mutant in mutants:
        say(f"Accepted {mutant.id} in {settings.accepted}: {mutant.title}")
    return Exit.OK
