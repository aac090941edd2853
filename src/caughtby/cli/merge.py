import argparse
from pathlib import Path

from caughtby.cli.options import REPORTS, add_settings, settings_from
from caughtby.cli.score import GATE, add_gate_arguments
from caughtby.commands.merge import merge
from caughtby.model.errors import Exit
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import publish


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the --json file of each shard")
    add_gate_arguments(parser)
    add_settings(parser, *REPORTS)


def run(args: argparse.Namespace) -> Exit:
    settings = settings_from(args, need_source=False, inputs=())
    check_destinations(settings)
    overrides = [name for name in GATE if getattr(args, name) is not None]
    result = merge(settings, args.files, overrides=overrides, update_baseline=args.update_baseline)
    publish(result, settings)
    return result.exit_code
