"""`caughtby explain`"""

import argparse

from caughtby.cli.options import ENGINE, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.commands.chapters.declared import focus
from caughtby.commands.explain.flow import DEFAULT_BUDGET, explain, find_mutant
from caughtby.commands.explain.report import render
from caughtby.model.errors import Exit, UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.project.settings import Settings
from caughtby.reports.screen import Screen

_MAX_BUDGET = 86_400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a named or automatic mutant's id, or its unique start")
    parser.add_argument(
        "--budget",
        metavar="S",
        type=float,
        default=DEFAULT_BUDGET,
        help=f"seconds to search for an input that exposes a survivor (default: {DEFAULT_BUDGET:g})",
    )
    add_settings(parser, "mutants", "chapter", *ENGINE)


def run(args: argparse.Namespace) -> Exit:
    if not 0 < args.budget <= _MAX_BUDGET:
        raise UsageError(f"Give --budget a number of seconds above 0 and up to {_MAX_BUDGET}.")
    settings, name = focus(settings_from(args), args.id)
    if ":" in name and not (settings.root / name.partition(":")[0]).exists():
        name = args.id  # the chapter's name was the start of an automatic mutant's path
    verdict = _show(settings, find_mutant(settings, name), args.budget)
    return Exit.GATE_FAILED if verdict in (Verdict.BROKEN, Verdict.UNDECIDED) else Exit.OK


def explain_and_print(settings: Settings, mutant: Mutant) -> None:
    _show(settings, mutant, DEFAULT_BUDGET)


def _show(settings: Settings, mutant: Mutant, budget: float) -> Verdict:
    with ProgressLine() as progress:
        explanation = explain(settings, mutant, budget, progress)
    print(render(explanation, Screen.of_stdout()), end="", flush=True)
    return explanation.outcome.verdict
