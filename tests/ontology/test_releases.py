import functools
import http.server
import shutil
import threading
import zipfile
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from treecoder import Coder
from treecoder.cli import main
from treecoder.errors import InputError, SettingsError, SetupError
from treecoder.ontology import load_ontology, release_in_force
from treecoder.ontology.code_tables import look_up
from treecoder.ontology.index import read_index
from treecoder.ontology.releases import INDEX_PARTS, add_release, list_releases, part_of

TABULAR = """<ICD10CM.tabular><version>1999</version><chapter><name>14</name><desc>Some diseases (A00-T99)</desc>
<section id="A00-T99"><desc>A block (A00-T99)</desc>
<diag><name>C64</name><desc>Malignant neoplasm of kidney</desc></diag>
<diag><name>E85</name><desc>Amyloidosis</desc></diag>
<diag><name>I43</name><desc>Cardiomyopathy in diseases classified elsewhere</desc></diag>
<diag><name>N18</name><desc>Chronic kidney disease</desc><excludes1><note/></excludes1><sevenChrNote/>
  <diag><name>N18.3</name><desc>Chronic kidney disease, stage 3</desc></diag>
  <diag><name>N18.9</name><desc>Chronic kidney disease, unspecified</desc></diag></diag>
<diag><name>T39</name><desc>Poisoning by analgesics</desc>
  <sevenChrDef><extension char="A">initial encounter</extension></sevenChrDef></diag>
</section></chapter></ICD10CM.tabular>"""
INDEX = """<ICD10CM.index><version>1999</version><letter>
<mainTerm><title>Waxy<nemod>(glassy)</nemod></title>
  <term level="1"><title>heart</title><code>E85</code><manif>I43</manif></term></mainTerm>
<mainTerm><title>Lardaceous, lardy</title><see>Waxy</see></mainTerm>
<mainTerm><title>Circle</title><see>Circle, round</see></mainTerm><mainTerm><title/></mainTerm>
</letter></ICD10CM.index>"""
TABLE = """<ICD10CM.index><version>1999</version><indexHeading><head>{}</head></indexHeading>
<letter><mainTerm><title>{}</title>{}</mainTerm></letter></ICD10CM.index>"""
DRUG = TABLE.format("Substance", "Fictamol", '<cell col="2">T39</cell><cell col="6">--</cell>')
NEOPLASM = TABLE.format("Neoplasm", "Neoplasm", '<term><title>nephros</title><cell col="2">C64.-</cell></term>')


@pytest.fixture
def cdc_zip(tmp_path, monkeypatch):
    monkeypatch.setenv("TREECODER_HOME", str(tmp_path / "home"))
    with zipfile.ZipFile(path := tmp_path / "cdc.zip", "w") as archive:
        for name, content in {
            "a/t.XML": TABULAR,
            "i.xml": INDEX,
            "d.xml": DRUG,
            "n.xml": NEOPLASM,
            "x.pdf": "",
        }.items():
            archive.writestr(name, content)
    return path


def codes(coder, text):
    return {code.code for code in coder.code(text).codes}


def test_two_releases_are_open_at_once(ontology, cdc_zip):
    assert main(["release", "add", str(cdc_zip)]) == 0
    assert load_ontology("1999").is_billable("N18.3")
    assert not ontology.is_billable("N18.3")
    result = Coder(release=1999).code("CKD stage 3.")
    assert (result.release, [code.code for code in result.codes]) == ("1999", ["N18.3"])


def test_the_index_and_its_tables_give_candidates(cdc_zip):
    add_release([cdc_zip])
    indexed, bare = Coder(release="1999", index="1999"), Coder(release="1999")
    for note, expected in {
        "Waxy glassy heart.": {"E85", "I43"},
        "Overdose of fictamol.": {"T39.XXXA"},
        "Carcinoma of the nephros.": {"C64"},
    }.items():
        assert codes(indexed, note) == expected
        assert codes(bare, note) != expected


def test_a_cross_reference_gives_candidates(cdc_zip):
    add_release([cdc_zip])
    assert {"E85", "I43"} <= set(Coder(release="1999", index="1999", trace=True).code("Lardy heart.").trace.leads)


def test_an_index_alone_serves_another_tree(cdc_zip, tmp_path):
    for name, content in {"tree": TABULAR, "words": INDEX}.items():
        (tmp_path / name).write_text(content)
        add_release([tmp_path / name], name)
    assert "E85" in codes(Coder(release="tree", index="words"), "Waxy heart.")
    with pytest.raises(SetupError, match="--index words"):
        Coder(release="words")
    with pytest.raises(SettingsError, match="no alphabetic index"):
        Coder(release="tree", index="tree")


@pytest.mark.parametrize(
    ("file", "written", "name"),
    [
        ("cdc.zip", "cdc.zip", "1999"),
        ("icd10cm-table and index-1999.zip", "icd10cm-table and index-1999.zip", "1999"),
        ("Table and Index-April-1999.zip", "Table%20and%20Index-April-1999.zip", "1999-04"),
        ("1999-Update/tables.zip", "1999-Update/tables.zip", "1999-04"),
    ],
)
def test_a_release_is_added_by_url(cdc_zip, file, written, name):
    (served := cdc_zip.parent / "served" / file).parent.mkdir(parents=True)
    shutil.copy(cdc_zip, served)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=cdc_zip.parent / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert list(add_release([f"http://127.0.0.1:{server.server_port}/{written}"])) == [name]
    assert list_releases()[name] == ["drug", "index", "neoplasm", "tabular"]


