import argparse

from caughtby.cli.options import ENGINE, REPORTS, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.commands.chapters.declared import focus
from caughtby.commands.score import score
from caughtby.model.errors import Exit
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import publish

GATE = ("fail_under", "baseline")


def add_gate_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, *GATE)
    parser.add_argument("--update-baseline", action="store_true", help="record today's survivors as known")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gate_arguments(parser)
    add_settings(parser, "chapter", "since", "shard", "operators", "accepted", *ENGINE, "audit", *REPORTS)


def run(args: argparse.Namespace) -> Exit:
    settings, _ = focus(settings_from(args, inputs=("pythonpath", "accepted")))
    check_destinations(settings)
    with ProgressLine() as progress:
        result = score(settings, update_baseline=args.update_baseline, progress=progress)
    publish(result, settings)
    return result.exit_code
