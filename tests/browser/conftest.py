import os
import threading

import pytest
from django.db import connection
from playwright.sync_api import sync_playwright

from analysis.jobs.worker import run_next_job
from tests.browser.browser_session import DESKTOP, BrowserSession, find_chromium


@pytest.fixture(scope="session")
def browser():
    executable = find_chromium()
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    # Playwright's synchronous API runs an event loop, which Django would take for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(browser, live_server, transactional_db):
    """Yield a factory of browser sessions. Fail the test on a console error or an external request."""
    sessions = []

    def open_browser(member=None, viewport=DESKTOP):
        sessions.append(BrowserSession(browser, live_server.url, viewport))
        return sessions[-1].sign_in(member.user.username) if member else sessions[-1]

    yield open_browser
    for session in sessions:
        session.context.close()
    assert [error for session in sessions for error in session.errors] == []


@pytest.fixture
def worker(transactional_db):
    stopping = threading.Event()

    def run_jobs():
        while not stopping.wait(0.05):
            run_next_job()
        connection.close()

    thread = threading.Thread(target=run_jobs)
    thread.start()
    yield
    stopping.set()
    thread.join()
