import io
import subprocess
import sys

import pytest
from openpyxl import Workbook
from support.mimic import write_mimic

from treecoder.corpus import Note, read_notes
from treecoder.errors import InputError


def test_a_folder_keeps_line_ends_and_lets_bad_files_fail_alone(tmp_path):
    files = {
        "a.TXT": b"\xef\xbb\xbfone\r\ntwo",
        "a.pdf": b"%PDF-",
        "b.txt": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0",
        "c.docx": b"PK\x03\x04",
        "d.txt": b" \n",
        "e.1.txt": b"38 \xb0C",
        "._a.txt": b"\0",
        "gold.tsv": b"a\tI10",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    notes = read_notes(tmp_path)
    a, b, c, d, e = notes
    assert (a, e) == (Note("a", "one\r\ntwo"), Note("e.1", "38 °C"))
    assert "binary" in b.error and "Word" in c.error and "empty" in d.error
    assert notes.ids() == ["a", "b", "c", "d", "e.1"]
    assert not notes.is_mimic


def test_bad_rows_fail_alone(tmp_path):
    (tmp_path / "t.csv").write_text("Note ID,Note Text\n01,gout\n02,\n,asthma\n04,cough, fever\n05,acne\n")
    (tmp_path / "t.jsonl").write_text('{"id": 1, "text": ["x"]}\n{"id": 2, "te\n{"id": 3, "text": "acne \\ud83d"}\n')
    notes = list(read_notes([tmp_path / "t.csv", tmp_path / "t.jsonl"]))
    assert [note for note in notes if not note.error] == [Note("01", "gout"), Note("05", "acne"), Note("3", "acne ?")]
    assert [note.id for note in notes if note.error] == ["02", "t.csv:4", "04", "1", "t.jsonl:2"]


def test_a_note_that_excel_cut_off_fails(tmp_path):
    book = Workbook()
    for row in (["id", "text"], [1, "a" * 40_000]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    [note] = read_notes(tmp_path / "t.xlsx")
    assert "cut off" in note.error


def test_unusual_columns_need_their_flags(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("ref,story\nr1,gout\n")
    with pytest.raises(InputError, match="--text-column"):
        read_notes(path)
    with pytest.raises(InputError, match=r"ref, story.*--id-column"):
        read_notes(path, text_column="story")
    assert list(read_notes(path, "REF", "story")) == [Note("r1", "gout")]


def test_duplicate_ids_are_named_across_inputs(tmp_path):
    (tmp_path / "n1.txt").write_text("gout")
    (tmp_path / "t.csv").write_text("id,text\nn1,acne\nn2,asthma\n")
    with pytest.raises(InputError, match=r"one note: n1\."):
        read_notes([tmp_path / "n1.txt", tmp_path / "t.csv"]).ids()


def test_a_spreadsheet_saved_as_unicode_text_is_a_table(tmp_path):
    (tmp_path / "t.txt").write_text("ID\tText\nn1\tgout\n", encoding="utf-16")
    assert list(read_notes(tmp_path / "t.txt")) == [Note("n1", "gout")]


def test_a_table_with_no_rows_is_refused_at_once(tmp_path):
    (tmp_path / "n.csv").write_text("id,text\n")
    with pytest.raises(InputError, match="no notes"):
        read_notes(tmp_path / "n.csv")


def test_standard_input_is_one_note(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Sj\xf6gren")))
    notes = read_notes("-")
    assert list(notes) == list(notes) == [Note("stdin", "Sjögren")]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"id": "a", "text": "gout"}\n')))
    with pytest.raises(InputError, match="holds a table"):
        read_notes("-")


def test_a_codiesp_split_gives_its_english_notes(tmp_path):
    for folder, text in (("text_files", "gota"), ("text_files_en", "gout")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "S1.txt").write_text(text)
    assert list(read_notes(tmp_path)) == [Note("S1", "gout")]
    assert list(read_notes(tmp_path / "text_files")) == [Note("S1", "gota")]


def test_mimic_notes_are_admissions_with_their_addenda(tmp_path):
    write_mimic(tmp_path)
    notes = read_notes(tmp_path)
    assert notes.is_mimic
    assert notes.ids() == ["21", "22", "23"]
    assert next(iter(notes)).text == " \nChronic kidney disease, stage 3a.\n\nAlso hypertension."
    assert read_notes(tmp_path, id_column="note_id").ids() == ["1-DS-1", "1-DS-2", "1-AD-1", "2-DS-1"]


def test_a_mimic_note_saved_as_text_is_still_mimic(tmp_path):
    (tmp_path / "n.txt").write_text(" \nName:  ___        Unit No:   ___\n\nGout.")
    assert read_notes(tmp_path / "n.txt").is_mimic


def test_reading_a_text_file_imports_nothing_heavy(tmp_path):
    (tmp_path / "n.txt").write_text("gout")
    program = "import sys, treecoder.corpus as c; list(c.read_notes(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, tmp_path / "n.txt"], text=True).split()
    assert not {"numpy", "pyarrow", "python_calamine", "scipy"}.intersection(loaded)


def test_gold_may_name_a_note_by_its_file(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.txt").write_text("gout\0")
    assert list(read_notes(tmp_path, only=["b.txt"])) == [Note("b.txt", "gout ")]
