"""`caughtby explain`"""

import argparse

from caughtby.cli.one_mutant import add_mutant_argument, settings_and_mutant
from caughtby.cli.options import ENGINE, add_settings
from caughtby.cli.progress import ProgressLine
from caughtby.commands.explain.flow import DEFAULT_BUDGET, explain
from caughtby.commands.explain.report import render
from caughtby.model.errors import Exit, UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.project.settings import Settings
from caughtby.reports.screen import Screen

_MAX_BUDGET = 86_400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_mutant_argument(parser)
    parser.add_argument(
        "--budget",
        metavar="S",
        type=float,
        default=DEFAULT_BUDGET,
        help=f"seconds to search for an input that exposes a survivor (default: {DEFAULT_BUDGET:g})",
    )
    add_settings(parser, "mutants", "chapter", "require_kinds", *ENGINE)


def run(args: argparse.Namespace) -> Exit:
    if not 0 < args.budget <= _MAX_BUDGET:
        raise UsageError(f"Give --budget a number of seconds above 0 and up to {_MAX_BUDGET}.")
    verdict = _show(*settings_and_mutant(args), args.budget)
    return Exit.GATE_FAILED if verdict in (Verdict.BROKEN, Verdict.UNDECIDED) else Exit.OK


def explain_and_print(settings: Settings, mutant: Mutant) -> None:
    _show(settings, mutant, DEFAULT_BUDGET)


def _show(settings: Settings, mutant: Mutant, budget: float) -> Verdict:
    with ProgressLine() as progress:
        explanation = explain(settings, mutant, budget, progress)
    print(render(explanation, Screen.of_stdout()), end="", flush=True)
    return explanation.outcome.verdict
