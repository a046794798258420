"""Regenerate the manual's screenshots from a fresh demo: `make screenshots`."""

import tempfile
from pathlib import Path
from uuid import UUID

from playwright.sync_api import sync_playwright

from tests.browser.browser_session import BrowserSession, find_chromium
from tests.system.install import Install

OUTPUT_DIRECTORY = Path(__file__).parent / "pictures"
VIEWPORT = {"width": 1280, "height": 860}
OLDEST_RESULT = "SELECT id FROM analysis_assessment WHERE status = 'current' AND {} ORDER BY created_at"


def capture_screenshots(install: Install) -> None:
    install.serve("demo")

    def find_result_id(condition: str) -> UUID:
        return UUID(install.query(OLDEST_RESULT.format(condition))[0][0])

    sot = find_result_id("test = 'sot' AND result LIKE '%\"state\": \"fall\"%'")
    blackout = find_result_id("urgency = 'within_2_weeks'")
    pages = {
        "worklist": "/worklist/",
        "sot-report": f"/balance/results/{sot}/",
        "blackout-result": f"/blackouts/results/{blackout}/",
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        clinician = BrowserSession(browser, install.base_url, VIEWPORT).sign_in(
            "clinician", install.read_demo_password()
        )
        for name, path in pages.items():
            clinician.page.goto(path)
            clinician.wait_for_charts()
            clinician.page.screenshot(path=OUTPUT_DIRECTORY / f"{name}.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        install = Install(Path(directory))
        try:
            capture_screenshots(install)
        finally:
            install.stop()


if __name__ == "__main__":
    main()
