"""Redraws docs/report.png from the notes in examples/. Needs playwright, and Chromium on the PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from treecoder import Coder
from treecoder.corpus import read_notes
from treecoder.report import write_report

ROOT = Path(__file__).parents[1]


def main() -> None:
    texts = {note.id: note.text for note in read_notes(ROOT / "examples")}
    coder = Coder(trace=True)
    results = [coder.code(text, id) for id, text in texts.items()]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        write_report(report, results, texts)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 860}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.locator("mark").first.wait_for()
        page.keyboard.type("njacvitamin D def")  # in the summary: accepts a code, opens the next, and searches
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
