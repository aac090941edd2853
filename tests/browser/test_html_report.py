import pytest
from selenium.webdriver import Keys

from tests.browser.driving import find, press, texts, wait_for_count
from tests.harness.results import (
    case,
    caught,
    checked,
    every_verdict,
    hostile_check,
    large_score,
    named,
    scored,
)


def test_the_matrix_groups_mutants_by_pitfall_and_tests_by_kind(open_report):
    page = open_report(every_verdict())
    assert texts(page, "#grid .kind") == ["unit", "property"]
    assert texts(page, "#grid .test") == ["test_add", "test_law"]
    assert texts(page, "#grid .pitfall")[:4] == ["2", "", "10", ""]
    assert texts(page, "#grid tbody .mutant")[:3] == ["s02Raises", "s03-hang", "s01Subtracts"]
    find(page, "#idle").click()
    assert texts(page, "#grid .test") == ["test_add", "test_idle", "test_law"]


def test_shapes_and_words_tell_what_colour_does(open_report):
    page = open_report(every_verdict())
    assert texts(page, "#grid .mark")[:6] == ["✗", "▲", "·", "■", "●", "·"]
    assert find(page, "#grid .false-claim").accessible_name == "test_add does not catch it; a false claim"
    assert "✗ missed" in texts(page, "#grid .verdict")


def test_a_cell_opens_its_diff_and_failure(open_report):
    page = open_report(every_verdict())
    find(page, "#grid .claimed").click()
    assert find(page, "#detail-title").text == "Subtracts"
    assert texts(page, "#detail .removed, #detail .added") == ["-    return a + b", "+    return a - b"]
    assert texts(page, "#detail .failure pre") == ["assert 1 == 3"]


def test_the_keyboard_alone_reaches_a_cell_and_comes_back(open_report):
    page = open_report(every_verdict())
    for _ in range(30):
        press(page, Keys.TAB)
        if page.switch_to.active_element == find(page, "#grid tbody button"):
            break
    press(page, Keys.DOWN, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    assert texts(page, "#detail[open] h3") == ["test_law catches it by timeout"]
    assert texts(page, "#detail .diff figcaption") == ["calc.py:2", "pkg/limits.py:1"]
    press(page, Keys.ESCAPE)
    assert page.switch_to.active_element == find(page, "#grid .timeout")
    assert texts(page, "#grid [tabindex='0']") == ["■"]


def test_filters(open_report):
    page = open_report(every_verdict())
    press(page, "/", "TEST_LAW")
    wait_for_count(page, "2 of 8 shown")
    find(page, "#verdicts [value='caught']").click()
    assert texts(page, "#grid tbody .mutant") == ["s03-hang"]


def test_the_source_shows_a_survivor_under_its_line(open_report):
    page = open_report(every_verdict())
    find(page, "[data-view=files]").click()
    find(page, "[data-path='calc.py']").click()
    assert texts(page, "#code .line:last-of-type, #code .line:last-of-type + .change") == [
        "6    return n // 2",
        "+    return n // 3✗ missed",
    ]


def test_catch_rates_show_in_the_cells(open_report):
    both, one = caught("test_a", "test_b"), caught("test_a")
    page = open_report(checked([case("test_a"), case("test_b")], (named("m"), both, one, both)))
    assert texts(page, "#grid .mark") == ["●", "2"]
    assert find(page, "#grid .lucky").accessible_name == "test_b catches it by assertion on 2 of 3 seeds"


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_the_theme_follows_the_system_and_the_button(browser, open_report, scheme, dark):
    def is_dark():
        red = find(page, "body").value_of_css_property("background-color").partition("(")[2].split(",")[0]
        return int(red) < 128

    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    page = open_report(every_verdict())
    assert is_dark() == dark
    find(page, "#theme").click()
    assert is_dark() != dark


def test_users_text_stays_text_in_every_view(open_report):
    page = open_report(hostile_check())
    for view in ("diffs", "source", "files", "insights", "matrix"):
        find(page, f"[data-view={view}]").click()
    find(page, "#grid .claimed").click()
    assert find(page, "#detail-title").text.startswith("</script><img src=x onerror=alert(1)>")
    assert "<img src=x" in texts(page, "#code .comment")[0]
    assert texts(page, "img, i, b:not(.mark)") == []


def test_ten_thousand_mutants_are_drawn_a_page_at_a_time(open_report):
    page = open_report(large_score(10_000))
    assert find(page, "#count").text == "3334 of 10000 shown"
    assert len(texts(page, "article")) == 100
    find(page, "#diffs .more").click()
    assert len(texts(page, "article")) == 200
    press(page, "/", "value_9999")
    wait_for_count(page, "1 of 10000 shown")
    find(page, "[data-view=source]").click()
    assert texts(page, "#code .change") == ["+value_9999 = compute(9999, 'text') - 1✗ missed"]


def test_a_change_with_nothing_to_mutate_has_a_page(open_report):
    page = open_report(scored(since="main"))
    find(page, "[data-view=source]").click()
    assert "nothing to mutate" in find(page, "#summary").text
