"""What a home that is still empty needs from the network."""

import json
import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def treecoder(tmp_path):
    (tmp_path / "note.txt").write_text("Assessment: gout.")

    def run(*arguments, home, offline):
        variables = os.environ | {"TREECODER_HOME": str(home)}
        if offline:
            variables |= {
                "HF_HUB_OFFLINE": "1",
                "HF_HOME": str(tmp_path / "hub"),
                "HF_HUB_CACHE": str(tmp_path / "hub"),
            }
        command = [sys.executable, "-m", "treecoder", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run


def codes(done):
    assert done.returncode == 0, done.stderr
    return [code["code"] for code in json.loads(done.stdout)["codes"]]


def test_the_default_profile_downloads_nothing_and_mentions_names_prepare(treecoder, tmp_path):
    home = tmp_path / "home"
    assert codes(treecoder("code", "note.txt", "--json", home=home, offline=True)) == ["M10.9"]
    assert (home / "compiled").is_dir() and not (home / "models").exists()
    refused = treecoder("code", "note.txt", "--profile", "mentions", home=home, offline=True)
    assert refused.returncode == 1 and "treecoder prepare" in refused.stderr
    assert "Downloading Xenova/all-MiniLM-L6-v2/" in refused.stderr


@pytest.mark.real
def test_a_copy_of_a_prepared_home_serves_mentions_and_each_release_offline(treecoder, tmp_path):
    prepared = treecoder("prepare", home=tmp_path / "home", offline=False)
    assert prepared.returncode == 0, prepared.stderr
    copy = shutil.copytree(tmp_path / "home", tmp_path / "copy")
    shutil.rmtree(tmp_path / "home")
    files = set(copy.rglob("*"))
    assert "M10.9" in codes(treecoder("code", "note.txt", "--json", "--profile", "mentions", home=copy, offline=True))
    (tmp_path / "dated.csv").write_text("id,date,text\na,2026-05-14,Assessment: gout.\n")
    dated = treecoder("code", "dated.csv", "--json", "--profile", "mentions", home=copy, offline=True)
    assert "M10.9" in codes(dated) and json.loads(dated.stdout)["release"] == "2026-04"
    assert {path for path in set(copy.rglob("*")) - files if path.is_file()} == set()
