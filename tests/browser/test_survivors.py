"""Stepping through survivors, how they are drawn, and their commands."""

import shlex

import pytest
from selenium.webdriver import Keys

from tests.browser.driving import find, is_on_top, open_title, press, texts, wait_for_count, wait_until
from tests.browser.samples import SHOP, shop
from tests.harness.results import MISSED, automatic, case, caught, checked, every_verdict, named, scored


def test_the_dialog_steps_through_survivors_and_stops_at_the_ends(open_report):
    page = open_report(shop(), "#verdicts=caught,missed")
    find(page, "#start").click()
    press(page, "p")
    assert open_title(page) == "calc.py:half:bbbbbb"
    find(page, "#detail .next").click()
    assert texts(page, "#detail-steps span") == ["survivor 2 of 4"]
    press(page, "n", "n", "n")
    assert open_title(page) == f"{SHOP.path}:total:eeeeee"
    assert texts(page, "#detail [aria-disabled=true]") == ["Next"]


def test_next_leads_from_a_caught_mutant_to_the_survivor_after_it(open_report):
    page = open_report(shop(), "#mutant=calc.py:add:aaaaaa")
    assert not any("accept" in command for command in texts(page, ".commands code"))
    press(page, "n")
    assert open_title(page) == "calc.py:half:bbbbbb"


def test_the_source_steps_into_the_next_file_and_keeps_its_place(open_report):
    page = open_report(shop(), "#view=source")
    press(page, "n", "n")
    page.refresh()
    assert texts(page, "#source-steps span, [aria-current] .caption") == [
        "survivor 3 of 17",
        "Deletes line 303",
    ]
    assert is_on_top(page, find(page, "[aria-current]"))


def test_the_source_opens_at_a_survivor_and_shows_all_that_each_removes(open_report):
    page = open_report(shop(), f"#view=source&verdicts=missed&file={SHOP.path}")
    assert is_on_top(page, find(page, ".change"))
    assert texts(page, ".change .removed mark") == ["not "]
    assert texts(page, ".change .caption") == ["Deletes line 303", "Replaces lines 304–306"]  # noqa: RUF001
    assert texts(page, ".flagged .gutter") == ["302", "303", "304", "305", "306"]
    assert texts(page, ".line:has(+ .change) .gutter") == ["302", "303", "306"]


def test_the_source_says_what_the_filter_hides(open_report):
    page = open_report(shop(), "#view=source&q=unused")
    assert find(page, "#filtered span").text == "The filter hides 1 survivor in this file."
    find(page, "#filtered button").click()
    assert len(texts(page, ".change")) == 1
    assert not find(page, "#filtered").is_displayed()


def test_a_function_that_no_test_calls_is_shown_once(open_report):
    page = open_report(shop())
    assert len(texts(page, "article")) == 5
    assert texts(page, ".unreached > p") == [f"✗ 13 unreached {SHOP.path}:unused"]
    assert texts(page, ".unreached figcaption") == [f"{SHOP.path}, lines 308–320"]  # noqa: RUF001
    find(page, "summary").click()
    wait_until(page, lambda: len(texts(page, "details article")) == 13)
    press(page, "/", "unused:00001")
    wait_for_count(page, "4 of 18 shown")
    assert texts(page, ".unreached > p .badge") == ["✗ 4 unreached"]


@pytest.mark.parametrize(
    ("id", "word"),
    [("a.py:f:abcdef",) * 2, ("it's $HOME;  `x`.py:f:abcdef",) * 2, ("-a.py:f:abcdef", "./-a.py:f:abcdef")],
)
def test_the_commands_hold_the_id_as_one_word(open_report, id, word):
    page = open_report(scored((automatic(id), MISSED)))
    press(page, "n")
    bare, *commands = texts(page, ".commands code")
    assert bare == id
    assert commands[1] == f"caughtby score {shlex.quote(word)}"
    assert [shlex.split(command) for command in commands] == [
        ["caughtby", "show", word, "|", "git", "apply"],
        ["caughtby", "score", word],
        ["caughtby", "explain", word],
        ["caughtby", "accept", word, "--reason", ""],
    ]


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_a_copied_command_can_be_pasted(open_report, has_clipboard):
    id = f"{has_clipboard}.py:f:abcdef"
    page = open_report(scored((automatic(id), MISSED)), f"#mutant={id}")
    if not has_clipboard:
        page.execute_script("delete Navigator.prototype.clipboard")
    find(page, ".commands li:nth-child(3) .copy").click()
    wait_until(page, lambda: "Copied" in texts(page, ".copy"))
    find(page, "#close").click()
    find(page, "#search").send_keys(Keys.CONTROL, "v")
    assert find(page, "#search").get_property("value") == f"caughtby score {id}"


def test_a_failing_score_says_why(open_report):
    page = open_report(shop())
    assert find(page, "#summary.bad").text.startswith("✗ FAILED: score 5.5%")
    assert "90%" in find(page, "#problems").text


def test_a_false_claim_opens_from_the_problems_and_a_broken_patch_offers_refresh(open_report):
    page = open_report(every_verdict())
    find(page, "#problems .link").click()
    assert open_title(page) == "Raises"
    assert texts(page, "#detail .problem")[0].startswith("false claim: test_add")
    press(page, "n", "n", "n")
    assert texts(page, ".commands code") == [
        "s06-broken",
        "caughtby check s06-broken",
        "caughtby refresh s06-broken",
    ]


def test_a_claim_that_holds_on_some_seeds_is_run_again_on_all(open_report):
    both, one = caught("test_a", "test_b"), caught("test_a")
    page = open_report(checked([case("test_a"), case("test_b")], (named("m", "test_b"), both, one, both)))
    find(page, "#grid .false-claim").click()
    assert texts(page, "#detail h3") == ["test_b catches it by assertion on 2 of 3 seeds; a false claim"]
    assert texts(page, ".commands code")[1:] == [
        "caughtby show m | git apply",
        "caughtby check m --seeds 3",
        "caughtby explain m",
    ]
