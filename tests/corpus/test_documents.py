"""Word, RTF and PDF files."""

import io
import json
import sys
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.cli import main
from treecoder.corpus import read_notes
from treecoder.corpus.documents import note_text
from treecoder.errors import InputError

SCHEMAS = "http://schemas.openxmlformats.org"
RTF = rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Assessment: Sj\'f6gren syndrome, {\b gout}.\par Denies asthma.}"


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body):
    kind = f"{SCHEMAS}/officeDocument/2006/relationships/officeDocument"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{kind}" Target="word/document.xml"/></Relationships>',
        )
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>',
        )
    return data.getvalue()


def pdf(*pages):
    """A page is its text, and whether it has a picture as large as a scan."""
    import numpy
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.fonttype": 42}), PdfPages(data := io.BytesIO()) as document:
        for text, is_scan in pages:
            figure = Figure(figsize=(10, 10))
            figure.text(0.1, 0.9, text)
            if is_scan:
                figure.figimage(numpy.eye(900))
            document.savefig(figure)
    return data.getvalue()


def test_without_the_extra_the_note_fails_with_the_cure(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    (tmp_path / "n.pdf").write_bytes(b"%PDF-1.7")
    [note] = read_notes(tmp_path)
    assert 'pip install ".[documents]"' in note.error and '"treecoder[documents] @ URL"' in note.error


@pytest.mark.real
def test_each_is_coded_and_the_report_shows_its_text(tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.docx").write_bytes(docx(paragraph("Assessment: gout.") + paragraph("Denies asthma.")))
    (notes / "b.doc").write_bytes(RTF.replace(rb"Sj\'f6gren syndrome, ", b""))
    (notes / "c.pdf").write_bytes(pdf(("Denies asthma.", False), ("Assessment: gout.", False)))
    out, page = tmp_path / "out.jsonl", tmp_path / "report.html"
    assert main(["code", str(notes), "-o", str(out)]) == 0
    assert main(["report", str(out), "--notes", str(notes), "-o", str(page)]) == 0
    for note, line in zip(read_notes(notes), out.read_text().splitlines(), strict=True):
        [code] = json.loads(line)["codes"]
        assert (code["code"], note.text[code["evidence"][0]["start"] : code["evidence"][0]["end"]]) == ("M10.9", "gout")
        assert json.dumps(note.text) in page.read_text(encoding="utf-8")


@pytest.mark.real
def test_word_keeps_rows_together_and_leaves_out_deletions():
    row = f"<w:tbl><w:tr><w:tc>{paragraph('Asthma')}</w:tc><w:tc>{paragraph('No')}</w:tc></w:tr></w:tbl>"
    edit = "<w:p><w:del><w:r><w:delText>Acne</w:delText></w:r></w:del><w:ins><w:r><w:t>Gout</w:t></w:r></w:ins></w:p>"
    assert note_text(docx(row + edit), "n.docx") == "Asthma|No\nGout"
    assert note_text(RTF, "n.rtf") == "Assessment: Sjögren syndrome, gout.\nDenies asthma."


@pytest.mark.real
def test_text_boxes_headers_and_unbreakable_hyphens_are_read():
    box = rb"{\shp{\*\shpinst\shptop9{\sp{\sn fFlipH}{\sv 0}}{\shptxt Acne\par}}{\shprslt Acne}}"
    assert note_text(b"\xef\xbb\xbf\r\n{\\rtf1{\\header Clinic\\par}Gout" + box + b"}", "n") == "Clinic\nGout\nAcne\n"
    hyphened = "<w:p><w:r><w:t>COVID</w:t><w:noBreakHyphen/><w:t>19</w:t></w:r></w:p>"
    assert note_text(docx(hyphened), "n.docx") == "COVID-19"


@pytest.mark.real
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pdf(("Has gout.", False), ("", True)), "OCR"),
        (lambda: pdf(("Fax from Ward 3", True)), "page 1: a picture"),
        (lambda: pdf(("secret", False))[:-900], "damaged"),
        (lambda: docx(paragraph("secret"))[:-40], "damaged"),
        (lambda: docx(paragraph("")), "holds no text"),
        (lambda: RTF[:-9], "unfinished"),
        (lambda: RTF.replace(rb"\b ", rb"\deleted "), "tracked deletions"),
        (lambda: RTF.replace(rb"\b ", rb"\strike "), "struck-out"),
        (lambda: docx("<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>secret</w:t></w:r></w:p>"), "struck-out"),
        (lambda: RTF.replace(rb"\b ", rb"\footnote "), "footnotes"),
    ],
)
def test_a_file_that_would_give_part_of_its_text_is_refused(make, message):
    with pytest.raises(InputError, match=message) as caught:
        note_text(make(), "n.docx")
    assert "secret" not in str(caught.value)


@pytest.mark.real
@given(st.sampled_from([RTF, docx(paragraph("Gout")), b"%PDF-1.7\n%%EOF"]), st.integers(5, 400), st.binary(max_size=9))
def test_any_damage_is_read_or_refused(data, place, noise):
    with suppress(InputError):
        assert note_text(data[:place] + noise + data[place + 3 :], "n").encode()
