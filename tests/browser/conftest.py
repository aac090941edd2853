import os
import shutil

import pytest
from selenium import webdriver

from caughtby.reports import html

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=1400,900"),
)


def start_chromium():
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (browser and driver):
        pytest.fail("These tests need chromium and chromedriver on PATH (Debian: chromium, chromium-driver).")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


@pytest.fixture(scope="session")
def browser():
    with start_chromium() as chromium:
        yield chromium


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a result's page, and fails the test if the page logs an error or tries to load anything."""

    def open_page(result, address="", size=(1280, 800)):
        page = tmp_path / "report.html"
        page.write_text(html.render(result), encoding="utf-8")
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.get(page.as_uri() + address)
        return browser

    yield open_page
    assert browser.get_log("browser") == []