def test_an_april_update_keeps_its_dates_under_any_name(cdc_zip, tmp_path, capsys):
    (folder := tmp_path / "april").mkdir()
    for path, member in {folder / "year.zip": "tabular.xml", folder / "a.zip": "tabular-April-2025.xml"}.items():
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(member, TABULAR.replace("1999", "2025"))
    assert (*add_release([folder / "year.zip"]), *add_release([folder / "a.zip"], "spring")) == ("2025", "spring")
    assert [release_in_force(date(2025, month, 1)) for month in (3, 4)] == ["2025", "spring"]
    assert main(["release", "list"]) == 0
    assert [line.split()[:4] for line in capsys.readouterr().out.splitlines()] == [
        ["2027", "2026-10-01", "to", "2027-09-30"],
        ["2026-04", "2026-04-01", "to", "2026-09-30"],
        ["2025", "2024-10-01", "to", "2025-09-30"],
        ["spring", "2025-04-01", "to", "2025-09-30"],
    ]


def test_the_cdcs_files_take_the_place_of_a_bundled_release(cdc_zip, tmp_path):
    (tmp_path / "t.xml").write_text(TABULAR.replace("1999", "2027"))
    (tmp_path / "drug-April-1-2026-XML.xml").write_text(DRUG.replace("1999", "2026"))
    assert add_release([tmp_path / "t.xml"]) == {"2027": ["tabular"]}
    assert codes(Coder(), "CKD stage 3.") == {"N18.3"}
    assert add_release([tmp_path / "drug-April-1-2026-XML.xml"]) == {"2026-04": ["drug"]}
    assert list_releases()["2026-04"] == ["drug", "tabular"]


def test_a_phrase_and_a_rule_follow_a_code_that_an_added_release_splits(cdc_zip, tmp_path):
    def diag(code, title, *children):
        return f"<diag><name>{code}</name><desc>{title}</desc>{''.join(children)}</diag>"

    kinds = diag("Q87.890", "Stickler syndrome"), diag("Q87.891", "Late Alstrom syndrome"), diag("Q87.899", "Other")
    split = diag("Q87", "Syndromes", diag("Q87.89", "Other syndromes", *kinds))
    split += diag("Z86", "History", diag("Z86.12", "Past polio", diag("Z86.129", "Past polio, unspecified")))
    (tmp_path / "t.xml").write_text(TABULAR.replace("<diag><name>T39", f"{split}<diag><name>T39"))
    [name] = add_release([tmp_path / "t.xml"])
    coder = Coder(release=name)
    assert codes(coder, "Assessment: Stickler syndrome.") == {"Q87.890"}
    assert codes(coder, "Assessment: Alstrom syndrome.") == {"Q87.899"}
    assert coder.ontology.assigned(*look_up("personal-history", "A80.9")).code == "Z86.129"


@pytest.mark.parametrize("name", ["1999", "2026-04", "../up", "none"])
def test_a_taken_or_unsafe_name_is_refused(cdc_zip, name):
    add_release([cdc_zip])
    with pytest.raises(InputError, match="--name"):
        add_release([cdc_zip], name)


@pytest.mark.parametrize("source", ["http://127.0.0.1:port/a.zip", "http://[127.0.0.1/a.zip", "missing.zip"])
def test_an_unreadable_source_is_named(cdc_zip, source):
    with pytest.raises(InputError, match="Cannot read"):
        add_release([source])


def test_a_day_picks_its_release(cdc_zip, tmp_path):
    assert release_in_force(date(2026, 10, 1)) == release_in_force(date(2027, 9, 30)) == "2027"
    assert release_in_force(date(2026, 4, 1)) == release_in_force(date(2026, 9, 30)) == "2026-04"
    with pytest.raises(InputError, match=r"fiscal year 2026.*treecoder release add"):
        release_in_force(date(2026, 3, 31))
    (tmp_path / "t.xml").write_text(TABULAR.replace("1999", "2026"))
    add_release([tmp_path / "t.xml"], "autumn")
    assert release_in_force(date(2025, 10, 1)) == release_in_force(date(2026, 3, 31)) == "autumn"
    assert release_in_force(date(2026, 4, 1)) == "2026-04"
    with pytest.raises(InputError, match="before 1 October 2015"):
        release_in_force(date(2015, 9, 30))


def test_an_unknown_release_names_the_cure(cdc_zip):
    with pytest.raises(SetupError, match="treecoder release add"):
        Coder(release="2031")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([TABULAR, INDEX, DRUG, NEOPLASM, None]), st.integers(0, 700), st.integers(1, 90))
def test_a_damaged_file_is_read_or_refused_whole(cdc_zip, content, at, length):
    whole = content.encode() if content else cdc_zip.read_bytes()
    (damaged := cdc_zip.with_name("damaged")).write_bytes(whole[:at] + whole[at + length :])
    before = list_releases()
    try:
        [name] = add_release([damaged], f"r{len(before)}")
    except InputError:
        assert list_releases() == before
    else:
        read_index({part: path for part in INDEX_PARTS if (path := part_of(name, part))})
        assert content != TABULAR or load_ontology(name).root.children
