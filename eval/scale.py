"""Memory and rate of `treecoder code` with `builtin` on ten times the notes, and its time on ten times the length.

python eval/scale.py --data DIR [--notes 3000]
"""

import tempfile
import time
from pathlib import Path

from common import arguments, measure, treecoder
from runs_common import texts, use_an_empty_cache, write_corpus

from treecoder import Coder
from treecoder.text import is_english

FACTOR = 10
LENGTHS = (9_000, 90_000, 900_000)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, default=300, help="the smaller corpus; the larger has ten times as many")
    args = parser.parse_args()
    notes = list(filter(is_english, texts(args.data, max(args.notes, 1000))))
    compare_corpora(notes[: args.notes], args.notes)
    compare_lengths("\n".join(notes))


def compare_corpora(notes: list[str], count: int) -> None:
    print(f"{'Notes':>8}{'Processes':>11}{'Seconds':>9}{'Notes/s':>9}{'CPU ms/note':>13}{'Peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        use_an_empty_cache(Path(folder))
        for size, jobs in ((count, ["--jobs", 1]), (count, []), (FACTOR * count, [])):
            corpus = write_corpus(Path(folder, "notes.jsonl"), notes, size)
            seconds, cpu, peak, _ = measure(treecoder("code", corpus, "-o", output := Path(folder, "out.jsonl"), *jobs))
            output.unlink()
            processes = "one" if jobs else "all cores"
            print(
                f"{size:>8,}{processes:>11}{seconds:>9.1f}{size / seconds:>9.1f}{1e3 * cpu / size:>13.1f}{peak:>9.0f}"
            )


def compare_lengths(text: str) -> None:
    """Each length is timed on the same text, cut into pieces, after a pass that has filled every cache."""
    coder, text = Coder(), text[: LENGTHS[-1]]
    print(f"\n{'Characters':>11}{'CPU s/note':>12}{'Times the last':>16}")
    coder.code(text)
    last = None
    for length in LENGTHS:
        pieces = [text[start : start + length] for start in range(0, len(text), length)]
        start = time.process_time()
        for piece in pieces:
            coder.code(piece)
        seconds = (time.process_time() - start) / len(pieces)
        print(f"{length:>11,}{seconds:>12.3f}" + (f"{seconds / last:>16.1f}" if last else ""))
        last = seconds


if __name__ == "__main__":
    main()
