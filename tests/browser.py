"""A headless Chromium for tests of pages: `from tests.browser import browser  # noqa: F401`."""

import os

import pytest
from selenium import webdriver

from tests.support import require

_FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking
disable-component-update disable-sync disable-dev-shm-usage no-proxy-server window-size=1280,900"""


@pytest.fixture
def browser(tmp_path_factory):
    """A selenium driver with a profile of its own."""
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium")
    for flag in _FLAGS.split():
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('chromium')}")
    if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # Given a driver's path, selenium does not try to download one.
    with webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver"))) as driver:
        yield driver


def as_phone(driver, width=390, height=780):
    """From now on the driver has a phone's screen."""
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def console_errors(driver):
    """Script errors, refused content and failed requests since the last call."""
    return [entry["message"] for entry in driver.get_log("browser")]
