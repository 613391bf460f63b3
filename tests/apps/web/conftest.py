import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.helpers import started

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"},
}


@pytest.fixture(scope="session")
def app():
    """`with app("view", run) as address`. It is killed, as a power cut would."""

    @contextmanager
    def running(*arguments, **options):
        process = started(*arguments, "--no-open", **options)
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://"), process.stderr.read()
            yield address
        finally:
            process.kill()
            process.communicate()

    return running


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") or os.environ.get("CI")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=SCREENS)
def page(browser, request):
    """`page.check_screen(name)` audits it; with SCREENSHOTS set to a folder, also saves it."""
    context = browser.new_context(**SCREENS[request.param])
    context.set_default_timeout(240_000)  # the engine may have to be compiled
    page, fetched = context.new_page(), []
    page.on("request", lambda sent: fetched.append(sent.url))
    page.size = request.param

    def check_screen(name):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        found = Axe().run(page).response["violations"]
        serious = [
            (v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        ]
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{request.param}.png"), full_page=True)
        assert not serious, name

    def follow(links):
        """Click the first link, and wait until the whole of its page has loaded."""
        with page.expect_navigation():
            links.first.click()

    page.check_screen, page.follow = check_screen, follow
    yield page
    context.close()
    assert all(url.startswith(("http://127.0.0.1:", "data:", "file:")) for url in fetched)
