"""For the tests of the console: Chromium, and ways to find things on a page."""

import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from serving import PATIENCE_SECONDS

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=alert(1)>\"'&"

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    chromium = subprocess.check_output([ROOT / "tools/scripts/require", "chromium"], text=True).strip()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert faults == []


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tab_to(page, name):
    target = page.get_by_role("link", name=name, exact=True).or_(button(page, name))
    expect(target).to_be_visible()
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("target => target === document.activeElement"):
            return
    pytest.fail(f"the keyboard never reaches {name}")
