"""The features of the fitted decision: a code's mentions, the note around them, and the note's other codes.

Stored weights know each feature and trait by its name, so renaming one needs the weights fitted again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from treecoder.guidelines.principal import acuity
from treecoder.guidelines.status import Refusal
from treecoder.judges.builtin.reading import Reading
from treecoder.judges.builtin.trees import Row
from treecoder.ontology import Node
from treecoder.ontology.specificity import is_vaguer
from treecoder.questions import Case, Verdict
from treecoder.text import CONCLUSIONS, Document, Mention
from treecoder.text.words import SIDES

NOT_DIAGNOSES = frozenset({"symptom", "lasting status", "external cause"})
_MOST_MENTIONS = 8
_PARTS = {
    **dict.fromkeys(("diagnoses", "assessment"), "conclusions"),
    **dict.fromkeys(("plan", "course", "instructions", "discharge_medications"), "care"),
    **dict.fromkeys(("complaint", "admitting", "procedures"), "reason"),
}
_CONTEXTS = (
    "after admission",
    "caused by",
    "unexplained",
    "worked up",
    "presented",
    "recounted",
    "under treatment",
    "treated",
    "explained",
    "long term",
    "during the stay",
)


def describe(case: Case, reading: Reading) -> Iterator[tuple[Row, set[str]]]:
    """For each code, numeric features for the trees and traits for the linear model."""
    note = _Note(case, reading)
    shared = note.row()
    for node, found in reading.codes.items():
        best = sorted(found, key=lambda v: (v in reading.refused, _place(v.mention)))[:_MOST_MENTIONS]
        marks = {mark for each in best for mark in _marks(each, reading.refused.get(each))}
        row = shared | note.code_row(node, best[0].mention) | note.wording_row(best) | dict.fromkeys(marks, 1)
        yield row, note.traits(node, best, marks)


class _Note:
    """The counts over a whole note that each code's features need. A mention has *passed* if no rule refused it."""

    def __init__(self, case: Case, reading: Reading) -> None:
        self.profile, self.document, self.reading = case.profile, case.document, reading
        passed = {node: [v for v in found if v not in reading.refused] for node, found in reading.codes.items()}
        self.passed = {node: found for node, found in passed.items() if found}
        self.places = {node: min(_place(v.mention) for v in found) for node, found in reading.codes.items()}
        self.items = sorted({self.places[node][:2] for node in self.passed if "lasting status" not in node.groups})
        self.in_sentence: dict[int, set[Node]] = defaultdict(set)
        self.in_category: dict[Node | None, list[Node]] = defaultdict(list)
        for node, found in self.passed.items():
            self.in_category[node.category].append(node)
            for verdict in found:
                self.in_sentence[verdict.mention.sentence_index].add(node)
        self.barred = Counter((verdict.node.category, verdict.status) for verdict in reading.barred)
        self.blocks = Counter(node.block for node in self.passed)
        self.chapters = Counter(v.node.chapter for found in reading.codes.values() for v in found)
        self.said = _concepts_by_part(case.document)

    def row(self) -> Row:
        """The features that all the note's codes share."""
        document, passed, barred = self.document, self.passed, self.reading.barred
        return {
            "stay": self.profile.is_stay,
            f"kind {document.kind}": 1,
            "sentences": len(document.sentences),
            "codes": len(self.reading.codes),
            "passed codes": len(passed),
            "passed diagnoses": sum(not node.groups & NOT_DIAGNOSES for node in passed),
            "assessed codes": sum(any(v.mention.is_assessed for v in found) for found in passed.values()),
            "doubted conclusions": sum(v.status == "uncertain" and v.mention.section in CONCLUSIONS for v in barred),
            "injuries": sum("injury" in node.groups for node in passed),
            "pregnancy": sum("pregnant" in node.groups for node in passed),
            "age": -1 if document.patient.age is None else document.patient.age,
            "words of conclusions": self.said["conclusions"].total(),
            **{f"has {section}": 1 for section in document.sections},
        }

    def code_row(self, node: Node, first: Mention) -> Row:
        """The features of one code, whose best mention is `first`."""
        found, place = self.reading.codes[node], self.places[node]
        relatives = [other for other in self.in_category[node.category] if other is not node]
        neighbours = self.in_sentence[first.sentence_index]
        return {
            "passed": len(self.passed.get(node, ())),
            "mentions": len(found),
            "sections": len({v.mention.section for v in found}),
            "detail": max(v.candidate.detail for v in found if v.candidate),
            "moved": all(v.candidate and v.candidate.named and v.candidate.named.stem is not node.stem for v in found),
            "rank": place[0],
            "item": sum(item < place[:2] for item in self.items),
            "offset in sentence": first.start - first.sentence.start,
            "rest of sentence": first.sentence.end - first.end,
            "sentence in problem": first.sentence_index - first.sentence.problem,
            "position": first.start / len(self.document.text),
            "codes in sentence": len(neighbours - {node}),
            "earlier in sentence": sum(self.places[other] < place for other in neighbours),
            "vaguer": any(is_vaguer(node, other) for other in relatives),
            "more specific": any(is_vaguer(other, node) for other in relatives),
            "relatives": len(relatives),
            "in block": self.blocks[node.block] - (node in self.passed),
            "in chapter": self.chapters[node.chapter] / self.chapters.total(),
            "denied": self.barred[node.category, "negated"],
            "doubted": self.barred[node.category, "uncertain"],
            "acuity": -5 if (worth := acuity(node)) is None else min(worth, 8),
            "unspecified": "nspecified" in node.title,
            "unsided": bool(node.stem.twins) and not node.stem.side,
            "labelled principal": first.is_labelled_principal,
            **{f"group {group}": 1 for group in node.groups},
        }

    def wording_row(self, best: list[Verdict]) -> Row:
        """How much each part of the note repeats the words of a code's best mentions."""
        wording = {concept for v in best if v.candidate for concept in v.candidate.wording.split()} - SIDES.keys()
        if not wording:
            return {"words often": 0}
        most = max(self.said["note"][concept] for concept in wording)
        shares = {f"words in {part}": len(wording & said.keys()) / len(wording) for part, said in self.said.items()}
        return shares | {"words often": most / len(self.document.sentences) ** 0.5}

    def traits(self, node: Node, best: list[Verdict], marks: set[str]) -> set[str]:
        category, profile = node.code[:3], self.profile.name
        setting, ruling = f"{profile} {self.document.kind}", "passed" if node in self.passed else "refused"
        traits = {node.code, f"{category} {ruling}", f"{category} {profile}", f"{node.block.code} {setting}"}
        traits |= marks | {f"{mark} {setting}" for mark in marks}
        for each in best:
            section = each.mention.section
            traits.update(_surroundings(each.mention), (f"{group} {section}" for group in node.groups))
            traits |= {f"{category} {section}", f"{node.chapter.code} {section} {profile}"}
            traits.add(f"wording {each.candidate.wording if each.candidate else ''}")
        return traits


