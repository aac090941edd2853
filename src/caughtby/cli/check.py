import argparse

from caughtby.cli.options import ENGINE, REPORTS, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.commands.chapters.declared import find_chapters, focus
from caughtby.commands.check import check
from caughtby.model.errors import Exit, UsageError
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import publish
lazy from caughtby.commands.chapters.check import check_chapters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="an id, its unique start, or a chapter")
    add_settings(
        parser, "mutants", "chapter", "require_kinds", "seeds", "since", "shard", *ENGINE, "audit", *REPORTS
    )


def run(args: argparse.Namespace) -> Exit:
    settings = settings_from(args)
    check_destinations(settings)
    chapters = find_chapters(settings)
    if args.since and not chapters:
        raise UsageError("For `check`, --since chooses chapters, and this project declares none. Drop it.")
    with ProgressLine() as progress:
        if chapters:
            result = check_chapters(settings, chapters, args.ids, progress)
        else:
            result = check(focus(settings)[0], args.ids, progress=progress)
    publish(result, settings)
    return result.exit_code
