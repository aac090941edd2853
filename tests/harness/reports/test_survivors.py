"""Survivors are grouped by function, and stay readable however many there are."""

import re

from caughtby.cli.progress import ProgressLine
from caughtby.model.mutant import Edit, SourceFile
from caughtby.reports import github, markdown, terminal
from caughtby.reports.screen import Screen
from tests.harness.results import MISSED, UNREACHED, automatic, caught, scored

FILE = SourceFile("a.py", "x = 1\n" * 1000)


def row(function, line, outcome):
    return automatic(f"a.py:{function}:{line}", Edit(FILE, 6 * line - 2, 6 * line - 1, "2")), outcome


def test_the_worst_function_comes_first_and_unreached_lines_are_named_once(tmp_path):
    rows = [
        row("f", 1, MISSED),
        row("f", 2, caught("test_add")),
        *(row("A.g", n, UNREACHED) for n in (4, 5, 6, 9)),
    ]
    result = scored(*rows)
    assert terminal.render(result, Screen()).splitlines()[:7] == [
        "a.py:A.g: 4 of 4 mutants survived",
        "  a.py:4: no test runs lines 4-6, 9 (4 mutants)",
        "",
        "a.py:f: 1 of 2 mutants survived",
        "  a.py:1: missed  a.py:f:1",
        "    - x = 1",
        "    + x = 2",
    ]
    assert markdown.render(result).count("```diff") == 1
    assert re.findall(r"line=(\d+).*::(In A.g|a.py)", github.annotations(result, tmp_path)) == [
        ("4", "In A.g"),
        ("1", "a.py"),
    ]


def test_a_thousand_survivors_take_a_few_screens_and_all_are_counted():
    text = terminal.render(scored(*(row(f"f{n % 100}", n, MISSED) for n in range(1, 1001))), Screen())
    assert len(text.splitlines()) < 250
    assert text.count("10 of 10 mutants survived") == 40
    assert "and 600 more in 60 functions" in text


def test_one_function_is_always_shown_whole():
    assert (
        terminal.render(scored(*(row("f", n, MISSED) for n in range(1, 81))), Screen()).count("+ x = 2") == 80
    )


def test_progress_estimates_the_time_left_from_its_stage(monkeypatch, capsys):
    clock = iter([0, 30, 50, 70])
    monkeypatch.setattr("time.monotonic", lambda: next(clock))
    progress = ProgressLine()
    for done in (0, 10, 50):
        progress("Running", done, 100)
    monkeypatch.undo()
    ends = [line.rpartition(", ")[2] for line in capsys.readouterr().err.splitlines()]
    assert ends == ["30 s", "about 3 min left", "about 40 s left"]