def _concepts_by_part(document: Document) -> dict[str, Counter[str]]:
    """How often each concept is said in the whole note, in its opening, and in each of `_PARTS`."""
    said: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence, words in zip(document.sentences, document.words, strict=True):
        concepts = [word.concept for word in words]
        said["note"].update(concepts)
        said[_PARTS.get(sentence.section, "elsewhere")].update(concepts)
    said["opening"].update(word.concept for words in document.words[:3] for word in words)
    return said


def _place(mention: Mention) -> tuple[int, int, int]:
    """Sorts mentions by the authority of their section, then by position."""
    return mention.rank, mention.sentence_index, mention.start


def _marks(verdict: Verdict, refusal: Refusal | None) -> Iterator[str]:
    """What is true of one mention: its section, status and cues, and the rules' verdict on it."""
    mention = verdict.mention
    yield from (f"in {mention.section}", f"status {verdict.status}", f"rule {refusal.why if refusal else 'passes'}")
    yield from (f"cue {cue}" for cue in mention.cues)
    yield from (context for context in _CONTEXTS if mention.says(context))
    yield from (
        name for name in ("is_listed", "heads_problem", "is_addressed", "is_background") if getattr(mention, name)
    )
    if mention.is_listed and not mention.cues:
        yield f"listed in {mention.section}"


def _surroundings(mention: Mention) -> Iterator[str]:
    """Traits for the mention's heading, the words before (<) and after (>) it, and its sentence's concepts."""
    lower, sentence = mention.document.lower, mention.sentence
    before = lower[max(sentence.start, mention.start - 60) : mention.start].split()
    after = lower[mention.end : min(sentence.end, mention.end + 40)].split()
    yield f"heading {sentence.heading}"
    yield from (f"< {' '.join(before[-count:])}" for count in (1, 2))
    yield from (f"> {' '.join(after[:count])}" for count in (1, 2))
    yield from (f"<< {word}" for word in before[-6:])
    yield from (f">> {word}" for word in after[:4])
    yield from (f"with {concept}" for concept in mention.concepts if len(mention.concepts) <= 25)
