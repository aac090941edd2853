"""Annotations and the step summary of GitHub Actions."""

import os
import secrets
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from caughtby.judge.result import Result
from caughtby.model.errors import UsageError
from caughtby.reports import markdown
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.words import printable

_MOST_ANNOTATIONS = 50  # GitHub shows only the first few; the rest would repeat the report in the log
_MOST_SUMMARY_BYTES = 500_000  # GitHub drops a step's summary above 1 MiB


def inert(text: str) -> str:
    """The text with workflow commands switched off, as source and test ids could spell one."""
    token = secrets.token_hex(16)
    return f"::stop-commands::{token}\n{text}::{token}::\n"


def annotations(result: Result, root: Path) -> str:
    """GitHub wants paths from the top of the checkout, which may lie above the project's root."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    prefix = root.relative_to(workspace) if root.is_relative_to(workspace) else Path()
    return "".join(islice(_annotations(result, prefix), _MOST_ANNOTATIONS))


def step_summary(result: Result) -> str:
    kept, room = [], _MOST_SUMMARY_BYTES
    for block in markdown.blocks(result):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append("The rest is too long for a summary: see the log, or --html.")
            break
        kept.append(block)
    else:
        kept += [f"Note: {markdown.escape(note)}" for note in result.notes[:_MOST_ANNOTATIONS]]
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
    for problem in problems.get("", []):
        yield _command("error", str(problem), title=f"caughtby: {problem.kind}")
    failed = [entry for entry in result.entries if entry.mutant.id in problems]
    tolerated = [entry for entry in result.survivors if not entry.known and entry.mutant.id not in problems]
    for entry in (*failed, *tolerated):
        found, hunks = problems.get(entry.mutant.id, []), differ.hunks(entry.mutant)
        path, line = place(entry.mutant, hunks)
        told = [*map(str, found)] or [f"{entry.mutant.id}: no test fails on this change."]
        yield _command(
            "error" if found else "warning",
            "\n".join([*told, *diff_lines(hunks)]),
            file=(prefix / path).as_posix(),
            line=str(line),
            title=f"caughtby: {found[0].kind if found else entry.outcome.verdict}",
        )


def _command(level: str, message: str, **properties: str) -> str:
    def escape(text: str, special: str) -> str:
        return printable(text).translate({ord(sign): f"%{ord(sign):02X}" for sign in f"%\n{special}"})

    listed = ",".join(f"{key}={escape(value, ':,')}" for key, value in properties.items())
    return f"::{level} {listed}::{escape(message, '')}\n"
