"""The argument of the commands that are about one mutant."""

import argparse

from caughtby.cli.options import settings_from
from caughtby.commands.chapters.declared import focus
from caughtby.commands.find import find_mutant
from caughtby.model.mutant import Mutant
from caughtby.project.settings import Settings


def add_mutant_argument(parser: argparse.ArgumentParser) -> None:
    about = "the start of a named mutant's id; or any unique part of an automatic one's, or its FILE:LINE"
    parser.add_argument("id", metavar="ID", help=about)


def settings_and_mutant(args: argparse.Namespace) -> tuple[Settings, Mutant]:
    settings, name = focus(settings_from(args), args.id)
    if ":" in name and not (settings.root / name.partition(":")[0]).exists():
        name = args.id  # the chapter's name was the start of an automatic mutant's path
    return settings, find_mutant(settings, name)
