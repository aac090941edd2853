import argparse

from caughtby.check import check
from caughtby.cli.options import ENGINE, REPORTS, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.errors import Exit
from caughtby.reports.publish import publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="an id or its unique start (default: all)")
    add_settings(parser, "mutants", "require_kinds", "seeds", "shard", *ENGINE, "audit", *REPORTS)


def run(args: argparse.Namespace) -> Exit:
    settings = settings_from(args)
    with ProgressLine() as progress:
        result = check(settings, args.ids, progress=progress)
    publish(result, settings)
    return result.exit_code
