"""How busy `treecoder code` keeps a scripted loopback server, and the CPU time that it takes for each call.

    python eval/throughput.py --data DIR [--concurrency 8 32]

"Use" is the rate of calls, as a share of the most that the concurrency and the latency allow.
CPU time is the whole command's, less that of a run on one note.
"""

import tempfile
import time
from itertools import product
from pathlib import Path

from common import arguments, measure, treecoder
from runs_common import coding_server, texts, use_an_empty_cache, write_corpus

CALLS_A_NOTE = {"direct": 1, "guided": 3, "paper": 9}
"""About what the scripted answers lead to. It only sizes the corpus."""


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--concurrency", type=int, nargs="+", default=[8])
    parser.add_argument("--latency", type=float, default=0.2, help="the server's, in seconds")
    parser.add_argument("--seconds", type=float, default=25, help="about how long each run is to take")
    args = parser.parse_args()
    notes = texts(args.data, 1000)
    print(f"{'Strategy':<9}{'Limit':>6}{'Most in flight':>16}{'Calls':>7}{'Calls/s':>9}{'Use':>6}{'CPU ms/call':>13}")
    with tempfile.TemporaryDirectory() as folder:
        use_an_empty_cache(Path(folder))
        for strategy, limit in product(CALLS_A_NOTE, args.concurrency):
            count = round(args.seconds * limit / args.latency / CALLS_A_NOTE[strategy])
            print(row(Path(folder), notes, count, strategy, limit, args.latency), flush=True)


def row(folder: Path, notes: list[str], count: int, strategy: str, limit: int, latency: float) -> str:
    arrivals: list[float] = []
    with coding_server.coding_server(latency=latency, fault=lambda _: arrivals.append(time.perf_counter())) as server:
        flags = [*coding_server.flags(server, strategy), "--concurrency", limit]
        start_up = measure(treecoder("code", write_corpus(folder / "one.jsonl", notes[-1:], 1), *flags)).cpu_seconds
        arrivals.clear()
        corpus = write_corpus(folder / "notes.jsonl", notes, count)
        output = folder / f"{strategy}-{limit}.jsonl"
        cpu = measure(treecoder("code", corpus, "-o", output, *flags)).cpu_seconds - start_up
    calls = len(arrivals)
    rate = calls / (arrivals[-1] + latency - arrivals[0])
    figures = f"{calls:>7}{rate:>9.1f}{rate * latency / limit:>6.0%}{1e3 * cpu / calls:>13.1f}"
    return f"{strategy:<9}{limit:>6}{server.most_busy:>16}{figures}"


if __name__ == "__main__":
    main()
