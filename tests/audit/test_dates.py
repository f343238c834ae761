"""An encounter is audited under the release in force on its date."""

import json

from treecoder import cli
from treecoder.audit import Auditor

NOTE = "Assessment: dilated cardiomyopathy."


def audited(capsys, *arguments):
    status = cli.main(["audit", *map(str, arguments), "--json"])
    audits = json.loads(capsys.readouterr().out)["audits"]
    return status, [(each["release"], [problem["kind"] for problem in each["problems"]]) for each in audits], audits


def test_a_date_column_picks_each_encounters_release(tmp_path, capsys):
    rows = [f"{id},I42.0,{day},{NOTE}" for id, day in enumerate(["2026-09-30", "2026-10-01", "", "2024-01-01"])]
    (table := tmp_path / "codes.csv").write_text("\n".join(["id,codes,discharge_date,text", *rows]))
    for flags in ([], ["--no-notes"]):
        status, found, audits = audited(capsys, table, *flags)
        assert (status, found) == (1, [("2026-04", []), ("2027", ["invalid"]), ("2027", ["invalid"]), ("", [])])
        assert "It was billable in 2026-04" in audits[2]["problems"][0]["reason"]
        assert not audits[3]["complete"] and "treecoder release add" in audits[3]["error"]


def test_the_notes_table_can_give_the_date_and_sex(tmp_path, capsys):
    (codes := tmp_path / "codes.csv").write_text("id,codes\na,I42.0\nb,C50.911\n")
    (notes := tmp_path / "notes.csv").write_text(
        f"id,text,date,sex\na,{NOTE},2026-09-30,\nb,Assessment: right breast cancer.,,M\n"
    )
    _, found, _ = audited(capsys, codes, "--notes", notes)
    assert found[0] == ("2026-04", []) and "conflict" in found[1][1]


def test_one_encounter_takes_a_date():
    assert Auditor().audit(["I42.0"], NOTE, date="2026-09-30").problems == []
    assert [problem.instead for problem in Auditor().audit(["I42.0"], NOTE).problems] == ["I42.00"]
