"""Compiled and downloaded files that a power cut or a full disk has damaged."""

import hashlib
import shutil

import pytest

from treecoder import Coder
from treecoder.candidates.embedding import Encoder
from treecoder.downloads import download
from treecoder.errors import SetupError
from treecoder.ontology import releases

DAMAGE = {
    "zeros": lambda whole: bytes(len(whole)),
    "zeros at the end": lambda whole: whole[: len(whole) // 2].ljust(len(whole), b"\0"),
    "cut": lambda whole: whole[: len(whole) // 2],
    "empty": lambda whole: b"",
}
TABULAR = """<ICD10CM.tabular><version>1999</version><chapter><name>13</name><desc>Joints</desc>
<section id="M10"><diag><name>M10</name><desc>Gout</desc></diag></section></chapter></ICD10CM.tabular>"""


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """That of a home with one small release, which is quick to compile again."""
    monkeypatch.setenv("TREECODER_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(releases, "_load", releases._load.__wrapped__)  # read the disk, as a new process does
    (tmp_path / "t.xml").write_text(TABULAR)
    releases.add_release([tmp_path / "t.xml"])
    return tmp_path / "home/compiled"


def coded(**settings):
    return [code.code for code in Coder(release="1999", **settings).code("Assessment: gout.").codes]


def spoil(path, damage):
    whole = path.read_bytes()
    path.unlink()  # an earlier coder may still have it mapped
    path.write_bytes(DAMAGE[damage](whole))
    return whole


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("tree-*/tree.msgpack", "zeros"),
        ("tree-*/tree.msgpack", "cut"),
        ("terms-*/concepts.npy", "zeros at the end"),
        ("terms-*/packed.npy", "cut"),
        ("terms-*/checksums.json", "empty"),
    ],
)
def test_a_damaged_compiled_file_is_made_again(compiled, capsys, file, damage):
    assert coded() == ["M10"]
    [path] = compiled.glob(file)
    spoil(path, damage)
    assert coded() == coded() == ["M10"]
    assert capsys.readouterr().err.count("is damaged") == 1


@pytest.mark.real
def test_damaged_embeddings_are_made_again(home, request):
    Encoder()
    compiled = request.getfixturevalue("compiled")
    shutil.copytree(home / "models", compiled.with_name("models"))
    assert coded(profile="mentions") == ["M10"]
    [path] = compiled.glob("vectors-*/vectors.npy")
    whole = spoil(path, "zeros at the end")
    assert coded(profile="mentions") == ["M10"] and path.read_bytes() == whole


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_downloaded_again_or_refused(compiled, monkeypatch, damage):
    served = [b"a whole model", b"a whole model", b"half a model"]
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download",
        lambda repository, file, revision, local_dir: (local_dir / file).write_bytes(served.pop(0)),
    )
    (compiled.with_name("models") / "a--b").mkdir(parents=True)
    model = "a/b", "model", "The cure.", None, hashlib.sha256(served[0]).hexdigest()
    whole = spoil(path := download(*model), damage)
    assert download(*model).read_bytes() == download(*model).read_bytes() == whole
    spoil(path, damage)
    with pytest.raises(SetupError, match="is damaged"):
        download(*model)
