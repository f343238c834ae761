"""What the benchmarks of whole runs share: their notes, a scripted server and an empty cache."""

import json
import os
import sys
from itertools import cycle, islice
from pathlib import Path

from common import measure, treecoder

from treecoder.corpus import read_notes
from treecoder.storage import home

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import coding_server as coding_server
from support import scripted_server as scripted_server


def texts(data: Path, count: int) -> list[str]:
    """The first `count` of CodiEsp's unlabelled notes."""
    return [note.text for note in islice(read_notes(data / "codiesp/background/text_files_en"), count) if note.text]


def write_corpus(path: Path, notes: list[str], count: int) -> Path:
    """Repeats the notes as needed. A first line makes each one different, so that no answer comes from a cache."""
    with path.open("w") as file:
        for number, text in enumerate(islice(cycle(notes), count)):
            print(json.dumps({"id": f"n{number}", "text": f"Visit {number}.\n{text}"}), file=file)
    return path


def use_an_empty_cache(folder: Path) -> None:
    """Make `folder` the home of later commands. It shares everything with the usual one but the stored answers."""
    measure(treecoder("code", Path(__file__).parents[1] / "examples/clinic-visit.txt"))  # compiles what is missing
    for path in home().iterdir():
        if path.name != "cache":
            (folder / path.name).symlink_to(path)
    os.environ["TREECODER_HOME"] = str(folder)
