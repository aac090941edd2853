"""One self-contained page. Its script draws the views from embedded data, and never parses that as markup."""

import base64
import hashlib
import json
import shlex
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from caughtby.judge.result import Entry, Problem, Result, tally
from caughtby.judge.suite import OTHER_KIND
from caughtby.model.mutant import Mutant, SourceFile
from caughtby.model.outcome import Failure, Verdict
from caughtby.reports.diffs import Differ, place
from caughtby.reports.words import (
    SCORE_COLUMNS,
    by_pitfall,
    insights_in_words,
    names_of_tests,
    score_row,
    short_labels,
    verdict_in_words,
)

_SCRIPTS = (
    *("parts.js", "address.js", "filter.js", "steps.js", "commands.js"),
    *("detail.js", "matrix.js", "diffs.js", "source.js", "files.js", "page.js"),
)
_COLOURS = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Function, "name"),
    (Name.Class, "name"),
    (Name.Decorator, "name"),
)
_MOST_MESSAGE = 2000
_MOST_CASES = 5  # failing cases shown for one test function
_MOST_PROBLEMS = 50


def render(result: Result) -> str:
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_asset("page.html"))
    problems = [problem for problem in result.problems if problem.kind != "new survivor"]
    entries = by_pitfall(result.entries)
    rows = {entry.mutant.id: row for row, entry in enumerate(entries)}
    return template.render(
        result=result,
        problems=problems[:_MOST_PROBLEMS],
        more_problems=max(len(problems) - _MOST_PROBLEMS, 0),
        rows=rows,
        insights=_insights(result, rows),
        columns=SCORE_COLUMNS,
        files=[score_row(path, counts) for path, counts in result.tallies_by_file().items()],
        total=score_row("Total", tally(result.entries)),
        # "<" is spelled out, so that no text can end the element that holds the data.
        data=json.dumps(_data(result, entries), separators=(",", ":")).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("caughtby.reports").joinpath("page", name).read_text(encoding="utf-8")


def _insights(result: Result, rows: dict[str, int]) -> list[tuple[str, list[list[dict[str, Any]]]]]:
    """Headings with their items. An item is a list of mutants and tests, each with what it links to."""
    labels, found = short_labels(result.entries), result.insights
    titles = {entry.mutant.id: entry.mutant.title for entry in result.entries}
    names = names_of_tests(result)
    columns = {test: column for column, test in enumerate(names)}

    def mutant(id: str) -> dict[str, Any]:
        text = f"{labels.get(id, id)} {titles[id]}" if titles[id] else id
        return {"text": text, "mutant": rows[id]}

    def test(id: str) -> dict[str, Any]:
        return {"text": names[id], "test": columns[id]}

    sections = (
        [[mutant(id), test(catcher)] for id, catcher in found.single_catchers.items()],
        [[mutant(id) for id in group] for group in found.alike],
        [[{"text": names[id]}] for id in found.idle_tests],
        [[test(id)] for id in found.smallest_set],
    )
    headings = (heading for heading, _ in insights_in_words(result))
    return list(zip(headings, filter(None, sections), strict=True))


def _data(result: Result, entries: list[Entry]) -> dict[str, Any]:
    names, kinds = names_of_tests(result), {test.id: test for test in result.tests}
    column = {test: index for index, test in enumerate(names)}
    differ, problems, labels = Differ(), result.problems_by_mutant(), short_labels(result.entries)
    sources = {edit.file.path: edit.file for entry in result.entries for edit in entry.mutant.edits}
    counts = tally(result.entries).counts
    return {
        "command": result.command,
        **({"fix": shlex.quote(result.fix)} if result.fix else {}),
        "seeds": result.seed_count,
        "verdicts": [
            {
                "name": verdict,
                "count": counts[verdict],
                "detected": verdict.detected,
                "survived": verdict.survived,
            }
            for verdict in Verdict
            if counts[verdict]
        ],
        "tests": [
            {
                "id": test,
                "name": name,
                "kind": kinds[test].kind if test in kinds else OTHER_KIND,
                "summary": kinds[test].cases[0].summary if test in kinds else "",
            }
            for test, name in names.items()
        ],
        "mutants": [
            {"label": labels.get(entry.mutant.id, "")}
            | _mutant(entry, differ, problems.get(entry.mutant.id, []))
            | _cells(entry, column)
            for entry in entries
        ],
        "sources": [{"path": path, "lines": _highlight(sources[path])} for path in sorted(sources)],
    }


def _mutant(entry: Entry, differ: Differ, problems: list[Problem]) -> dict[str, Any]:
    mutant, outcome = entry.mutant, entry.outcome
    hunks = differ.hunks(mutant, context=3 if mutant.named else 0)
    path, line = place(mutant, hunks)
    argument = _argument(mutant)
    described = {
        "id": mutant.id,
        "argument": argument if argument != mutant.id else "",
        "title": mutant.title,
        "pitfall": mutant.pitfall,
        "symptom": mutant.symptom,
        "verdict": outcome.verdict,
        "words": verdict_in_words(entry) + (", known" if entry.known else ""),
        "detail": outcome.detail,
        "reached": len(outcome.reached_by),
        "path": path,
        "line": line,
        "problems": [f"{problem.message} {problem.remedy}" for problem in problems],
        "failures": [] if entry.catches else _failures(outcome.failures),
    }
    return {key: value for key, value in described.items() if value} | {"hunks": hunks}


def _argument(mutant: Mutant) -> str:
    """The word that names the mutant in a POSIX shell."""
    # A leading "-" would pass for an option, and what follows "--" goes to pytest.
    return shlex.quote(f"./{mutant.id}" if mutant.id.startswith("-") else mutant.id)


def _failures(failures: Iterable[Failure]) -> list[tuple[str, str, str, int]]:
    """Each ends with the number of characters cut from its message."""
    return [(f.test, f.how, f.message[:_MOST_MESSAGE], len(f.message[_MOST_MESSAGE:])) for f in failures]


def _cells(entry: Entry, column: dict[str, int]) -> dict[str, Any]:
    cells: dict[int, dict[str, Any]] = {
        column[test]: {"claim": holds} for test, holds in entry.claims.items()
    }
    for test, catch in entry.catches.items():
        cells.setdefault(column[test], {}).update(
            how=catch.how,
            seeds=catch.seeds,
            failures=_failures(catch.failures[:_MOST_CASES]),
            more=max(len(catch.failures) - _MOST_CASES, 0),
        )
    return {"cells": cells}


def _highlight(file: SourceFile) -> list[list[list[str]]]:
    """For each line, its runs of text, each after the name of its colour."""
    lines: list[list[list[str]]] = [[]]
    colours: dict[object, str] = {}
    for _, token, text in PythonLexer().get_tokens_unprocessed(file.text.removesuffix("\n") + "\n"):
        if token not in colours:
            colours[token] = next((name for family, name in _COLOURS if token[: len(family)] == family), "")
        colour = colours[token] if file.path.endswith(".py") else ""
        for index, piece in enumerate(text.split("\n")):
            if index:
                lines.append([])
            if lines[-1] and lines[-1][-1][0] == colour:
                lines[-1][-1][1] += piece
            elif piece:
                lines[-1].append([colour, piece])
    return lines[:-1]
