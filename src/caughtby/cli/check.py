import argparse

from caughtby.cli.options import ENGINE, REPORTS, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.commands.chapters.declared import find_chapters, focus
from caughtby.commands.check import check
from caughtby.model.errors import Exit, UsageError
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import publish
lazy from caughtby.commands.chapters.check import check_chapters
lazy from caughtby.commands.fix import check_fix


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="an id, its unique start, or a chapter")
    about = "undo the source's change since REF, whole and by hunk, and see which tests notice"
    parser.add_argument("--fix", metavar="REF", help=about)
    add_settings(parser, "mutants", "accepted", "chapter", "require_kinds", "seeds", "since", "shard")
    add_settings(parser, *ENGINE, "audit", *REPORTS)


def run(args: argparse.Namespace) -> Exit:
    settings = settings_from(args, inputs=("pythonpath",) if args.fix is None else ("pythonpath", "accepted"))
    check_destinations(settings)
    chapters = find_chapters(settings)
    if args.fix is not None and (args.since or args.shard or args.mutants):
        raise UsageError("--fix takes its mutants from REF, in one run. Drop --since, --shard and --mutants.")
    if args.since and not chapters:
        raise UsageError("For `check`, --since chooses chapters, and this project declares none. Drop it.")
    with ProgressLine() as progress:
        if args.fix is not None:
            result = check_fix(focus(settings)[0], args.fix, args.ids, progress)
        elif chapters:
            result = check_chapters(settings, chapters, args.ids, progress)
        else:
            result = check(focus(settings)[0], args.ids, progress=progress)
    publish(result, settings)
    return result.exit_code
