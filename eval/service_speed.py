"""The notes a second of `treecoder serve` on loopback, beside `treecoder code`, and the service's memory.

    python eval/service_speed.py --data DIR [--notes 3000] [--rounds 3] [--requests 10000] [--mixed]

Speed: both code the same notes on all cores, in turn, and each round starts both anew. The command's time is less that
of a run on one note, and the service's starts once it is listening. This script is the client, on the same cores.
Memory: the resident size of the service and its workers, while every request has a text of its own. The sum counts
shared pages more than once. It reads /proc, so it needs Linux.
"""

import json
import os
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from common import arguments, measure, print_heading, print_row, treecoder
from runs_common import texts, write_corpus
from support.service import Service, serving

CALLERS = 8
CHECKPOINTS = 10


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--notes", type=int, default=3000, help="in each timed run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, default=10_000, help="in the run that measures memory")
    parser.add_argument("--mixed", action="store_true", help="there, use three profiles and two releases")
    args = parser.parse_args()
    notes = texts(args.data, max(args.notes, args.requests))
    if args.rounds:
        speed(notes, args.notes, args.rounds)
    if args.requests:
        memory(notes, args.requests, args.mixed)


def speed(notes: list[str], count: int, rounds: int) -> None:
    print_heading("Round", "code: notes a second", "CPU ms a note", "serve: notes a second", "CPU ms a note", "Share")
    shares = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus, one = write_corpus(folder / "notes.jsonl", notes, count), write_corpus(folder / "one.jsonl", notes, 1)
        bodies = corpus.read_bytes().splitlines()
        measure(treecoder("code", one))  # compiles what is missing
        for number in range(1, rounds + 1):
            start_up = measure(treecoder("code", one))
            batch = measure(treecoder("code", corpus, "-o", output := folder / f"{number}.jsonl"))
            with serving() as service:
                cpu, started = cpu_seconds(service), time.perf_counter()
                replies = post(service, bodies)
                seconds, cpu = time.perf_counter() - started, cpu_seconds(service) - cpu
            if codes(replies) != codes(output.read_bytes().splitlines()):
                raise SystemExit("The service and the command gave different codes, so the figures are void.")
            batch_seconds, batch_cpu = batch.seconds - start_up.seconds, batch.cpu_seconds - start_up.cpu_seconds
            shares.append(batch_seconds / seconds)
            of_batch = round(count / batch_seconds), f"{1e3 * batch_cpu / count:.1f}"
            print_row(number, *of_batch, round(count / seconds), f"{1e3 * cpu / count:.1f}", f"{shares[-1]:.0%}")
    print(f"Median share: {median(shares):.0%}\n")


def memory(notes: list[str], count: int, is_mixed: bool) -> None:
    def body(number: int) -> bytes:
        text = f"Visit {number}.\n{notes[number % len(notes)]}"
        return json.dumps({"text": text, "age": 18 + number % 70, **(mixture(number) if is_mixed else {})}).encode()

    print(f"{len(notes):,} different notes")
    print_heading("Requests", "MB in all", "MB of each process")
    step = count // CHECKPOINTS
    with serving() as service:
        for done in range(0, count + 1, step):
            post(service, map(body, range(max(0, done - step), done)))
            sizes = [int(status[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6 for status in statuses(service)]
            print_row(done, round(sum(sizes)), " ".join(f"{size:.0f}" for size in sizes))


def mixture(number: int) -> dict[str, str]:
    if number % 10 == 0:  # with no date, since it takes minutes to embed each release's terms
        return {"profile": "mentions"}
    return {"profile": ("inpatient", "outpatient")[number % 2], "date": str(date(2026, 4, 1) + timedelta(number % 541))}


def post(service: Service, bodies: Iterable[bytes]) -> list[bytes]:
    """With the standard library's client, which takes the least from the cores that it shares with the service."""
    own = threading.local()

    def connect() -> None:
        own.connection = HTTPConnection(service.url.removeprefix("http://"))

    def send(body: bytes) -> bytes:
        own.connection.request("POST", "/v1/code", body, {"Content-Type": "application/json"})
        reply = own.connection.getresponse()
        if reply.status != 200:
            raise SystemExit(f"A request failed, so the figures are void: {reply.read().decode()}")
        return reply.read()

    with ThreadPoolExecutor(CALLERS, initializer=connect) as callers:
        return list(callers.map(send, bodies))


def codes(lines: list[bytes]) -> dict[str, list[dict]]:
    return {result["id"]: result["codes"] for result in map(json.loads, lines)}


def statuses(service: Service) -> list[list[str]]:
    """The fields of proc_pid_stat(5), from the third on."""
    processes = (service.process.pid, *service.workers())
    return [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in processes]


def cpu_seconds(service: Service) -> float:
    return sum(int(status[11]) + int(status[12]) for status in statuses(service)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
