"""Data frames, and the recipes in examples/."""

import runpy
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from treecoder import Coder, to_pandas

pytestmark = pytest.mark.real

EXAMPLES = Path(__file__).parents[1] / "examples"
NOTES = {"007": "Assessment: gout and hypertension.", "none": "Feels well.", "empty": ""}


def test_a_frame_has_a_row_for_each_code_and_tells_failure_from_no_codes():
    results = Coder().code_many(NOTES)
    frame = results.to_pandas()
    assert frame[["id", "code", "complete"]].fillna({"code": ""}).values.tolist() == [
        *(["007", code.code, True] for code in results[0].codes),
        ["none", "", True],
        ["empty", "", False],
    ]
    assert to_pandas(iter(results)).equals(frame) and to_pandas(results[0]).equals(frame[:2])
    assert to_pandas([]).dtypes.equals(frame.dtypes) and frame["principal_rank"].dtype == "Int8"


def test_a_frame_may_name_its_columns_as_a_table_does():
    from pandas import DataFrame

    [result] = Coder().code_many(DataFrame({"Note ID": ["n7"], "note_text": ["Assessment: gout."], 0: [1]}))
    assert (result.id, [code.code for code in result.codes]) == ("n7", ["M10.9"])


def test_the_spacy_component():
    import spacy
    from spacy.tokens import Doc

    runpy.run_path(str(EXAMPLES / "spacy_component.py"))
    nlp = spacy.blank("en")
    nlp.add_pipe("treecoder", config={"settings": {"profile": "outpatient"}})
    doc = Doc(nlp.vocab).from_bytes(nlp("🩺 Assessment: gout. Probable pneumonia. Denies cough.").to_bytes())
    assert [(span.text, span.label_) for span in doc.spans["icd"]] == [("gout", "M10.9")]
    assert doc._.coded["codes"][0]["code"] == "M10.9"


def test_the_ray_script(ray, tmp_path, monkeypatch, capsys):
    pyarrow.parquet.write_table(
        pyarrow.table({"id": list(NOTES), "text": list(NOTES.values())}), tmp_path / "n.parquet"
    )
    monkeypatch.setattr("sys.argv", ["ray_data.py", str(tmp_path / "n.parquet")])
    table = runpy.run_path(str(EXAMPLES / "ray_data.py"))["table"]
    assert sorted(table["code"].dropna()) == ["I10", "M10.9"]
    assert "Failed: ['empty']" in capsys.readouterr().out
