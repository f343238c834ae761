"""Inputs of which a part was once coded as if it were the whole, or as if it were prose."""

import base64
import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from treecoder import code_note
from treecoder.corpus import Note, read_gold, read_notes
from treecoder.corpus.contents import format_in
from treecoder.errors import InputError
from treecoder.report import write_report

HL7 = "MSH|^~\\&|LAB|HOSP|||202605140930||ORU^R01|1|P|2.5\rPID|1||123||DOE^JANE\rOBX|1|TX|||No pneumonia."
CDA = '<?xml version="1.0"?>\n<ClinicalDocument xmlns="urn:hl7-org:v3"><value displayName="Asthma"/></ClinicalDocument>'
ENCODED = base64.encodebytes(b"Assessment: gout and asthma. " * 9).decode()
SLASHED = ["HTN/HLD/CKD3/CAD/COPD/GERD/Afib/Gout/" * 2, "hypertension/Hypothyroidism/osteoarthritis/" * 2]
FHIR = json.dumps({"resourceType": "Condition", "id": "c1", "text": {"div": "Asthma"}, "verificationStatus": "refuted"})


def write_workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("id\ttext\nn1\tGout.\nsecret asthma\nn2\tAcne.\n", 3),
        ("id\ttext\tage\nn1\tGout.\n\nsecret\t45\nn2\tAcne.\t50\n", 4),
        ("text\tid\nGout.\nsecret\tn1\n", 2),
        ("id\ttext\nn1\tGout.\nsecret pressure:\t120/80\n", 3),
        ("id\ttext\nA\tGout.\nsecret:\t120/80\n", 3),
        ("id\ttext\n1\tGout.\n2. secret\tstable\n", 3),
        ("id,text\nn1,Gout.\nsecret, cough, fever\n", 3),
    ],
)
def test_a_note_that_runs_over_lines_without_quotes_is_refused(tmp_path, text, line):
    (tmp_path / "t.tsv").write_text(text)
    for read in (lambda notes: notes.ids(), lambda notes: next(iter(notes))):
        with pytest.raises(InputError, match=f"line {line}: not a whole row") as caught:
            read(read_notes(tmp_path / "t.tsv"))
        assert "secret" not in str(caught.value)


def test_rows_may_leave_out_their_last_empty_cells(tmp_path):
    (tmp_path / "t.tsv").write_text("id\ttext\tage\nn1\tGout.\nn2\tAcne.\nn3\tAsthma.\t45\nspare\tGERD.\t3\n")
    assert read_notes(tmp_path / "t.tsv").ids() == ["n1", "n2", "n3", "spare"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (HL7, "HL7 v2"),
        ("\x0b" + HL7.replace("\r", "\n"), "HL7 v2"),
        (HL7.partition("\r")[2], "HL7 v2"),
        ('"' + HL7.replace("\r", " ") + '"', "HL7 v2"),
        (HL7.replace("|", "#"), "HL7 v2"),
        ("<ORU_R01><PID><PID.1>1</PID.1></PID></ORU_R01>", "HL7 v2"),
        (CDA, "CDA"),
        ('<entry><observation negationInd="true">Asthma</observation></entry>', "CDA"),
        ('{"note": "' + "Asthma " * 900 + '", "resourceType": "Condition"}', "FHIR"),
        (ENCODED.replace("\n", " "), "base64"),
        (repr(ENCODED.replace("\n", "").encode()), "base64"),
        (f"Content-Transfer-Encoding: base64\n\n{ENCODED}", "base64"),
        ((b"Has gout. " * 9).hex(), "hexadecimal"),
        (FHIR, "FHIR"),
        ('<Condition xmlns="http://hl7.org/fhir"><code/></Condition>', "FHIR"),
        (base64.b64encode(b"Has gout.").decode(), "base64"),
        (base64.encodebytes(b"Assessment: gout and asthma. " * 300).decode(), "base64"),
        ("data:application/pdf;base64," + base64.b64encode(bytes(range(256))).decode(), "base64"),
    ],
    ids=lambda value: value[:12].encode().hex()[:8],
)
def test_a_message_between_systems_is_refused_by_name(tmp_path, text, name):
    with pytest.raises(InputError, match=name):
        code_note(text)
    (tmp_path / "a.xml").write_text(text)
    (tmp_path / "t.jsonl").write_text(json.dumps({"id": "b", "text": text}))
    assert [name in note.error for note in read_notes([tmp_path, tmp_path / "t.jsonl"])] == [True, True]


def test_a_file_of_fhir_is_not_a_table(tmp_path):
    (tmp_path / "a.json").write_text(FHIR)
    with pytest.raises(InputError, match="FHIR"):
        read_notes(tmp_path / "a.json")
    assert "FHIR" in next(iter(read_notes(tmp_path))).error


