"""A Playwright browser context that records console errors and external requests."""

import os
import shutil
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.credentials import PASSWORD

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 320, "height": 640}
TIMEOUT_MS = 60_000
# Waits for CSS transitions and chart resizes, which would distort the contrast and overflow checks.
WAIT_FOR_TRANSITIONS = """async () => {
  const getTransitions = () =>
    document.getAnimations().filter((animation) => animation instanceof CSSTransition);
  do {
    await Promise.allSettled(getTransitions().map((animation) => animation.finished));
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  } while (getTransitions().length);
}"""

expect.set_options(timeout=TIMEOUT_MS / 2)


def find_chromium():
    """Return Chromium's path, preferring the headless shell, which uses a third less CPU time."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


class BrowserSession:
    def __init__(self, browser, base_url, viewport=DESKTOP):
        self.base_url = base_url
        self.context = browser.new_context(base_url=base_url, viewport=viewport, reduced_motion="reduce")
        self.context.set_default_timeout(TIMEOUT_MS)
        self.errors = []
        self.context.on("console", self._record_console_error)
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.context.on("request", self._record_external_request)
        self.page = self.context.new_page()

    def _record_console_error(self, message):
        # Chromium logs every 4xx response, and some tests request one deliberately.
        if message.type == "error" and "status of 4" not in message.text:
            self.errors.append(message.text)
        elif message.type == "error" and "/static/" in message.location["url"]:
            self.errors.append(f"missing {message.location['url']}")

    def _record_external_request(self, request):
        if not request.url.startswith((self.base_url, "data:", "blob:")):
            self.errors.append(f"external request to {request.url}")

    def sign_in(self, username, password=PASSWORD):
        self.page.goto("/accounts/login/")
        self.page.get_by_label("Username").fill(username)
        self.page.get_by_label("Password").fill(password)
        self.click("Sign in")
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()
        return self

    def click(self, name):
        button, link = (self.page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
        button.or_(link).first.click()

    def expect_text(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def wait_for_charts(self):
        self.page.wait_for_load_state()
        expect(self.page.locator(".chart-plot:not([data-state=drawn])")).to_have_count(0)
        return self.page.locator(".chart-plot:has(svg.main-svg)").count()

    def assert_page_accessible(self, name):
        """Assert no axe violation or horizontal overflow. Save screenshots to EQUIPOISE_SCREENSHOTS."""
        self.wait_for_charts()
        self.page.evaluate(WAIT_FOR_TRANSITIONS)
        violations = Axe().run(self.page)
        assert not violations.violations_count, violations.generate_report()
        original = self.page.viewport_size
        for label, viewport in (("desktop", DESKTOP), ("phone", PHONE)):
            self.page.set_viewport_size(viewport)
            self.page.evaluate(WAIT_FOR_TRANSITIONS)
            if directory := os.environ.get("EQUIPOISE_SCREENSHOTS"):
                self.page.screenshot(path=Path(directory) / f"{name}-{label}.png", full_page=True)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], (
            f"{name} overflows"
        )
        self.page.set_viewport_size(original)
