"""Annotations and the step summary of GitHub Actions."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from caughtby.judge.result import Entry, Result
from caughtby.model.errors import UsageError
from caughtby.reports import markdown
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.survivors import by_function
from caughtby.reports.words import printable

_MOST_ANNOTATIONS = 10  # of each level: GitHub shows no more for a step
_MOST_NOTES = 50
_MOST_SUMMARY_BYTES = 500_000  # GitHub drops a step's summary above 1 MiB


def inert(text: str) -> str:
    """The text with workflow commands switched off, as source and test ids could spell one."""
    token = secrets.token_hex(16)
    return f"::stop-commands::{token}\n{text}::{token}::\n"


def annotations(result: Result, root: Path) -> str:
    """GitHub wants paths from the top of the checkout, which may lie above the project's root."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    prefix = root.relative_to(workspace) if root.is_relative_to(workspace) else Path()
    found = list(_annotations(result, prefix))
    levels = ([line for line in found if line.startswith(level)] for level in ("::error", "::warning"))
    return "".join(line for lines in levels for line in lines[:_MOST_ANNOTATIONS])


def step_summary(result: Result) -> str:
    kept, room = [], _MOST_SUMMARY_BYTES
    for block in markdown.blocks(result):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append("The rest is too long for a summary: see the log, or --html.")
            break
        kept.append(block)
    else:
        kept += [f"Note: {markdown.escape(note)}" for note in result.notes[:_MOST_NOTES]]
    return "\n\n".join(kept) + "\n\n"


def append_step_summary(result: Result) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(step_summary(result))
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}. Check GITHUB_STEP_SUMMARY.") from None


def _annotations(result: Result, prefix: Path) -> Iterator[str]:
    differ, problems = Differ(), result.problems_by_mutant()

    def about(entry: Entry, text: str = "") -> str:
        found, hunks = problems.get(entry.mutant.id, []), differ.hunks(entry.mutant)
        path, line = place(entry.mutant, hunks)
        told = [*map(str, found)] or [f"{entry.mutant.id}: no test fails on this change."]
        return _command(
            "error" if found else "warning",
            text or "\n".join([*told, *diff_lines(hunks)]),
            file=(prefix / path).as_posix(),
            line=str(line),
            title=f"caughtby: {found[0].kind if found else entry.outcome.verdict}",
        )

    for problem in problems.get("", []):
        yield _command("error", str(problem), title=f"caughtby: {problem.kind}")
    for entry in result.entries:
        if entry.mutant.id in problems and not (entry.outcome.verdict.survived and result.command == "score"):
            yield about(entry)
    for function in by_function(result, differ) if result.command == "score" else ():
        if function.unreached:
            yield about(function.unreached[0], f"In {function.name}, {function.about_unreached}.")
        yield from map(about, function.singly)


def _command(level: str, message: str, **properties: str) -> str:
    def escape(text: str, special: str) -> str:
        return printable(text).translate({ord(sign): f"%{ord(sign):02X}" for sign in f"%\n{special}"})

    listed = ",".join(f"{key}={escape(value, ':,')}" for key, value in properties.items())
    return f"::{level} {listed}::{escape(message, '')}\n"
