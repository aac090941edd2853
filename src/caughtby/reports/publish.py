"""Writes the reports that the settings ask for, and prints the result."""

import os
import sys
from importlib import import_module

from caughtby.judge.result import Result
from caughtby.project.files import write_atomically
from caughtby.project.settings import Settings
from caughtby.reports import terminal
from caughtby.reports.screen import Screen
lazy from caughtby.reports import github


def publish(result: Result, settings: Settings) -> None:
    """Files come first, so that `| head` does not lose them; a file that fails does not lose the printout."""
    try:
        write_reports(result, settings)
    finally:
        _print(result, settings)


def write_reports(result: Result, settings: Settings) -> None:
    paths = {
        "stryker": settings.json,
        "junit": settings.junit,
        "markdown": settings.markdown,
        "html": settings.html,
    }
    for module, path in paths.items():
        if path:  # imported only now: some bring slow libraries
            write_atomically(settings.root / path, import_module(f"caughtby.reports.{module}").render(result))


def _print(result: Result, settings: Settings) -> None:
    text = terminal.render(result, Screen.of_stdout())
    if os.environ.get("GITHUB_ACTIONS") == "true":
        text = github.inert(text)
        if not result.evidence.shard:  # `merge` speaks for its shards
            text = github.annotations(result, settings.root) + text
            github.append_step_summary(result)
    sys.stdout.write(text)
    sys.stdout.flush()
