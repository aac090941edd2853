import argparse
import sys
from functools import partial

from caughtby.cli.options import ENGINE, REPORTS, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.commands.chapters.declared import focus
from caughtby.commands.score import Choice, list_mutants, score
from caughtby.model.errors import Exit
from caughtby.model.outcome import Interrupted
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import publish
from caughtby.reports.screen import Screen
from caughtby.reports.terminal import render_interrupted, render_list

GATE = ("fail_under", "baseline")


def add_gate_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, *GATE)
    parser.add_argument("--update-baseline", action="store_true", help="record today's survivors as known")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = (
        "only these mutants: an id or a unique part of one, a path, FILE:LINE, FILE:FIRST-LAST or a function"
    )
    parser.add_argument("names", nargs="*", metavar="WHICH", help=about)
    parser.add_argument(
        "--survivors", action="store_true", help="only those that survived when they last ran"
    )
    parser.add_argument("--list", action="store_true", help="print the mutants, and run no test")
    add_gate_arguments(parser)
    add_settings(parser, "chapter", "since", "shard", "operators", "exclude_functions", "exclude_lines")
    add_settings(parser, "accepted", *ENGINE, "audit", *REPORTS)


def run(args: argparse.Namespace) -> Exit:
    settings, _ = focus(settings_from(args, inputs=("pythonpath", "accepted")))
    choice = Choice(args.names, args.survivors, partial(print, file=sys.stderr))
    if args.list:
        print(render_list(list_mutants(settings, choice), Screen.of_stdout()), flush=True)
        return Exit.OK
    check_destinations(settings)
    try:
        with ProgressLine() as progress:
            result = score(settings, choice, update_baseline=args.update_baseline, progress=progress)
    except Interrupted as stopped:
        print(render_interrupted(stopped, Screen.of_stdout(), will_resume=settings.cache), flush=True)
        raise
    publish(result, settings)
    return result.exit_code
