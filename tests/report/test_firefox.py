"""Saving and opening in Firefox. Playwright drives only its own build, so this uses Selenium and geckodriver."""

import shutil

import pytest

from treecoder.corpus import read_gold
from treecoder.report import write_report

pytestmark = pytest.mark.real


@pytest.fixture
def firefox(tmp_path):
    from selenium import webdriver

    driver, binary = shutil.which("geckodriver"), shutil.which("firefox-esr") or shutil.which("firefox")
    assert driver and binary, "Firefox and geckodriver must be on the PATH, or Selenium would download them."
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(30)
        yield browser


def test_a_review_is_saved_opened_and_exported(firefox, tmp_path, results, texts):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    def open_tab():
        firefox.switch_to.new_window("tab")
        firefox.get((tmp_path / "report.html").as_uri())
        find("mark")

    def downloaded(name):
        path = tmp_path / name
        WebDriverWait(firefox, 30, 0.1).until(lambda _: path.exists() and path.read_bytes().endswith(b"\n"))
        return path

    write_report(tmp_path / "report.html", results, texts)
    open_tab()
    ActionChains(firefox).send_keys("jrcvitamin D deficiency", Keys.ENTER, Keys.ESCAPE, "s").perform()
    review = downloaded("review.json")
    open_tab()
    assert find("#decided").text == "2 codes"
    find("#file").send_keys(str(review))
    assert (find(".refused code").text, find(".accepted code").text) == ("I12.9", "E55.9")
    find("#finish").click()
    ActionChains(firefox).send_keys("nd").perform()
    find("#export").click()
    assert read_gold(downloaded("reviewed-gold.jsonl")) == {results[0].id: ["N18.4", "E55.9"], "two": []}