@pytest.mark.parametrize(
    "text", ["Hypercholesterolemia", "HTN\nCKD\nGout", "PID | resolved", "HFrEF", "T2DM", "<5 mm cyst", *SLASHED]
)
def test_terse_notes_are_not_taken_for_one(text):
    assert format_in(text) is None


@given(st.text("AZaz09+/=\n|^~MSH<") | st.text())
def test_any_text_has_a_format_or_none(text):
    assert format_in(text) in (None, "base64", "an HL7 v2 message")


def test_every_sheet_of_notes_is_read(tmp_path):
    path = write_workbook(
        tmp_path / "t.xlsx",
        empty=[["id", "text"]],
        march=[["id", "text"], ["a", "gout"]],
        about=[["Notes"], ["Exported on Monday"]],
        april=[["April"], ["Text", "Sex", "ID"], ["acne", "F", "b"]],
        gold=[["id", "codes"], ["a", "M10.9"]],
    )
    assert list(read_notes(path)) == [Note("a", "gout"), Note("b", "acne", sex="F")]


@pytest.mark.parametrize("rows", [[[2, "acne"]], [[2, "acne"], [3, "asthma"]], [["mrn", "text"], [2, "acne"]]])
def test_a_sheet_of_notes_with_a_faulty_header_is_refused(tmp_path, rows):
    path = write_workbook(tmp_path / "t.xlsx", a=[["id", "text"], [1, "gout"]], key=[["By", "Ann"]], b=rows)
    with pytest.raises(InputError, match="sheet b has no column"):
        read_notes(path)


def test_a_file_of_an_unknown_kind_is_read_or_fails(tmp_path):
    for name in ("Dr. Lee", "Dr. Wu", "__a.txt", "b.note", "c.html", "c.ann", "run.py", "v.2026.10"):
        (tmp_path / name).write_text("gout")
    (tmp_path / "scan.tif").write_bytes(b"II*\0" + b"\0\1" * 50)
    write_report(tmp_path / "report.html", [code_note("gout").model_copy(update={"id": "b"})], {"b": "gout"}, {})
    read = {note.id: note.text for note in read_notes(tmp_path)}
    assert read == dict.fromkeys(["Dr. Lee", "Dr. Wu", "__a", "b", "c", "v.2026.10"], "gout") | {"scan": ""}


@pytest.mark.parametrize("cell", ["'NULL'", "\\\\N", "(blank)", "missing", "#SPILL!", "1.#QNAN", "########", "0", "[]"])
def test_a_placeholder_is_no_note(cell):
    with pytest.raises(InputError, match="missing value"):
        code_note(cell)


@pytest.mark.parametrize("typed", ["2026-09-30 23:00:00 UTC", "30SEP2026:00:00:00"])
def test_dates_as_databases_export_them(typed):
    assert code_note("gout", date=typed).release == "2026-04"


def test_gold_on_two_sheets_is_refused(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", a=[["id", "codes"], ["a", "I10"]], b=[["id", "codes"], ["b", "I10"]])
    with pytest.raises(InputError, match="sheet b has the same columns"):
        read_gold(path)


def test_sub_folders_and_markdown_are_read(tmp_path):
    for name in ("a.txt", "b.md", "10001", "README.md", "gold.csv", "ward/a.txt", "ward/3/c.txt", ".git/d.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("gout")
    (tmp_path / "ward/again").symlink_to(tmp_path)
    assert [note.id for note in read_notes(tmp_path) if note.text] == ["10001", "a", "b", "ward/a", "ward/3/c"]


@pytest.mark.parametrize("data", ["Type\u00a02 diabetes".encode() + b"\xe9.", b"\xef\xbb\xbfGout\x92s", b"Gout \x81."])
def test_utf8_with_a_stray_byte_is_never_garbled(tmp_path, data):
    (tmp_path / "n.txt").write_bytes(data)
    [note] = read_notes(tmp_path / "n.txt")
    assert "as UTF-8" in note.error


def test_nor_is_a_table_whose_stray_byte_comes_first(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"id,text\n1,\x92" + b" gout" * 30_000 + "\n2,type\u00a02 diabetes\n".encode())
    with pytest.raises(InputError, match="mixes text encodings"):
        read_notes(tmp_path / "t.csv")


def test_missing_and_cut_cells_fail_their_notes(tmp_path):
    cut = ("Gout.\n" * 6000)[:32_767]
    cells = ["NULL", "NA", "\\N", "#N/A", " nan ", cut, cut.replace("\n", "\r\n"), cut + "."]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *enumerate(cells)])
    *failed, whole = read_notes(tmp_path / "t.csv")
    assert ["missing value" in note.error for note in failed] == [True] * 5 + [False] * 2
    assert whole.text == cells[-1]
    with pytest.raises(InputError, match="missing value"):
        code_note("NULL")
