"""ICD-10-PCS as a tree, and how its files are added."""

import re
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import pcs

from treecoder import Coder, cli, code_note
from treecoder.errors import InputError, SetupError
from treecoder.ontology import load_ontology
from treecoder.ontology.pcs import load_procedures
from treecoder.ontology.releases import add_release


def test_files_are_told_by_their_content(tables):
    assert tables == {"pcs-2026": ["tables", "definitions"], "pcs-2025": ["index"]}
    assert load_ontology("pcs-2026") is load_procedures()


def test_a_file_of_another_kind_is_named_and_left_out(empty_cache, tmp_path, capsys):
    (other := tmp_path / "other.xml").write_text("<guide/>")
    assert "pcs-2026" in add_release([other, *pcs.write_files(tmp_path)])
    assert "other.xml holds no" in capsys.readouterr().err


def test_only_what_a_row_allows_is_a_code(tables):
    tree = load_procedures()
    assert [node.code for node in tree["0FT4"].leaves()] == ["0FT40ZZ", "0FT44ZG", "0FT44ZZ"]
    assert not tree.is_billable("0FT40ZG") and not tree.is_billable("0FT4")
    assert [node.code for node in tree["0ft44zz"].path] == ["0FT44ZZ"[:length] for length in range(1, 8)]
    assert tree["0FT44ZZ"].title == "Resection, Gallbladder, Percutaneous Endoscopic Approach"
    assert tree["0FT44"].default.code == "0FT44ZZ"


def test_twins_differ_only_in_side(tables):
    twins = load_procedures()["0UT14ZZ"].twins
    assert {side: node.code for side, node in twins.items()} == {
        "right": "0UT04ZZ",
        "left": "0UT14ZZ",
        "bilateral": "0UT24ZZ",
    }
    assert not load_procedures()["0UT94ZZ"].twins


def test_without_tables_one_line_says_how_to_get_them(empty_cache, tmp_path, capsys):
    (note := tmp_path / "n.txt").write_text("Appendectomy.")
    assert cli.main(["code", str(note), "--procedures"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "cms.gov" in line and "treecoder release add" in line
    with pytest.raises(SetupError):
        Coder(procedures=True)


def test_the_tables_alone_in_a_zip_are_enough(empty_cache, tmp_path):
    with zipfile.ZipFile(tmp_path / "cms.zip", "w") as archive:
        archive.writestr("Zip File 2/icd10pcs_tables_2026.xml", pcs.tables())
    add_release([tmp_path / "cms.zip"])
    assert code_note("PROCEDURE: Laparoscopic appendectomy.", procedures=True).procedures[0].code == "0DTJ4ZZ"


def test_the_newest_tables_are_used_unless_a_date_says_otherwise(empty_cache, tmp_path):
    add_release(pcs.write_files(tmp_path))
    coder = Coder(procedures=True)
    [failed] = coder.code_many([{"id": "a", "text": "Appendectomy.", "date": "2026-10-01"}])
    assert re.search(r"only of 2026\. Download the 2027 .*cms\.gov.*release add ZIP.*leave the date out", failed.error)
    (tmp_path / "next").write_text(pcs.tables(2027))
    add_release([tmp_path / "next"])
    coder = Coder(procedures=True)
    releases = [coder.code("Appendectomy.", date=day).procedure_release for day in (None, "2026-09-30", "2026-10-01")]
    assert releases == ["pcs-2027", "pcs-2026", "pcs-2027"]


def test_lookup(tables, capsys):
    for query, shown in {
        "0dtj4zz": "0DTJ4ZZ is billable",
        "0DTJ --procedures": "Vermiform appendix",
        "--procedures laparoscopic cholecystectomy": "0FT44ZZ is billable",
    }.items():
        assert cli.main(["lookup", *query.split()]) == 0
        assert shown in capsys.readouterr().out
    assert cli.main(["lookup", "0DTJ8ZZ"]) == 1
    assert "as far as 0DTJ" in capsys.readouterr().err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.data())
def test_damaged_tables_are_refused_or_load(empty_cache, tmp_path, data):
    pieces = pcs.tables().replace("><", ">\n<").splitlines()
    start = data.draw(st.integers(1, len(pieces) - 2))
    del pieces[start : start + data.draw(st.integers(1, 8))]
    (tmp_path / "t.xml").write_text("".join(pieces))
    with suppress(InputError):
        add_release([tmp_path / "t.xml"])
        assert all(len(node.code) == 7 for node in load_procedures().root.leaves())
