"""The CPU time of the report, in Python and on the page's thread. Needs `pip install playwright` and Chromium."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from treecoder import Coder
from treecoder.report import page_html, write_report

NOTE = Path(__file__).parents[1] / "examples" / "discharge-summary.txt"
KEYS = {"Next note": "n" * 30, "Accept a code": "j" + "a" * 19, "Search, a key": "cvitamin d deficiency"}


def timed(browser: Browser, report: Path) -> list[str]:
    """How long it takes to open, and then for each press of the `KEYS`."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        page.evaluate("new Promise(requestAnimationFrame)")
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(float(each["value"]) for each in metrics if each["name"] == "TaskDuration")

    page.goto(report.as_uri(), timeout=0)
    page.locator("mark").first.wait_for(timeout=0)
    cells = [f"{spent():.1f} s"]
    for keys in KEYS.values():
        before = spent()
        page.keyboard.type(keys)
        cells.append(f"{(spent() - before) / len(keys) * 1000:.0f} ms")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[100, 10_000], help="copies of the example summary")
    counts = parser.parse_args().notes
    text = NOTE.read_text(encoding="utf-8")
    result = Coder().code(text, "a")
    page_html([result], {"a": text})  # packs the tree, which is done once
    print(f"| Notes | File | Write | Open | {' | '.join(KEYS)} |\n{'|---' * (4 + len(KEYS))}|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in counts:
            ids = [f"note-{number}" for number in range(count)]
            results = [result.model_copy(update={"id": id}) for id in ids]
            report = Path(folder, f"{count}.html")
            start = time.process_time()
            write_report(report, results, dict.fromkeys(ids, text))
            cells = [f"{count:,}", f"{report.stat().st_size / 1e6:.0f} MB", f"{time.process_time() - start:.1f} s"]
            print(f"| {' | '.join([*cells, *timed(browser, report)])} |")


if __name__ == "__main__":
    main()
