"""The page in Chromium, used as a coder would."""

import json
import random
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.browser import chromium, download, open_review, opened, shown
from support.plugins import Knowing, naming

from treecoder import Coder, Result, cli
from treecoder.corpus import Note, load_gold
from treecoder.corpus.note import EncounterDocument
from treecoder.report import write_report

pytestmark = pytest.mark.real

SUMMARY = (Path(__file__).parents[2] / "examples" / "discharge-summary.txt").read_text(encoding="utf-8")
ONE = "<i>one</i>"
IS_SEEN = """(element) => {
  const { left, top, height } = element.getClientRects()[0];
  return element.contains(document.elementFromPoint(left + 4, top + height / 2));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Writes a report and opens it in a new tab."""

    def show(results, texts, gold=None, **options):
        write_report(tmp_path / "report.html", results, texts, gold)
        return tabs.enter_context(opened(browser, tmp_path / "report.html", **options))

    with ExitStack() as tabs:
        yield show


@pytest.fixture
def page(show, results, texts):
    return show(results, texts, {ONE: ["I12.9", "K21.9"]})


@pytest.fixture
def exported(tmp_path):
    return lambda page: load_gold(download(page, "#export", tmp_path / "gold.jsonl"))


def would_ask(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def decided(page):
    return shown(page, ".accepted .pick code"), shown(page, ".refused .pick code")


def listed(page):
    return shown(page, "#notes button:visible .id")


def remembered(page):
    return page.evaluate("({...sessionStorage, ...localStorage})")


# What it shows


def test_the_note_is_shown_as_it_is(page, texts):
    assert shown(page, "#text") == [texts[ONE]]
    assert shown(page, "mark") == ["Hypertension", "CKD", " stage 4", "cough", "Hypertension"]
    page.keyboard.type("jc<img src=x>\n")
    assert "<b>bold</b>" in shown(page, ".reason")[0]
    assert "<img src=x>" in page.inner_text("#message")
    assert page.locator("img, i").count() == 0
    assert page.title() == "treecoder report"


def test_a_code_shows_its_words_and_words_show_their_codes(page):
    page.locator(".pick", has_text="N18.4").click()
    assert "".join(shown(page, "mark.picked")) == "CKD stage 4"
    page.locator("mark", has_text="cough").click()
    assert shown(page, ".picked .pick code") == ["R05.9"]
    for code in ("N18.4", "N18.9"):
        page.locator("mark", has_text="CKD").press("Enter")
        assert shown(page, ".picked .pick code") == [code]


def test_a_codes_mentions_are_shown_in_turn(page):
    def current():
        return [mark.get_attribute("class") for mark in page.locator("mark", has_text="Hypertension").all()]

    page.locator("mark", has_text="Hypertension").last.click()
    assert current() == ["picked", "picked current"]
    page.get_by_text("Mention 2 of 2").click()
    assert current() == ["picked current", "picked"]
    page.keyboard.press("e")
    assert current() == ["picked", "picked current"]


def test_a_reason_is_true_of_the_words_that_are_lit(show):
    page = show([Coder(profile="outpatient").code(SUMMARY, "a")], {"a": SUMMARY})
    page.locator(".pick", has_text="Z79.01").click()
    assert "Apixaban" in shown(page, "mark.picked")  # as the list of discharge medications spells it
    assert shown(page, ".reason") and "discharge medications" not in page.inner_text(".detail")


def test_gold_marks_hits_misses_and_false_codes(page):
    assert shown(page, "#totals .tag") == ["1 failed", "1 hit", "1 miss", "1 false"]
    assert shown(page, "#notes [aria-current] .tally > *") == ["3 codes", "1 hit", "1 miss", "1 false"]
    for tag, code in (("hit", "I12.9"), ("false", "N18.4"), ("miss", "K21.9")):
        assert shown(page, f".pick:has(.tag.{tag}) code") == [code]


def test_a_failed_note_stays_out_of_the_gold_until_it_has_a_code(page, exported):
    page.select_option("#showing", "faulty")
    assert listed(page) == ["three"]
    page.keyboard.type("nd")
    assert "FAILED and was not coded. The answer was cut off." in page.inner_text("#warning")
    assert page.inner_text("#progress") == "0 of 3 reviewed"
    assert page.inner_text("#decided") == "not coded" and page.is_disabled("#finish")
    page.keyboard.type("cI10\n")
    assert exported(page).codes == {"three": ["I10"]}


def test_an_encounter_shows_its_documents_effects_and_questions(show, encounter, tmp_path):
    result, note = encounter
    page = show([result], {"stay": note})
    assert shown(page, "#text h3") == ["H&P · day 1 · a1", "Progress note · a2"]
    assert shown(page, ".document") == [document.text for document in note.documents]
    assert shown(page, ".reported .tag") == ["principal", "HCC 226", "POA Y", "question", "MCC", "POA N"]
    page.keyboard.type("jj")
    assert shown(page, "section:last-child mark.picked") == ["sacrum"]
    page.get_by_role("button", name="W", exact=True).click()
    page.click(".dropped .pick")
    page.click(".quote")
    assert shown(page, "section:first-child mark.current") == ["ulcer"]
    page.get_by_role("button", name="Questions (1)").click()
    assert shown(page, "mark.picked") == ["failure"]
    page.locator(".query .branch", has_text="I50.21").click()
    page.get_by_text("Which type?").click()
    page.locator(".query .branch", has_text="I50.31").click()
    assert decided(page) == (["I50.31"], ["I50.9"])
    page.keyboard.press("d")
    assert json.loads(download(page, "#export", tmp_path / "gold.jsonl").read_text())["labels"] == [
        {"codes": ["I50.31"], "principal": True, "poa": "Y"},
        {"codes": ["L89.153"], "poa": "W"},
    ]


def test_a_coded_stay_is_reviewed_with_its_indicators_and_questions(browser, tmp_path):
    notes, results, report, gold = (tmp_path / name for name in ("in.csv", "out.jsonl", "stay.html", "gold.jsonl"))
    notes.write_text(
        "encounter_id,id,kind,text\n"
        "stay,a,H&P,Assessment: Pressure ulcer of the heel. Urosepsis.\n"
        "stay,b,Discharge summary,Discharge diagnoses: Pressure ulcer of the heel. AKI arose after admission.\n"
    )
    assert cli.main(["code", str(notes), "--effects", "-o", str(results)]) == 0
    assert cli.main(["report", str(results), "--notes", str(notes), "-o", str(report)]) == 0
    with opened(browser, report) as page:
        assert shown(page, "#text h3") == ["H&P · a", "Discharge summary · b"]
        assert shown(page, ".pick:has-text('N17.9') .tag") == ["CC", "POA N"]
        for question, answer in {"the side": "L89.619", "Urosepsis": "N39.0"}.items():
            page.locator(".query .pick", has_text=question).click()
            page.locator(".query .branch", has_text=answer).click()
        page.locator(".query .pick", has_text="the stage").click()
        page.get_by_text("Replace L89.619…").click()  # its own options have no side
        page.locator("#found").get_by_text("L89.613").click()
        page.keyboard.type("I25.2\n")
        assert shown(page, ".added .tag") == ["principal", "POA Y", "replaces L89.609", "POA ?"]
        page.click("#finish")
        labels = json.loads(download(page, "#export", gold).read_text())["labels"]
    assert [(*label["codes"], label.get("poa")) for label in labels] == [
        ("L89.613", "Y"),
        ("N17.9", "N"),
        ("N39.0", None),
        ("I25.2", None),
    ]


def test_a_failed_encounter_keeps_its_documents_and_each_can_be_gone_to(show):
    documents = tuple(EncounterDocument(id, SUMMARY) for id in "abc")
    note = Note("stay", "\n\n".join([SUMMARY] * 3), documents=documents)
    page = show([Result(id="stay", complete=False)], {"stay": note})
    for id in "cb":
        page.select_option("#documents", id)
        assert page.locator("#text h3").get_by_text(id).evaluate(IS_SEEN)
        assert not page.locator("#text h3").first.evaluate(IS_SEEN)


@pytest.mark.usefixtures("empty_cache")
def test_an_llms_results_and_a_truncated_search(show, exported):
    text = "Has gout and a made-up disease. Hypertension."
    model = naming(("gout", "M10.9"), ("made-up disease", "banana"))
    by_llm = Coder(model=model, model_weight=1, trace=True).code(text, "llm")
    cut = Coder(judge=Knowing("I10", "M10.062"), strategy="paper", max_questions=4, trace=True).code(text, "cut")
    page = show([by_llm, cut], {"llm": text, "cut": text})
    assert shown(page, ".reported .pick code") == [code.code for code in by_llm.codes]
    page.locator(".pick", has_text="M10.9").click()
    assert shown(page, "mark.picked") == ["gout"]
    unplaced = page.locator(".dropped", has_text="made-up disease")
    assert unplaced.locator(".yes").count() == 0
    unplaced.click()
    page.keyboard.type("aa")
    assert decided(page) == ([], [])
    page.keyboard.type("nj")
    assert "codes may be missing" in page.inner_text("#warning")
    assert shown(page, "#notes .tag") == ["cut short"]
    assert shown(page, ".path > li > .branch code") == ["Ch. 9", "I10-I1A", "I10"]
    page.keyboard.type("dcleft knee idiopathic gout\n")
    assert exported(page).codes == {"cut": ["I10", "M10.062"]}


def test_on_a_tablet_a_code_its_words_and_the_message_stay_in_view(show):
    id = "a-very-long-identifier-" * 3
    page = show([Coder().code(SUMMARY, id)], {id: SUMMARY}, viewport={"width": 768, "height": 1024}, has_touch=True)
    codes = page.locator(".reported .pick").all()
    assert len(codes) > 15
    for code in codes:
        code.tap()
        assert code.evaluate(IS_SEEN) and page.locator("mark.picked").first.evaluate(IS_SEEN)
    page.fill("#added", "E78.99")
    page.keyboard.press("Enter")
    assert "E78.99" in page.inner_text("#message")
    assert page.locator("#message").evaluate(IS_SEEN) and page.locator(".picked .pick").evaluate(IS_SEEN)
    page.tap("#menu")
    assert page.locator(".id").evaluate("(id) => id.scrollWidth <= id.clientWidth") and listed(page) == [id]
    sides = "(all) => all.map((each) => Math.min(each.offsetWidth, each.offsetHeight))"
    assert min(page.locator(":is(button, input, select, summary):visible").evaluate_all(sides)) >= 44


# Finding codes and notes


def test_a_code_on_the_path_replaces_the_picked_one_and_a_heading_opens(page, exported):
    page.keyboard.type("jj")
    assert shown(page, ".path > li > .branch code") == ["Ch. 14", "N17-N19", "N18", "N18.4"]
    [rejected] = shown(page, ".rejected .branch")
    assert rejected.startswith("N18.5") and rejected.endswith("0.20 The stage is 4.")
    page.locator(".left summary").last.click()
    page.locator(".left .branch", has_text="N18.6").click()
    assert decided(page) == (["N18.6"], ["N18.4"])
    assert "".join(shown(page, "mark.picked")) == "CKD stage 4"
    page.locator(".left summary").last.click()
    page.locator(".left .branch", has_text="N18.3").click()
    assert shown(page, "#found .branch:not(.above) code") == ["N18.30", "N18.31", "N18.32"]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.click("#finish")
    assert exported(page).codes == {ONE: ["I12.9", "N18.30", "K21.9"]}


def test_any_code_is_found_by_name_by_number_or_by_browsing(page):
    for query, first in {
        "vitamin D deficiency": "E55.9",
        "e785": "E78.5",
        "CKD 4": "N18.4",
        "MI": "I21.9",
        "a-fib": "I48.91",
        "I50.2-": "I50.2",
        "oesophageal varices": "I85.00",
        "history of stroke": "Z86.73",
        "left hip fracture": "S72.002A",
        "Ménière's": "H81.09",
        "struck by duck sequela": "W61.62XS",
    }.items():
        page.fill("#added", query)
        assert shown(page, "#found code")[0] == first, query
    page.click("#browse")
    for code in ("Ch. 9", "I30-I5A", "I50", "I50.2", "I50.22"):
        page.locator("#found").get_by_text(code, exact=True).click()
    assert decided(page) == (["I50.22"], [])


def test_a_name_with_only_some_of_the_words_is_offered_but_not_taken(page):
    page.keyboard.type("cfairly severe Crohn disease\n")
    assert shown(page, "#found code")[0] == "K50.90"
    assert decided(page) == ([], [])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert decided(page) == (["K50.90"], [])


def test_a_code_that_is_typed_outside_the_box_is_not_taken_for_keys(page):
    page.keyboard.press("Shift+D")
    page.keyboard.type("64.9\n")
    assert decided(page) == (["D64.9"], [])


def test_codes_are_added_one_after_another_with_their_titles(page):
    page.keyboard.type("cE56.9\nD64.9\nE78.99\n")
    assert shown(page, ".added .name") == ["Vitamin deficiency, unspecified ", "Anemia, unspecified "]
    assert "Nothing was added" in page.inner_text("#message")
    page.keyboard.type("I50\n")
    assert "Code first" in page.inner_text("#found")
    assert decided(page) == (["E56.9", "D64.9"], [])


def test_the_list_follows_the_review(page):
    page.keyboard.type("/TWO\ncE55.9\n")
    assert listed(page) == shown(page, "#title > :first-child") == ["two"]
    for wanted, ids in {"n184": [ONE], "e55": ["two"], "": [ONE, "two", "three"]}.items():
        page.fill("#filter", wanted)
        assert listed(page) == ids
    page.select_option("#showing", "open")
    page.click("#previous")
    page.click("#finish")
    assert listed(page) == ["three"]
    page.click("#undo")
    assert listed(page) == [ONE, "three"]


# Deciding


def test_a_press_too_many_decides_nothing(page):
    page.keyboard.type("jarraaa")
    assert decided(page) == (["I12.9"], ["N18.4", "K21.9"])
    page.keyboard.type("uuu")
    page.dblclick(".no >> nth=0")
    page.dblclick("#finish")
    page.keyboard.type("dd")
    assert decided(page) == (["N18.4", "K21.9"], ["I12.9"])
    assert page.inner_text("#progress").startswith("1 of 3 reviewed")


def test_the_principal_diagnosis_is_a_choice_that_reaches_the_gold(page, exported):
    page.keyboard.type("jjmd")
    assert shown(page, ".pick:has(.first) code") == ["N18.4"]
    gold = exported(page)
    assert gold.codes == {ONE: ["N18.4", "I12.9", "K21.9"]}
    assert [label.codes for label in gold.labels[ONE] if label.principal] == [("N18.4",)]


def test_any_run_of_actions_is_saved_whole_undone_and_redone(page, show, results, texts, tmp_path):
    def saved(page):
        return download(page, "#save", tmp_path / "review.json").read_text()

    blank, draw = saved(page), random.Random(1)
    for keys in draw.choices([*"jjjjkarrmdnppu", "cE55.9\n", "jxI10\n"], k=70):
        page.keyboard.type(keys)
        page.keyboard.press("Escape")
    worked = saved(page)
    assert all(part in worked for part in ('"replaces"', '"accepted":false', '"principal":{"diagnoses"'))
    later = show(results, texts, {ONE: ["I12.9", "K21.9"]})
    open_review(later, tmp_path / "review.json")
    assert saved(later) == worked
    page.keyboard.type("u" * 70)
    assert saved(page) == blank
    page.keyboard.type("y" * 70)
    assert saved(page) == worked


# Saving and opening


def test_an_unfinished_review_comes_back_whole(page, show, results, texts, tmp_path, exported):
    page.keyboard.type("jarjrnd")
    page.keyboard.type("cI10\n")
    assert exported(page).codes == {"two": ["I10"]}
    assert "leaves out 1 unfinished note" in page.inner_text("#message")
    assert would_ask(page)
    review = download(page, "#save", tmp_path / "review.json")
    assert not would_ask(page)
    assert "Hypertension" not in review.read_text()
    later = show(results, texts, {ONE: ["I12.9", "K21.9"]})
    assert open_review(later, review) == "Opened the review of 2 notes."
    assert decided(later) == (["I12.9"], ["N18.4", "R05.9"])
    assert not would_ask(later)


def test_a_reload_keeps_the_work_and_storage_holds_no_id_or_text(page):
    assert not would_ask(page)
    page.keyboard.type("jr")
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.locator(".refused").wait_for()
    assert decided(page) == ([], ["I12.9"]) and would_ask(page)
    assert not any(words in str(remembered(page)) for words in (ONE, "Hypertension", "Title"))


def test_a_review_that_is_opened_is_never_mixed_with_another(page, tmp_path):
    page.keyboard.type("jaa")
    older = download(page, "#save", tmp_path / "older.json")
    page.keyboard.type("uukkr")
    newer = download(page, "#save", tmp_path / "newer.json")
    for review, expected in ((older, (["I12.9", "N18.4"], [])), (newer, ([], ["I12.9"]))):
        open_review(page, review)
        assert decided(page) == expected
    page.keyboard.press("d")
    unsaved = decided(page)
    page.once("dialog", lambda dialog: dialog.dismiss())
    assert "Nothing has changed" in open_review(page, older)
    assert decided(page) == unsaved
    page.once("dialog", lambda dialog: dialog.accept())
    open_review(page, older)
    assert decided(page) == (["I12.9", "N18.4"], [])
    page.keyboard.press("u")
    assert decided(page) == unsaved and would_ask(page)


def test_what_is_not_a_review_of_these_notes_is_refused_whole(page, texts, tmp_path):
    page.keyboard.type("jadnd")
    gold = download(page, "#export", tmp_path / "gold.jsonl").read_text()
    review = download(page, "#save", tmp_path / "review.json").read_text()
    page.keyboard.type("uuu")
    before, digest = remembered(page), json.loads(review)["notes"][1]["digest"]
    for text, why in [
        ("\n".join(json.dumps({"id": id, "text": text, "codes": []}) for id, text in texts.items()), "not a saved"),
        (json.dumps({"id": "two", "text": texts["two"]}), "not a saved"),
        ('{"id": "two", "codes": ["I10"]}\n{"id": "three", "codes": ["banana"]}', '"banana", which is not in'),
        ('{"id": "two", "codes": ["I10-I1A"]}', "which is not in"),
        ('{"id": "two", "codes": [null]}', "not a saved"),
        ('{"id": "two", "codes": []}\n' * 2, "twice"),
        ('{"id": "other", "codes": []}', "not in this report"),
        ("", "not a saved"),
        (gold, "is gold"),
        (review[:-20], "not a saved"),
        (review.replace("I12.9", "E78.99"), "which is not in"),
        (review.replace('"I12.9","accepted":true', '"banana","accepted":false'), "which is not in"),
        (review.replace("true", '"yes"'), "not a saved"),
        (review.replace('"poa":{}', '"poa":{"I10":"constructor"}'), "not a saved"),
        (review.replace('"version":1', '"version":2'), "later treecoder"),
        (review.replace(digest, "0" * 16), "has changed since"),
    ]:
        (tmp_path / "bad.jsonl").write_text(text)
        assert why in open_review(page, tmp_path / "bad.jsonl"), text
        assert remembered(page) == before


def test_a_first_release_review_may_hold_codes_that_are_no_longer_billable(page, tmp_path):
    (review := tmp_path / "old.jsonl").write_text('\ufeff{"id":"two","codes":["I42.0","S23.420A"]}\r\n\r\n', "utf-8")
    open_review(page, review)
    page.keyboard.press("n")
    assert shown(page, ".accepted .pick:has(.false) code") == ["I42.0", "S23.420A"]
