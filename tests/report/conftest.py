import os
import shutil

import pytest

import covary as cv
from tests import reference
from tests.report.tables import EXAMPLE


@pytest.fixture(scope="session")
def example():
    return cv.analyze(EXAMPLE, "wait_weeks")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("COVARY_CHROMIUM") or shutil.which("chromium")
    reference.need(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, ignore_default_args=["--hide-scrollbars"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, or some HTML, offline. Any console message or request fails the test."""
    complaints, contexts, path = [], [], tmp_path / "report.html"

    def opened(subject, **options):
        path.write_text(subject, encoding="utf-8") if isinstance(subject, str) else subject.save(path)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not complaints
