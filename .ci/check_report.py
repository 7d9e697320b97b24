"""Open a report in Chromium, and check that its plots load and that a user's markup stays text."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

_OVERFLOWING = """[...document.querySelectorAll("table")]
  .filter((table) => table.scrollWidth > table.parentElement.clientWidth + 1)
  .map((table) => table.innerText)"""


def main(report: Path, markup: str) -> None:
    """Check the page at a phone's width."""
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 375, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.absolute().as_uri())
        assert "on the device" in page.inner_text("h1")
        assert markup in page.inner_text("body")
        assert page.evaluate("document.scripts.length") == 0
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
        # A number that is cut in half is one whose table is wider than its place.
        assert page.evaluate(_OVERFLOWING) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert requests == [report.absolute().as_uri()]
    print("The report stands alone, fits a phone, and shows markup as text.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
