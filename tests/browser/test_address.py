from selenium.webdriver import Keys

from tests.browser.driving import find, open_title, press, texts, wait_for_count, wait_until
from tests.browser.samples import SHOP, shop
from tests.harness.results import HOSTILE, MISSED, automatic, every_verdict, hostile_check, scored


def test_reload_keeps_the_view_the_filter_and_the_open_mutant(open_report):
    page = open_report(every_verdict())
    find(page, "[data-view=diffs]").click()
    find(page, "#verdicts [value='missed']").click()
    press(page, "/", "test_law")
    wait_for_count(page, "2 of 8 shown")
    find(page, "#diffs .link").click()
    page.refresh()
    assert open_title(page) == "Raises"
    assert texts(page, "nav [aria-pressed=true], #count") == ["Diffs", "2 of 8 shown"]
    assert find(page, "#search").get_property("value") == "test_law"
    assert not find(page, "#verdicts [value='missed']").is_selected()
    press(page, Keys.ESCAPE)
    wait_until(page, lambda: "mutant=" not in page.current_url)
    assert open_title(page) is None


def test_reload_keeps_the_open_cell(open_report):
    page = open_report(every_verdict())
    find(page, "#grid .false-claim").click()
    page.refresh()
    assert texts(page, "#detail[open] h3") == ["test_add does not catch it; a false claim"]


def test_back_closes_the_mutant_and_then_undoes_the_view(open_report):
    page = open_report(shop())
    find(page, "[data-view=source]").click()
    find(page, "#code .change").click()
    press(page, "n", "n")
    page.back()
    wait_until(page, lambda: open_title(page) is None)
    assert find(page, "#source").is_displayed()
    page.back()
    wait_until(page, find(page, "#diffs").is_displayed)
    page.forward()
    page.forward()
    wait_until(page, lambda: open_title(page) == f"{SHOP.path}:total:dddddd")


def test_after_back_from_another_page_the_controls_and_the_list_agree(open_report, tmp_path):
    page = open_report(every_verdict())
    press(page, "/", "test_law")
    wait_for_count(page, "2 of 8 shown")
    find(page, "#verdicts [value='caught']").click()
    find(page, "#idle").click()
    (tmp_path / "other.html").write_text("<!doctype html><title>Other</title>")
    page.get((tmp_path / "other.html").as_uri())
    page.back()
    assert texts(page, "#grid tbody .mutant") == ["s03-hang"]
    assert "test_idle" in texts(page, "#grid .test")
    assert find(page, "#search").get_property("value") == "test_law"
    assert not find(page, "#verdicts [value='caught']").is_selected()
    assert find(page, "#idle").is_selected()


def test_users_text_comes_back_from_the_address_as_text(open_report):
    page = open_report(hostile_check())
    find(page, "#grid .claimed").click()
    assert not set("<> `") & set(page.current_url)
    page.refresh()
    assert texts(page, "#detail[open] .commands code")[0] == f"one {HOSTILE}"
    assert texts(page, "img") == []


def test_an_id_with_the_signs_of_an_address_survives_reload(open_report):
    id = "a&view=files#%41+😀.py:f:abcdef"
    page = open_report(scored((automatic(id), MISSED)))
    press(page, "n")
    page.refresh()
    assert open_title(page) == id


def test_an_address_from_another_report_falls_back_and_says_so(open_report):
    page = open_report(shop(), "#view=constructor&file=gone.py&sort=%&mutant=%3Cimg%20src=x%3E")
    assert find(page, "#diffs").is_displayed()
    assert find(page, "#unknown").text == "This report has no mutant <img src=x>."
    assert open_title(page) is None
