import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def open_page(browser):
    """Opens a browser of its own. A console error, a dialog or a foreign request fails the test."""
    faults, pages = [], []

    def open_at(url, path="/", **options):
        url = str(url)
        page = browser.new_page(base_url=url, **options)
        # A refusal's status is logged too, and is for the test to judge.
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.on("response", lambda got: got.status in (404, 500) and faults.append(got.url))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        pages.append(page)
        page.goto(path)
        return page

    yield open_at
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def visit(serve, open_page):
    """Serves a database, and opens its page."""

    def start(database, path="/", token=None, **options):
        return open_page(serve(database, token).base_url, path, **options)

    return start
