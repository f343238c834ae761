"""The worksheet that the guidelines edit: one verdict for each code so far, those dropped, and why."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from treecoder.ontology import Node, Ontology
from treecoder.ontology.references import CodeSet
from treecoder.questions import Verdict, pooled_reasons
from treecoder.result import Status
from treecoder.text import Document, Mention, Patient
from treecoder.text.words import Word, normaliser


class Worksheet:
    """The codes of one note as the rules change them. Without a note, the rules that need one do nothing."""

    def __init__(
        self, ontology: Ontology, document: Document | None = None, patient: Patient | None = None, is_stay: bool = True
    ) -> None:
        self.ontology = ontology
        self.is_stay = is_stay
        self.document = document or Document("")
        self.patient = patient or self.document.patient
        self.entries: dict[str, Verdict] = {}
        self.dropped: dict[str, Verdict] = {}
        self.successors: dict[str, str] = {}
        """For a dropped code, the one that reports its condition in its place."""
        self.sources: dict[str, list[str]] = {}
        """For a code that a rule entered, those that it follows from."""

    def __iter__(self) -> Iterator[Verdict]:
        """The entries as they stand now, less any that is dropped on the way."""
        return filter(self.holds, list(self.entries.values()))

    def holds(self, *entries: Verdict) -> bool:
        return all(self.entries.get(entry.node.code) is entry for entry in entries)

    def having(self, codes: CodeSet) -> list[Verdict]:
        return [entry for code, entry in self.entries.items() if code in codes]

    def in_group(self, group: str) -> list[Verdict]:
        return [entry for entry in self.entries.values() if group in entry.node.groups]

    def successor(self, code: str) -> str | None:
        """The code that reports a dropped code's condition once every rule has had its turn."""
        seen = set()
        while code not in self.entries and code not in seen:
            seen.add(code)
            code = self.successors.get(code, code)
        return code if seen and code in self.entries else None

    def enter(self, verdicts: Iterable[Verdict]) -> None:
        """Pool what is known of each code. Its most authoritative mention gives the status."""
        grouped: dict[tuple[str, bool], list[Verdict]] = {}
        for verdict in verdicts:
            grouped.setdefault((verdict.node.code, verdict.is_dropped), []).append(verdict)
        for (code, is_dropped), alike in grouped.items():
            entries = self.dropped if is_dropped else self.entries
            alike = [entries[code], *alike] if code in entries else alike
            entries[code] = replace(
                min(alike, key=lambda verdict: (place(verdict)[0], verdict.status != "present")),
                probability=max(verdict.probability for verdict in alike),
                mentions=tuple(mention for verdict in alike for mention in verdict.mentions),
                reasons=pooled_reasons(alike),
            )

    def drop(self, entry: Verdict, why: str, guideline: str | None) -> None:
        self.entries.pop(entry.node.code).explain("dropped", why, guideline)
        self.enter([entry])

    def absorb(self, entry: Verdict, into: Verdict, why: str, guideline: str | None) -> None:
        """Drop a code for another name of the same condition, which takes over its evidence."""
        self.successors[entry.node.code] = into.node.code
        into.mentions = tuple(dict.fromkeys(into.mentions + entry.mentions))
        if entry.principal is not None:
            into.principal = entry.principal if into.principal is None else max(into.principal, entry.principal)
        self.drop(entry, why, guideline)

    def derive(
        self, node: Node, replaced: Sequence[Verdict], why: str, guideline: str | None, kept: Iterable[Verdict] = ()
    ) -> None:
        """Enter a code that follows from others. It is as sure as the least sure of them."""
        sources = [*replaced, *kept]
        gone = [entry for entry in replaced if entry.node is not node]
        if node.code not in self.entries:
            status: Status = next((entry.status for entry in sources if entry.status != "present"), "present")
            self.entries[node.code] = Verdict(
                min(entry.probability for entry in sources), node, status, principal=sources[0].principal
            )
            self.entries[node.code].explain("changed" if gone else "added", why, guideline)
            self.sources[node.code] = [entry.node.code for entry in sources]
        derived = self.entries[node.code]
        derived.mentions = tuple({mention: None for entry in (derived, *sources) for mention in entry.mentions})
        for entry in gone:
            self.absorb(entry, derived, f"Reported as {node.code}. {why}", guideline)


def place(entry: Verdict) -> tuple[int, int]:
    """Sorts first for the code that the note puts first: the rank of its best section, then its offset there."""
    return min(((mention.rank, mention.start) for mention in entry.mentions), default=(0, 0))


def sentences(entry: Verdict) -> set[int]:
    return {mention.sentence_index for mention in entry.mentions}


def are_opposite(one: Verdict, other: Verdict) -> bool:
    """Whether one is on the left and the other on the right. A former cancer's side is only in its mentions."""
    own, theirs = one.node.side, other.node.side
    if "cancer" in one.node.groups and not theirs and len(sides := {s for m in other.mentions for s in m.sides}) == 1:
        return {own, *sides} == {"left", "right"}
    return {own, theirs} == {"left", "right"}


def words_of(mention: Mention) -> list[Word]:
    words = mention.document.words[mention.sentence_index]
    first, last = (bisect_left(words, at, key=lambda word: word.start) for at in (mention.start, mention.end))
    return words[first:last]


@lru_cache(maxsize=4096)
def concepts(title: str) -> frozenset[str]:
    """The concepts of a title or an instructional note, up to any "without"."""
    return normaliser().concepts(title.partition(" without ")[0])
