"""A run against a faulty server, killed ten times, beside an unbroken run against the same server without faults.

    python eval/faults.py --data DIR

The faults are 429, 500, stalls, dropped connections, and cut-off or invalid JSON. Each kill is a SIGKILL at a random
moment. The command is then repeated until it succeeds. Exits with 1 if the outputs differ or an answer is bought twice.
"""

import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import arguments, measure, treecoder
from runs_common import coding_server, scripted_server, texts, use_an_empty_cache, write_corpus

from treecoder.models.cache import Cache, clear_cache
from treecoder.models.load import load_model
from treecoder.settings import Settings

MODEL = "openai:test"
MOST_RERUNS = 10


class Watch:
    """Injects the faults, and counts the requests whose answer is already in the cache when they arrive."""

    def __init__(self, url: str, fault: Callable[[object], object]) -> None:
        self._key = load_model(Settings(model=MODEL, base_url=url))._key
        self._cache, self._fault = Cache(), fault
        self.bought_twice = 0

    def is_stored(self, body: object) -> bool:
        return self._cache.get(self._key(body)) is not None

    def __call__(self, body: object) -> object:
        self.bought_twice += self.is_stored(body)
        return self._fault(body)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, default=40)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--strategy", default="paper")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as name, coding_server.coding_server(latency=0.02, owner="llamacpp") as server:
        use_an_empty_cache(folder := Path(name))
        corpus = write_corpus(folder / "notes.jsonl", texts(args.data, args.notes), args.notes)
        flags = [corpus, "--model", MODEL, "--base-url", server.url, "--strategy", args.strategy, "--timeout", 2]
        measure(treecoder("code", *flags, "-o", clean := folder / "clean.jsonl"))
        needed = len(server.requests)
        watch = Watch(server.url, scripted_server.random_faults(0.2, args.seed))
        if not all(map(watch.is_stored, server.requests)):
            raise SystemExit("The cache lacks answers of the unbroken run, so answers bought twice cannot be counted.")
        clear_cache()
        server.requests.clear()
        server.answered.clear()

        server.fault = watch
        again = treecoder("code", *flags, "-o", broken := folder / "broken.jsonl")
        kills = 0
        for _ in range(args.kills):
            moment = len(server.requests) + chance.randint(1, needed // args.kills)
            with subprocess.Popen(again, stderr=subprocess.DEVNULL) as child:
                while len(server.requests) < moment and child.poll() is None:
                    time.sleep(0.005)
                time.sleep(chance.uniform(0, 0.05))
                child.kill()
            kills += child.returncode < 0
        reruns = 1
        while subprocess.run(again, stderr=subprocess.DEVNULL).returncode and reruns < MOST_RERUNS:
            reruns += 1
        same = broken.read_bytes() == clean.read_bytes()

    for label, figure in {
        "Notes": args.notes,
        "Calls of the unbroken run": needed,
        "Calls with faults and kills": len(server.requests),
        "Faulty replies": len(server.requests) - len(server.answered),
        "Kills": kills,
        "Runs after the last kill": reruns,
        "Answers under way at a kill, asked again": len(server.answered) - needed,
        "Stored answers bought twice": watch.bought_twice,
        "Outputs are the same bytes": same,
    }.items():
        print(f"{label:<42}{figure!s:>6}")
    raise SystemExit(not same or watch.bought_twice > 0)


if __name__ == "__main__":
    main()
