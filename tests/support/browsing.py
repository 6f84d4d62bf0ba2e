"""Opens reports in the system's Chromium."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 390, "height": 844}


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        # Every host name fails at once, so that the browser itself calls nobody.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[rules])
        with contextlib.closing(browser):
            yield browser
