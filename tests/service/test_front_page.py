import pytest
from support.browser import chromium
from support.service import serving

pytestmark = pytest.mark.real

TOKEN = "0123456789abcdef"
NOTE = 'Assessment: gout. </script><img src="picture.png"> {{ 7 * 7 }}'


def test_a_pasted_note_opens_in_the_review_page():
    from playwright.sync_api import expect

    with serving("--jobs", 1, token=TOKEN) as service, chromium() as browser:
        page = browser.new_page()
        requests, faults = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(service.url)
        page.get_by_role("textbox", name="Note", exact=True).fill(NOTE)
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Code the note").click()
        expect(page.get_by_role("alert")).to_contain_text("token is missing or wrong", timeout=30_000)

        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Code the note").click()
        review = page.frame_locator("iframe")
        expect(review.locator("#text")).to_have_text(NOTE, timeout=30_000)
        expect(review.locator("#codes")).to_contain_text("M10.9")
        page.wait_for_function("() => document.activeElement.localName === 'iframe'")
        page.keyboard.type("ja")
        expect(review.locator("#decided")).to_contain_text("1 of 1", timeout=30_000)
        with page.expect_download() as download:
            review.locator("#save").click()
        assert "M10.9" in download.value.path().read_text()

        page.get_by_role("button", name="Back to the note").click()
        expect(page.get_by_role("textbox", name="Note", exact=True)).to_have_value(NOTE)
        page.get_by_role("textbox", name="Note", exact=True).fill("Assessment: asthma.")
        page.get_by_role("button", name="Code the note").click()
        expect(review.locator("#codes")).to_contain_text("J45.909", timeout=30_000)
        assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert {url for url in requests if not url.startswith("blob:")} == {f"{service.url}/", f"{service.url}/v1/review"}
    assert len(faults) == 1 and "status of 401" in faults[0]
