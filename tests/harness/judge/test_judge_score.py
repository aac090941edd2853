from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caughtby.judge.gate import next_baseline
from caughtby.judge.tally import Tally, some
from caughtby.judge.trust import sentence
from caughtby.model.errors import Exit, UsageError
from caughtby.model.outcome import Outcome, Verdict
from caughtby.project.files import MAX_FILE_BYTES
from caughtby.reports.baseline import read_baseline, write_baseline
from tests.harness.results import MISSED, UNREACHED, automatic, caught, scored

CAUGHT, UNDECIDED = caught("test_add"), Outcome(Verdict.UNDECIDED)


def rows(*outcomes):
    return [(automatic(f"m{number}"), outcome) for number, outcome in enumerate(outcomes)]


def tally_of(detected, survived):
    return Tally([Verdict.CAUGHT] * detected + [Verdict.MISSED] * survived)


def test_a_long_list_of_names_is_cut_after_five():
    assert (some("abcde"), some("abcdef")) == ("a, b, c, d, e", "a, b, c, d, e and 1 more")


@pytest.mark.parametrize("text", ["Done.", "Why?", "No!", "two\nlines"])
def test_a_sentence_gets_no_second_stop(text):
    assert sentence(f"{text} ") == text


def test_the_score_is_strykers():
    counts = Tally(Verdict)
    assert (counts.detected, counts.scored, counts.percent) == (2, 4, "50.0%")


def test_one_survivor_among_thousands_is_not_100():
    assert tally_of(2499, 1).percent == "99.9%"
    assert tally_of(2499, 1).below(100)


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_the_score_shown_passes_as_a_threshold_and_the_next_tenth_does_not(detected, survived):
    counts = tally_of(detected, survived)
    shown = Fraction(counts.percent.removesuffix("%"))
    assert not counts.below(float(shown))
    assert counts.below(float(shown + Fraction(1, 10)))


@pytest.mark.parametrize(("threshold", "code"), [(0, Exit.OK), (75, Exit.OK), (75.01, Exit.GATE_FAILED)])
def test_fail_under(threshold, code):
    assert scored(*rows(CAUGHT, CAUGHT, CAUGHT, UNREACHED), fail_under=threshold).exit_code == code


def test_an_undecided_mutant_fails_even_a_perfect_score():
    assert scored(*rows(CAUGHT, UNDECIDED)).exit_code == Exit.GATE_FAILED


def test_nothing_to_score_passes_only_for_a_change():
    ignored = rows(Outcome(Verdict.IGNORED))
    assert scored(*ignored).exit_code == Exit.CANNOT_JUDGE
    assert scored(*ignored).summary == "FAILED: score n/a (0 of 0 caught, 1 ignored)."
    assert [*map(str, scored(*ignored).problems)] == [
        "No mutant counts towards a score. Check --source, and what is ignored or accepted."
    ]
    assert scored(*ignored, since="main", fail_under=100).exit_code == Exit.OK
    assert scored(since="main").summary == "OK: nothing to mutate in the lines changed since main."


def test_acceptance_ignores_survivors_only_and_reports_outdated_entries():
    accepted = {"m0": "same result", "m1": "was equivalent", "gone": "old"}
    result = scored(
        *rows(MISSED, CAUGHT), accepted=accepted, accepted_file="a.toml", stale=("gone",), fail_under=100
    )
    assert [(entry.outcome.verdict, entry.outcome.detail) for entry in result.entries] == [
        (Verdict.IGNORED, "same result"),
        (Verdict.CAUGHT, ""),
    ]
    assert result.notes == (
        "Stale entry in a.toml: gone names no mutant. Remove it.",
        "Accepted in a.toml but now caught: m1. Remove the entry.",
    )
    assert result.exit_code == Exit.OK


def test_acceptance_does_not_hide_an_undecided_mutant():
    assert scored(*rows(UNDECIDED, CAUGHT), accepted={"m0": "why"}).exit_code == Exit.GATE_FAILED


def test_a_baseline_fails_new_survivors_only_and_leaves_the_score_alone():
    result = scored(*rows(MISSED, UNREACHED, CAUGHT, CAUGHT), baseline=("m0", "m2"), baseline_file="b.toml")
    assert [(problem.kind, problem.mutant) for problem in result.problems] == [("new survivor", "m1")]
    assert result.summary == "FAILED: score 50.0% (2 of 4 caught, 1 missed, 1 unreached); 1 new survivor."
    assert result.notes[0].startswith("b.toml: 1 known survivor now caught.")


def test_the_next_baseline_keeps_what_the_run_says_nothing_about():
    old = ("elsewhere", "gone", "m1", "m2")
    result = scored(
        *rows(MISSED, CAUGHT, UNDECIDED, UNDECIDED), baseline=old, baseline_file="b", stale=("gone",)
    )
    assert next_baseline(result) == ("elsewhere", "m0", "m2")


@given(st.sets(st.text(min_size=1).filter(lambda text: text == text.strip())))
def test_a_baseline_reads_back_with_one_id_a_line(tmp_path_factory, ids):
    file = tmp_path_factory.getbasetemp() / "baseline.toml"
    write_baseline(file, ids)
    assert read_baseline(file) == tuple(sorted(ids))
    assert file.read_bytes().count(b"\n") == len(ids) + 4


def test_a_baseline_of_version_1(tmp_path):
    write_baseline(tmp_path / "b", ["b", 'a"'])
    assert (tmp_path / "b").read_text() == (
        "# Known survivors. `caughtby score --update-baseline` rewrites this file.\n"
        'version = 1\nsurvivors = [\n    "a\\"",\n    "b",\n]\n'
    )
    assert read_baseline(tmp_path / "b") == ('a"', "b")


def test_a_baseline_may_be_empty_and_larger_than_a_source_file(tmp_path):
    (tmp_path / "b").write_text("version = 1\n" + "#" * MAX_FILE_BYTES)
    assert read_baseline(tmp_path / "b") == ()


def test_a_run_with_no_score_is_a_problem_of_no_mutant():
    assert list(scored((automatic("m"), Outcome(Verdict.IGNORED))).problems_by_mutant()) == [""]


def test_a_baseline_as_an_editor_saves_it(tmp_path):
    (tmp_path / "b").write_bytes(
        b'\xef\xbb\xbfVersion = 1\r\n\r\nSurvivors = [\r\n " b ",\r\n"a", "a", ""]\r\n'
    )
    assert read_baseline(tmp_path / "b") == ("a", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nsurvivors = []", "version '2'"),
        ('survivors = [\n<<<<<<< HEAD\n"a",\n]', "line 2"),
        ("[project]\nname = 'x'", "not a baseline"),
        ("survivors = [1]", "not a baseline"),
        ("survivor = ['a']", "unknown field"),
    ],
)
def test_other_files_are_refused_as_baselines(tmp_path, text, message):
    (tmp_path / "b").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_baseline(tmp_path / "b")
