"""A process that codes notes for another one. See `treecoder.runs.processes`."""

import gc
import json
import os
import sys

from treecoder.coder import Coder
from treecoder.corpus import Note


def main() -> None:
    gc.set_threshold(200_000)  # the tree and its terms live for good, and the default walks them again and again
    with os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8") as results:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for a result
        coder = Coder(**json.loads(sys.argv[1]))
        coder.code("Has gout.")  # loads what is loaded on first use, before any note waits for it
        print(json.dumps(coder.signature), file=results, flush=True)
        notes = (Note(*json.loads(line)) for line in sys.stdin.buffer)
        for result in coder.code_many(notes, jobs=1):
            print(result.model_dump_json(), file=results, flush=True)


if __name__ == "__main__":
    main()
