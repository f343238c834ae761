from contextlib import suppress
from itertools import permutations

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder import Coder
from treecoder.cli import main
from treecoder.errors import InputError, SetupError
from treecoder.ontology import icd9_files, load_ontology
from treecoder.ontology.gems import load_gem
from treecoder.ontology.releases import add_release


def test_the_trees_dot_each_kind_of_code(icd9):
    diagnoses, procedures = load_ontology("icd9-32"), load_ontology("icd9-procedures-32")
    assert [diagnoses[code].code for code in ("591", "e8889", "v270", "25000")] == ["591", "E888.9", "V27.0", "250.00"]
    assert [node.code for node in diagnoses["250.42"].path] == ["240-279", "250", "250.4", "250.42"]
    assert [node.code for node in procedures["4701"].path] == ["42-54", "47", "47.0", "47.01"]
    assert diagnoses["386.00"].title == "Ménière's disease, unspecified"
    assert diagnoses["401"].default.code == "401.9"
    assert not diagnoses.is_billable("250.4")
    assert "40.19" not in diagnoses


@pytest.mark.parametrize("order", [1, -1])
def test_files_come_one_at_a_time_in_any_order(cms_files, order, capsys):
    for name in ("short titles", "titles", "from icd10", "to icd10")[::order]:
        assert main(["release", "add", str(cms_files[name])]) == 0
    assert "Use it with --system icd9." in capsys.readouterr().out
    [code] = Coder(system="icd9").code("Hypertension.").codes
    assert (code.code, code.description) == ("401.9", "Unspecified essential hypertension")


def test_each_missing_file_is_named_with_the_cure(cms_files):
    for missing, name in {
        "titles of diagnoses": "titles",
        "GEMs of diagnoses": "from icd10",
        "titles of procedures": "procedure titles",
        "GEMs of procedures": "to pcs",
    }.items():
        with pytest.raises(SetupError, match=f"{missing}.*treecoder release add"):
            Coder(system="icd9", procedures=True)
        add_release([cms_files[name]])


def test_procedure_gems_are_read_in_cms_layout(cms_files, tmp_path):
    (tmp_path / "a").write_text("4701  0DTJ4ZZ 10000\r\n0016  NoPCS   11000\r\n")
    (tmp_path / "b").write_text("0DTJ4ZZ 4701  10000\r\nXW033E5 NoI9  11000\r\n")
    assert add_release([tmp_path / "a", tmp_path / "b"]) == {"icd9-32": ["gem-to-pcs", "gem-from-pcs"]}
    gem = load_gem("icd9-procedures-32")
    assert (gem.scenarios("0DTJ4ZZ"), gem.sources("0DTJ4ZZ")) == ([[["4701"]]], ["4701"])
    assert gem.has_no_equivalent("XW033E5")


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("separator", ",;\t")
def test_a_gem_reads_the_same_with_its_columns_in_any_order(order, separator):
    rows = [("4701", "0DTJ4ZZ", "10000"), ("0016", "NOPCS", "11000"), ("283", "0CTPXZZ", "10111")]
    cells = [
        [f'"note, {at}"', str(at % 2), *(row[column] for column in order)]
        for at, row in enumerate([("icd9", "pcs", "flags"), *rows])
    ]
    content = "\n".join(["GEM of 2018", *map(separator.join, [*cells, [""] * 5])]).encode()
    assert icd9_files.part_of(content, "file") == icd9_files.TO_PCS
    assert icd9_files.gem_rows(content, "file") == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_titles_saved_again_read_the_same(cms_files, encoding):
    path = cms_files["titles"]
    path.write_text(path.read_text("latin-1"), encoding, newline="\r\n")
    add_release([path])
    assert load_ontology("icd9-32")["386.00"].title == "Ménière's disease, unspecified"


def test_titles_are_read_from_the_workbook(cms_files, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["DIAGNOSIS CODE", "LONG DESCRIPTION", "SHORT DESCRIPTION"])
    book.active.append(["V270", "Outcome of delivery, single liveborn", "Deliver-single liveborn"])
    book.save(tmp_path / "book")
    add_release([tmp_path / "book"])
    assert load_ontology("icd9-32")["V27.0"].title == "Outcome of delivery, single liveborn"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("I10     4019  10000\nR05     7862  00000\nR05 ", "damaged after 2 rows"),
        ("icd9,pcs,flags\n0001,6A750Z4,\n4701,0DTJ4ZZ,10000", "damaged after 0 rows"),
        ("icd9,pcs,flags\n1,6A750Z4,10000\n4701,0DTJ4ZZ,10000", "leading zeros"),
        ("7931  Lung field\nV270  Outcome of delivery, single liveborn", "earlier version"),
        ("00001 A00     0 Cholera\n00002 A000    1 Cholera due to Vibrio cholerae", "not a zip, ICD-9-CM's titles"),
        ("001 Heart transplant with MCC\n002 Heart transplant without MCC", "not a zip, ICD-9-CM's titles"),
        ("A000    Cholera due to Vibrio cholerae 01, biovar cholerae", "not a zip, ICD-9-CM's titles"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(cms_files, tmp_path, content, cause):
    (tmp_path / "wrong").write_text(content)
    with pytest.raises(InputError, match=cause):
        add_release([tmp_path / "wrong"])


def test_a_table_is_added_once_and_takes_no_name(cms_files):
    with pytest.raises(InputError, match="--name"):
        add_release([cms_files["titles"]], "mine")
    assert add_release([cms_files["titles"]] * 2) == {"icd9-32": ["titles"]}


@pytest.mark.parametrize("flags", ["--procedures", "--system icd9", "--release 2017"])
def test_a_dry_run_misses_the_tables_too(cms_files, tmp_path, capsys, flags):
    (note := tmp_path / "note.txt").write_text("Hypertension.")
    assert main(["code", str(note), "--dry-run", *flags.split()]) == 1
    assert "treecoder release add" in capsys.readouterr().err


_PIECES = ["4019", "I10", "0DTJ4ZZ", "NoDx", "V27.0", "10111", "0", "Cough", " ", " ", ",", '"', "\n", "\r\n", "\ufeff"]


@given(st.binary() | st.lists(st.sampled_from(_PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode()))
def test_a_file_that_is_recognised_can_be_read(content):
    part = None
    with suppress(InputError):
        part = icd9_files.part_of(content, "file")
    assert not part or (icd9_files.gem_rows if "gem" in part else icd9_files.title_rows)(content, "file")
