"""How long a report of many notes takes to write, open and use. Needs playwright, and Chromium on the PATH."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from treecoder import Coder
from treecoder.report import page_html, write_report

NOTE = Path(__file__).parents[1] / "examples" / "discharge-summary.txt"
PRESSES = 30
TIME_KEYS = """([keys, presses]) => {
  const start = performance.now();
  for (const key of keys.repeat(presses)) {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    document.body.offsetHeight;  // waits for the layout
  }
  return (performance.now() - start) / presses;
}"""
TIME_SEARCH = """(query) => {
  const [start, box] = [performance.now(), document.getElementById("added")];
  for (let typed = 1; typed <= query.length; typed++) {
    box.value = query.slice(0, typed);
    box.dispatchEvent(new Event("input"));
  }
  return (performance.now() - start) / query.length;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[100, 10_000], help="copies of the example summary")
    text = NOTE.read_text(encoding="utf-8")
    result = Coder().code(text)
    page_html([result.model_copy(update={"id": "a"})], {"a": text})  # packs the tree, which is done once
    print(
        "| Notes | File | Write | Open | Next note | Next code | Accept, go on | Search, a key |\n" + "|---" * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in parser.parse_args().notes:
            texts, report, page = (
                dict.fromkeys(map(str, range(count)), text),
                Path(folder, "r.html"),
                browser.new_page(),
            )
            start = time.perf_counter()
            write_report(report, (result.model_copy(update={"id": id}) for id in texts), texts)
            written = time.perf_counter()
            page.goto(report.as_uri(), timeout=0)
            page.locator("mark").first.wait_for()
            cells = [f"{count:,}", f"{report.stat().st_size / 1e6:.0f} MB"]
            cells += [f"{written - start:.1f} s", f"{time.perf_counter() - written:.1f} s"]
            cells += [f"{page.evaluate(TIME_KEYS, [keys, PRESSES]):.0f} ms" for keys in ("n", "j", "dn")]
            cells.append(f"{page.evaluate(TIME_SEARCH, 'vitamin d deficiency'):.0f} ms")
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
