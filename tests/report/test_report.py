import gzip
import json
from base64 import b64decode

import pytest

from treecoder import cli
from treecoder.errors import InputError
from treecoder.report import page_html, read_results, trees, write_report
from treecoder.report import results as reader


@pytest.fixture
def saved(tmp_path, results):
    path = tmp_path / "results.jsonl"
    path.write_text("".join(f"{result.model_dump_json()}\n" for result in results), encoding="utf-8")
    return path


def test_the_page_is_private_and_holds_no_markup_of_a_note(tmp_path, results, texts):
    page = tmp_path / "report.html"
    for _ in range(2):
        write_report(page, results, texts)
    assert page.read_bytes() == page_html(results, texts)
    assert page.stat().st_mode & 0o077 == 0
    assert "picture.png" in page.read_text(encoding="utf-8")
    assert not any(markup in page.read_text(encoding="utf-8") for markup in ("<img", "<i>", "<!--", "http:", "https:"))


def test_what_does_not_belong_together_is_refused(tmp_path, results, texts):
    page, first = tmp_path / "report.html", results[0].id
    for arguments, message in [
        ((results, {**texts, first: f" {texts[first]}"}), "differ from those that were coded"),
        ((results, {first: texts[first]}), "no text for two"),
        ((results, texts, {"four": ["I10"]}), "in the gold"),
        ((results * 2, texts), "id of its own"),
        (([], texts), "no results"),
    ]:
        with pytest.raises(InputError, match=message):
            write_report(page, *arguments)
    assert list(tmp_path.iterdir()) == []


def test_another_file_is_never_replaced(saved, results, texts):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="is not a report"):
        write_report(saved, results, texts)
    assert saved.read_bytes() == before


def test_results_can_be_chosen_and_are_limited(saved, results, monkeypatch):
    with saved.open("a") as file:
        file.write('{"id": "three", "codes": []}\n')
    assert [result.complete for result in read_results(saved)] == [True] * 3
    assert [result.id for result in read_results(saved, ids=["two"])] == ["two"]
    with pytest.raises(InputError, match="no result for four"):
        read_results(saved, ids=["four"])
    monkeypatch.setattr(reader, "MOST_NOTES", 2)
    assert len(read_results(str(saved), first=2)) == 2
    with pytest.raises(InputError, match="at most 2"):
        read_results(saved)


@pytest.mark.parametrize(
    "line",
    [
        '{"id": "x", "text": "secret"}',
        '{"id": "x", "codes": [{"code": "secret"}]}',
        '{"id": "x", "codes": [], "format": 99, "error": "secret"}',
        '{"id": "x", "codes": [{"evidence": "secret',
        '{"id": "two", "codes": []}',
        '"secret"',
    ],
)
def test_a_bad_line_is_refused_without_quoting_it(saved, line):
    with saved.open("a") as file:
        file.write(line)
    with pytest.raises(InputError) as error:
        read_results(saved)
    assert "secret" not in str(error.value)


def test_the_command_notices_an_edit_beyond_the_evidence(tmp_path, capsys):
    notes, results, page = (str(tmp_path / name) for name in ("notes.jsonl", "results.jsonl", "report.html"))
    (tmp_path / "notes.jsonl").write_text(json.dumps({"id": "a", "text": "Has GERD.", "codes": ["K21.9"]}))
    assert cli.main(["code", notes, "-o", results, "-j", "1"]) == 0
    assert cli.main(["report", results, "--gold", notes, "-o", page]) == 0
    (tmp_path / "notes.jsonl").write_text(json.dumps({"id": "a", "text": "Has GERD. Has gout."}))
    assert cli.main(["report", results, "--notes", notes, "-o", page]) == 1
    assert "differ" in capsys.readouterr().err


def test_a_result_shows_itself_in_jupyter(results):
    coded, empty, failed = (result._repr_html_() for result in results)
    assert "I12.9 (principal)" in coded
    assert "&lt;img" in coded
    assert "<img" not in coded
    assert "No code" in empty
    assert "cut off" in failed
    assert "No code" not in failed


def test_notes_with_no_result_are_named(tmp_path, capsys):
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.txt").write_text("Has GERD.")
    report = ["report", str(tmp_path / "out.jsonl"), "--notes", str(notes), "-o", str(tmp_path / "report.html")]
    assert cli.main(["code", str(notes), "-o", report[1]]) == 0
    (notes / "later.txt").write_text("Has gout.")
    assert cli.main(report) == 0
    assert "no result: 1 (later)" in capsys.readouterr().out
    assert '"withoutResult":{"count":1,"ids":"later"}' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_encounter_needs_the_documents_that_were_coded(encounter):
    result, note = encounter
    assert b"Progress note" in page_html([result], {"stay": note})
    first, second = note.documents
    swapped = (first._replace(text=second.text), second._replace(text=first.text))
    for other in (note.text, note._replace(documents=(first,)), note._replace(documents=swapped)):
        with pytest.raises(InputError, match="differ from those that were coded"):
            page_html([result], {"stay": other})


def test_the_packed_tree_is_whole_and_is_made_once(ontology, monkeypatch):
    made = trees.packed(ontology)
    assert json.loads(gzip.decompress(b64decode(made)))["codes"] == [node.code for node in ontology.root.walk()]
    trees.packed.cache_clear()
    monkeypatch.delattr(trees, "_columns")
    assert trees.packed(ontology) == made
