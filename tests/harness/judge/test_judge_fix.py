"""What pins a hunk, and how the reports say so."""

import json

import pytest

from caughtby.judge.evidence import Rules
from caughtby.judge.fix import judge_fix
from caughtby.model.outcome import Outcome, Verdict
from caughtby.project.settings import Settings
from caughtby.reports import html, junit, markdown, stryker, terminal
from caughtby.reports.destinations import check_destinations
from caughtby.reports.screen import Screen
from tests.harness.results import MISSED, UNREACHED, automatic, case, caught, evidence, named, scored

WHOLE, ADD, HALF = "fix:whole:000000", "fix:calc.py:add:aaaaaa", "fix:calc.py:half:bbbbbb"
TITLES = {WHOLE: "the whole fix", ADD: "calc.py:2 in add", HALF: "calc.py:6 in half"}
PINNED = caught("test_add")


def judged(outcomes, accepted=()):
    rows = [(named(id, title=TITLES[id]), outcome) for id, outcome in outcomes.items()]
    rules = Rules(accepted=dict.fromkeys(accepted, "the same sum"), accepted_file="accepted.toml")
    return judge_fix(evidence("check", [case("test_add")], rows, fix="main", partial=True), rules, {"low"})


def crash(message):
    return caught("test_add", how="crash", message=message)


def unimportable(message):
    return Outcome(Verdict.BROKEN, detail=f"importing the mutated code fails: {message}")


@pytest.mark.parametrize("outcome", [MISSED, UNREACHED, unimportable("ValueError\nin <module> (calc.py)")])
def test_a_hunk_that_is_not_pinned_fails_the_gate_until_it_is_accepted(outcome):
    outcomes = {WHOLE: PINNED, ADD: PINNED, HALF: outcome}
    result = judged(outcomes)
    [problem] = result.problems
    assert (result.exit_code, result.summary) == (1, "FAILED: 1 of 2 hunks pinned; 1 problem.")
    assert problem.mutant == HALF and "caughtby accept --fix main bbbbbb --reason" in problem.remedy
    result = judged(outcomes, accepted=[HALF])
    assert (result.exit_code, result.summary) == (0, "OK: 1 of 2 hunks pinned, 1 accepted.")


@pytest.mark.parametrize(
    "message",
    [
        "NameError: name '{}' is not defined",
        "UnboundLocalError: cannot access local variable '{}' where it is not associated with a value",
        "ImportError: cannot import name '{}' from 'calc'",
        "ModuleNotFoundError: No module named 'pkg.{}'",
        "AttributeError: 'Till' object has no attribute '{}'",
        "TypeError: Till.{}() got an unexpected keyword argument 'by'",
        "TypeError: {}() takes 1 positional argument but 2 were given",
    ],
)
def test_an_error_pins_nothing_if_it_names_what_the_hunks_share(message):
    [entry] = (result := judged({ADD: crash(message.format("low"))})).entries
    assert (result.exit_code, entry.catches) == (1, {})
    assert message.format("low") in result.problems[0].message
    assert judged({ADD: crash(message.format("lenght"))}).exit_code == 0


def test_an_attribute_of_none_is_behaviour():
    assert judged({ADD: crash("AttributeError: 'NoneType' object has no attribute 'low'")}).exit_code == 0


def test_a_failed_import_pins_only_if_the_old_source_itself_raised():
    assert judged({ADD: unimportable("ValueError\nin <module> (calc.py)")}).exit_code == 0
    assert judged({ADD: unimportable("ImportError: no\nin <module> (tests/test_calc.py)")}).exit_code == 1


def test_the_whole_fix_must_be_pinned_too_unless_it_cannot_be():
    def unpinned(whole, each, accepted=()):
        return [
            problem.mutant for problem in judged({WHOLE: whole, ADD: each, HALF: each}, accepted).problems
        ]

    assert unpinned(MISSED, PINNED) == [WHOLE]
    assert unpinned(MISSED, PINNED, accepted=[WHOLE]) == []
    assert unpinned(MISSED, MISSED, accepted=[ADD]) == [WHOLE, HALF]
    assert unpinned(MISSED, MISSED, accepted=[ADD, HALF]) == []
    assert unpinned(crash("NameError: name 'low' is not defined"), PINNED) == []


def test_an_accepted_hunk_that_a_test_pins_is_pointed_out():
    assert judged({ADD: PINNED}, [ADD]).notes == (
        f"Accepted in accepted.toml but now pinned: {ADD}. Remove the entry.",
    )


def test_score_does_not_call_an_accepted_hunk_stale():
    ids = (ADD, "gone.py:f:123456")
    [note] = scored((automatic("a"), PINNED), accepted=dict.fromkeys(ids, "why"), stale=ids).notes
    assert ids[1] in note


def test_every_report_shows_which_test_pins_which_hunk(tmp_path):
    result = judged({WHOLE: PINNED, ADD: PINNED, HALF: MISSED})
    rows = [line.split() for line in terminal.render(result, Screen()).splitlines()]
    assert ["h1", "calc.py:2", "in", "add", "pinned", "by", "1", "test"] in rows
    assert ["all", "h1", "h2"] in rows and ["test_add", "a", "a", "."] in rows
    assert ["+", "return", "a", "-", "b"] in rows

    page = markdown.render(result)
    assert "| calc.py:2 in add | pinned by 1 test | `test_add` |\n| calc.py:6 in half | not pinned |" in page
    (tmp_path / "fix.md").write_text(page)
    check_destinations(Settings(root=tmp_path, markdown="fix.md"))  # so the next run may replace it

    report = json.loads(stryker.render(result))
    assert [mutant["status"] for mutant in report["files"]["calc.py"]["mutants"]] == ["Killed"] * 2 + [
        "Survived"
    ]
    assert report["caughtby"]["fix"] == "main"
    assert '"fix":"main"' in html.render(result)
    assert f"{HALF}: not pinned" in junit.render(result)
