import pytest
from selenium.webdriver import Keys

from tests.browser.driving import find, is_on_top, open_title, press, texts
from tests.browser.samples import SHOP, shop, wide_matrix
from tests.harness.results import case, caught, checked, every_verdict, named

PHONE = (390, 800)


def test_the_pinned_columns_cover_neither_their_heading_nor_the_focus(open_report):
    page = open_report(wide_matrix())
    assert is_on_top(page, find(page, ".corner.verdict"))
    find(page, "#grid tbody button").send_keys(Keys.RIGHT)
    for keys in (
        [Keys.RIGHT] * 30,
        [Keys.RIGHT],
        [Keys.END],
        [Keys.LEFT] * 40,
        [Keys.DOWN] * 30,
        [Keys.UP] * 25,
    ):
        page.switch_to.active_element.send_keys(*keys)
        assert is_on_top(page, page.switch_to.active_element)


@pytest.mark.parametrize("sample", [shop, every_verdict])
def test_no_view_is_wider_than_a_phone(open_report, sample):
    page = open_report(sample(), size=PHONE)
    too_wide = """
        return [...document.querySelectorAll('html, #files, dialog')]
            .filter(element => element.scrollWidth > element.clientWidth)
    """
    for tab in reversed(page.find_elements("css selector", "nav button")):
        tab.click()
        assert page.execute_script(too_wide) == [], tab.text
    press(page, "n")
    assert open_title(page)
    assert page.execute_script(too_wide) == []


def test_a_long_message_says_that_it_is_cut_and_close_stays_in_view(open_report):
    result = checked([case("test_a")], (named("m"), caught("test_a", message="line\n" * 500)))
    page = open_report(result, "#mutant=m", PHONE)
    page.execute_script("arguments[0].scrollIntoView()", find(page, ".cut"))
    assert find(page, ".cut").text == "Cut here: 500 more characters."
    assert find(page, "#detail").get_property("scrollTop") > 1000
    assert is_on_top(page, find(page, "#close"))


def test_files_sort_by_number_and_stay_sorted_after_reload(open_report):
    page = open_report(shop(), "#view=files")
    find(page, "[data-sort=score]").click()
    page.refresh()
    assert texts(page, "[data-path]") == [SHOP.path, "calc.py"]
    find(page, "[data-sort=score]").click()
    assert texts(page, "[aria-sort=descending], [data-path]") == ["Score", "calc.py", SHOP.path]


def test_insights_name_their_mutants_and_link_to_them_and_to_tests(open_report):
    page = open_report(every_verdict(), "#view=insights")
    assert texts(page, "#insights li")[0] == "s01 Subtracts by test_add"
    find(page, "#insights [data-mutant]").click()
    assert open_title(page) == "Subtracts"
    find(page, "#close").click()
    find(page, "#insights li:nth-child(2) [data-test]").click()
    assert texts(page, "#grid tbody .mutant") == ["s02Raises", "s03-hang"]
