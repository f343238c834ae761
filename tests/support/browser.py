"""The review page in Chromium."""

import shutil
from contextlib import contextmanager


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def opened(browser, report, **options):
    """A new tab on a report. Whatever a test does, the page may load nothing and log no error."""
    page, address, faults = browser.new_page(**options), report.resolve().as_uri(), []
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    try:
        page.goto(address)
        page.locator("#title span").first.wait_for()
        yield page
    finally:
        page.context.close()
        assert faults == []


def shown(page, selector):
    return page.locator(selector).all_text_contents()


def download(page, button, path):
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(path)
    return path


def open_review(page, path):
    """What the page then says."""
    page.evaluate("document.getElementById('message').textContent = ''")
    page.set_input_files("#file", path)
    return page.inner_text("#message:not(:empty)")
