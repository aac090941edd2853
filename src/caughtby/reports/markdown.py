"""Markdown. It holds no timings or machine paths, so a committed copy changes only when the results do."""

import re
from collections.abc import Iterable, Iterator, Sequence

from caughtby.judge.result import Entry, Result, tally
from caughtby.model.outcome import Verdict
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.survivors import by_function
from caughtby.reports.words import (
    SCORE_COLUMNS,
    by_pitfall,
    names_of_tests,
    printable,
    score_row,
    short_labels,
    verdict_in_words,
)

# An underscore between letters or digits is no emphasis, so names stay readable in the raw file.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")


def render(result: Result) -> str:
    return "\n\n".join(blocks(result)) + "\n"


def blocks(result: Result) -> Iterator[str]:
    """The most important first, so that a reader with a size limit can stop early."""
    heading, body = ("Pitfalls", _pitfalls) if result.command == "check" else ("Mutation score", _score)
    if result.fix:
        heading, body = "Regression tests", _hunks
    yield f"# {heading}"
    yield escape(result.summary)
    if problems := [problem for problem in result.problems if problem.kind != "new survivor"]:
        yield "\n".join(f"- **{escape(problem.headline)}** {escape(problem.remedy)}" for problem in problems)
    if result.entries:
        yield from body(result)


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"\\{match[0]}", " ".join(printable(text).split()))


def _code(text: str) -> str:
    """A code span in a table's cell, where a bar ends the cell even between backticks."""
    text = " ".join(printable(text).split())
    return escape(text) if re.search(r"[`|\\]", text) else f"`{text}`"


def _table(heading: Sequence[str], rules: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rules, *rows))


def _pitfalls(result: Result) -> Iterator[str]:
    labels, names = short_labels(result.entries), names_of_tests(result)
    order = {test: index for index, test in enumerate(names)}

    def catcher(entry: Entry, test: str) -> str:
        catch = entry.catches[test]
        text = f"**{_code(names[test])}**" if entry.claims.get(test) else _code(names[test])
        return (
            text if catch.seeds == result.seed_count else f"{text} ({catch.seeds}/{result.seed_count} seeds)"
        )

    def row(entry: Entry) -> tuple[str, str, str]:
        mutant = entry.mutant
        name = _code(labels.get(mutant.id, mutant.id) if mutant.title else mutant.id)
        number = f"{escape(mutant.pitfall)}. " if mutant.pitfall else ""
        tests = sorted(entry.catches, key=lambda test: (not entry.claims.get(test), order[test]))
        return (
            f"{number}{escape(mutant.title)} ({name})" if mutant.title else number + name,
            escape(mutant.symptom),
            ", ".join(catcher(entry, test) for test in tests) or f"nothing: {entry.outcome.verdict}",
        )

    yield _table(("Pitfall", "Symptom", "Caught by"), ["---"] * 3, map(row, by_pitfall(result.entries)))
    yield "Measured by `caughtby check --markdown FILE`. The tests in bold are those that the mutant claims."


def _hunks(result: Result) -> Iterator[str]:
    names, differ = names_of_tests(result), Differ()

    def row(entry: Entry) -> tuple[str, str, str]:
        tests = ", ".join(_code(name) for test, name in names.items() if test in entry.catches)
        about = escape(entry.outcome.detail) if entry.outcome.verdict is Verdict.IGNORED else tests
        return escape(entry.mutant.title), verdict_in_words(entry), about

    yield _table(("Undone", "Verdict", "Tests, or reason"), ["---"] * 3, map(row, result.entries))
    if hunks := result.surviving_hunks:
        yield "## Undone, and no test fails"
        yield from (_survivor(entry, differ) for entry in hunks)


def _score(result: Result) -> Iterator[str]:
    rows = [score_row(_code(path), counts) for path, counts in result.tallies_by_file().items()]
    rules = ["---"] + ["--:"] * (len(SCORE_COLUMNS) - 1)
    yield _table(SCORE_COLUMNS, rules, [*rows, score_row("**Total**", tally(result.entries))])
    differ = Differ()
    if functions := by_function(result, differ):
        yield "## New survivors" if result.rules.baseline_file else "## Survivors"
    for function in functions:
        yield f"### {_code(function.title)}: {function.tally}"
        if function.unreached:
            yield f"{function.about_unreached.capitalize()}."
        yield from (_survivor(entry, differ) for entry in function.singly)


def _survivor(entry: Entry, differ: Differ) -> str:
    hunks = differ.hunks(entry.mutant)
    path, line = place(entry.mutant, hunks)
    diff = printable("\n".join(diff_lines(hunks)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
    heading = f"{entry.outcome.verdict.capitalize()} at {_code(f'{path}:{line}')}: {_code(entry.mutant.id)}"
    return f"{heading}\n\n{fence}diff\n{diff}\n{fence}"
