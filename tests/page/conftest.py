import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")  # while it lives, Playwright's event loop keeps other tests from running theirs
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """Fails its test on any exception, breach of the content security policy, or file that does not load."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    tab, faults = context.new_page(), []

    def note(message):
        is_refusal = "status of 4" in message.text and "/v1/" in message.location["url"]
        if message.type == "error" and not is_refusal:
            faults.append(message.text)

    tab.on("console", note)
    tab.on("pageerror", lambda error: faults.append(error))
    yield tab
    context.close()
    assert not faults
