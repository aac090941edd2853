"""Reading and working a page."""

from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait


def find(page, selector):
    return page.find_element("css selector", selector)


def texts(page, selector):
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def wait_until(page, holds):
    WebDriverWait(page, 20, poll_frequency=0.02).until(lambda _: holds())


def wait_for_count(page, text):
    wait_until(page, lambda: texts(page, "#count") == [text])


def open_title(page):
    """The title of the open mutant, or None."""
    return next(iter(texts(page, "#detail[open] #detail-title")), None)


def is_on_top(page, element):
    """Whether both ends of the element are in the window, with nothing painted over them."""
    script = """
        const element = arguments[0], box = element.getBoundingClientRect(), y = box.top + box.height / 2;
        return [box.left + 3, box.right - 3].every(x => element.contains(document.elementFromPoint(x, y)));
    """
    return page.execute_script(script, element)
