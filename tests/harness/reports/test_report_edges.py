"""Small cases that the approved reports do not hold."""

import json
import re
from xml.etree import ElementTree

import pytest

from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Rules
from caughtby.model.mutant import SourceFile
from caughtby.model.outcome import Case, Failure, Outcome, Verdict
from caughtby.reports import github, html, junit, markdown, stryker, terminal
from caughtby.reports.diffs import Differ, Hunk, diff_lines
from caughtby.reports.matrix import Matrix
from caughtby.reports.screen import Screen
from caughtby.reports.words import printable, short_labels, verdict_in_words
from tests.harness.results import (
    MISSED,
    automatic,
    case,
    caught,
    checked,
    edit,
    evidence,
    named,
    node,
    scored,
)


def survivor(old, new, text, path="a.py"):
    return scored((automatic("m", edit(old, new, SourceFile(path, text))), MISSED))


def page_data(result):
    return json.loads(re.search('json">(.*)</script>', html.render(result))[1])


def test_control_characters_are_spelt_out():
    assert printable("a\x1b\u2028\t\n") == "a\\x1b\\u2028\t\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "context", "lines"),
    [
        ("a\nb\nc\nd\ne", "c", "x", 1, ["  b", "- c", "+ x", "  d"]),
        ("a\nb", "b", "x", 0, ["- b", "+ x"]),
        ("a\nb\n", "a\nb", "x\ny", 0, ["- a", "- b", "+ x", "+ y"]),
        ("a\n", "a", "a\nb", 0, ["+ b"]),
        ("", "", "a\n", 0, ["+ a"]),
        ("  if a:\n    b\n", "a:\n    b", "x:\n    y", 0, ["- if a:", "-   b", "+ if x:", "+   y"]),
        ("a\n\nb\n", "a", "x", 1, ["- a", "+ x", " "]),
        ("a\nb\n", "a\n", "a\n\n", 0, ["+"]),
    ],
)
def test_the_lines_of_a_diff(text, old, new, context, lines):
    mutant = automatic("m", edit(old, new, SourceFile("a.py", text)))
    assert diff_lines(Differ().hunks(mutant, context)) == lines


def test_a_line_of_one_character_counts_for_the_indent():
    assert diff_lines([Hunk("a.py", 1, ["-)", "+  x"])]) == ["- )", "+   x"]


@pytest.mark.parametrize(("added", "end"), [(10, "  + x\n\n"), (12, "  + x\n    ... 2 more lines\n\n")])
def test_a_long_diff_is_cut(added, end):
    text = terminal.render(survivor("a", "x" + "\nx" * added, "a\n"), Screen())
    assert text.partition("File")[0].endswith(end)


def test_two_chapters_get_a_line_each_whatever_their_folders_and_one_gets_its_matrix():
    def printed(*chapters):
        rows = [(named(f"{name}/deep/s{number}"), MISSED) for number, name in enumerate(chapters)]
        return terminal.render(judge_check(evidence("check", [], rows, chapters=chapters), Rules()), Screen())

    assert printed("a", "b").startswith("a  FAILED  0 of 1 caught, 1 missed, 1 problem\nb  FAILED")
    assert printed("a").startswith("s0  a/deep/s0  missed\n")


def test_labels_may_have_capitals():
    assert short_labels(checked([], (named("S01-up"), MISSED)).entries) == {"S01-up": "S01"}


def test_one_assertion_among_crashes_is_not_a_catch_by_crash():
    failures = (Failure(node("test_a"), "crash"), Failure(node("test_b"), "assertion"))
    [entry] = checked([], (named("m"), Outcome(Verdict.CAUGHT, failures))).entries
    assert verdict_in_words(entry) == "caught by 2 tests"


def test_a_title_that_repeats_the_id_is_said_once():
    result = checked([], *((named(id, title=id), MISSED) for id in ("same-a", "same-b")))
    assert next(Matrix(result, Screen()).mutants()) == "1  same-a  missed"


@pytest.mark.parametrize(("width", "heading"), [(17, [" s1 s2 s3"]), (16, [" s s s", " 1 2 3"])])
def test_labels_stand_upright_as_soon_as_they_do_not_fit_across(width, heading):
    result = checked([case("test_a")], *((named(f"s{n}"), caught("test_a")) for n in (1, 2, 3)))
    assert [line[8:] for line in Matrix(result, Screen(width)).grid()][: len(heading)] == heading


def test_a_failure_outside_any_test_brings_no_heading_of_kinds():
    result = checked([], (named("s1"), Outcome(Verdict.CAUGHT, (Failure("", "crash"),))))
    assert list(Matrix(result, Screen()).grid())[1] == "  (outside any test)  c"


def test_catch_rates_group_mutants_and_wrap():
    both = caught("test_law")
    result = checked([case("test_law", "property")], *((named(f"s{n}"), both, both) for n in (1, 2, 3)))
    assert list(Matrix(result, Screen(21)).catch_rates()) == ["  test_law: 2/2 s1 s2", "      s3"]


def test_markdown_text_is_not_a_link_and_code_does_not_end_its_cell_or_fence():
    assert markdown.escape("www.example.org") == "www\\.example.org"
    text = markdown.render(survivor("1", "```", "1\n", "a|b.py"))
    assert "| a\\|b.py |" in text
    assert text.endswith("\n````diff\n- 1\n+ ```\n````\n")


def test_annotations_of_a_project_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path / "elsewhere"))
    line = github.annotations(survivor("a", "X", "a\n", "X.py"), tmp_path)
    assert line.startswith("::warning file=X.py,") and line.endswith("%0A+ X\n")


def test_junit_fails_a_survivor_and_gives_each_catcher_a_line():
    result = scored((automatic("m"), MISSED), fail_under=50)
    [suite] = ElementTree.fromstring(junit.render(result))
    assert (suite[0][0].tag, suite[0][0].get("message")) == ("failure", "missed")
    [suite] = ElementTree.fromstring(junit.render(checked([], (named("m"), caught("test_a", "test_b")))))
    assert suite[0][0].text.count("\ntests/test_calc.py::test_") == 2


def test_json_gives_rates_from_two_seeds_and_cuts_a_long_reason():
    long = caught("test_a", message="x" * 3000)
    [mutant] = json.loads(stryker.render(checked([], (named("m"), long, long))))["files"]["calc.py"][
        "mutants"
    ]
    assert (mutant["caughtby"]["catchRates"], len(mutant["statusReason"])) == ({node("test_a"): [2, 2]}, 2000)


def test_json_lists_a_method_under_its_path_from_the_project():
    test = Case("test_a.py::TestA::test_a", path="tests/test_a.py")
    files = json.loads(stryker.render(checked([test], (named("m"), MISSED))))["testFiles"]
    assert files == {"tests/test_a.py": {"tests": [{"id": test.id, "name": "TestA::test_a"}]}}


def test_the_page_gives_text_back_as_it_was_and_colours_only_python():
    assert '"a<b"' in json.dumps(page_data(survivor("1", "2", "1\n", "a<b")))
    assert '[["", "def f(): 1"]]' in json.dumps(page_data(survivor("1", "2", "def f(): 1\n", "a.txt")))
    assert re.search(r"(?s)<style>.*\{.*\}\s*</style>", html.render(scored(since="main")))
