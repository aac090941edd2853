"""`caughtby show`"""

import argparse
import os
import sys

from caughtby.cli.one_mutant import add_mutant_argument, settings_and_mutant
from caughtby.cli.options import PROJECT, add_settings
from caughtby.model.errors import Exit, UsageError
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.write import render_diff


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_mutant_argument(parser)
    add_settings(parser, "mutants", "chapter", *PROJECT, "cache")


def run(args: argparse.Namespace) -> Exit:
    settings, mutant = settings_and_mutant(args)
    if not mutant.edits:
        raise UsageError(
            f"{mutant.id} changes nothing that could be shown. {mutant.broken or mutant.ignored}"
        )
    for edit in mutant.edits:
        try:
            diff = render_diff(edit, edit.file.path, is_new=not (settings.root / edit.file.path).exists())
        except BrokenPatch as error:
            raise UsageError(str(error)) from None
        # Git compares bytes: a path in the file system's encoding, and a line in the file's.
        old_name, new_name, hunks = diff.split("\n", 2)
        heading = os.fsencode(f"{old_name}\n{new_name}\n")
        sys.stdout.buffer.write(heading + hunks.encode(edit.file.encoding.removesuffix("-sig")))
    sys.stdout.flush()
    return Exit.OK
