"""What the fitted decision is made from: all the mentions of a code, the note around them, and the other codes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from treecoder.candidates.scoring import discounted
from treecoder.guidelines.principal import acuity
from treecoder.guidelines.status import Refusal, recode_as_past, settle_status
from treecoder.judges.builtin.rules import DONE_NOW, FORGONE, RULED_OUT, refusals
from treecoder.judges.builtin.trees import Row
from treecoder.ontology import Node
from treecoder.ontology.specificity import is_vaguer
from treecoder.questions import Candidate, Case, Verdict
from treecoder.text import CONCLUSIONS, Mention
from treecoder.text.words import SIDES

EXACT = 0.3
"""From this score of its wording, a mention is read by the rules, and accounted for if it is not reported."""
OTHER_TIME = Refusal("The note reads otherwise on whether the condition is over.", "I.C.21.c.4")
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


@dataclass
class Reading:
    """A note's mentions, by the code that each could be reported under, with the rules' verdicts on them."""

    codes: dict[Node, list[Verdict]] = field(default_factory=lambda: defaultdict(list))
    refused: dict[Verdict, Refusal] = field(default_factory=dict)
    barred: list[Verdict] = field(default_factory=list)
    """Denied, ruled out, someone else's or a step of the procedure. No score can report these."""

    @property
    def candidates(self) -> dict[Node, list[Candidate]]:
        return {node: [each.candidate for each in found if each.candidate] for node, found in self.codes.items()}


def read(case: Case, candidates: Sequence[Candidate]) -> Reading:
    verdicts = [Verdict.on(candidate, discounted(candidate)) for candidate in candidates]
    reading = Reading()
    if case.profile.follows_guidelines:
        strong = [verdict for verdict in verdicts if verdict.probability >= EXACT]
        reading.refused = refusals(case, strong, [verdict for verdict in verdicts if verdict.probability < EXACT])
    for verdict, candidate in sorted(zip(verdicts, candidates, strict=True), key=lambda pair: -pair[0].probability):
        refusal = reading.refused.get(verdict)
        if refusal and (refusal.why in (RULED_OUT, DONE_NOW.why, FORGONE.why) or settle_status(replace(verdict), case)):
            reading.barred.append(verdict)
            continue
        reading.codes[verdict.node].append(verdict)
        if (
            case.profile.follows_guidelines
            and verdict.status != "family"
            and (other := _other_time(case, verdict, candidate))
        ):
            reading.codes[other.node].append(other)
            reading.refused[other] = OTHER_TIME
    return reading


def _other_time(case: Case, verdict: Verdict, candidate: Candidate) -> Verdict | None:
    """Whether a condition is over is often misread, so the reading that the rules passed over is weighed too."""
    other = Verdict.on(candidate, verdict.probability)
    if verdict.node is not candidate.node and verdict.status == "historical":
        other.status = "present"
        return other
    other.status = "historical"
    return (
        other
        if "cancer" in other.node.groups and verdict.status == "present" and recode_as_past(other, case.ontology)
        else None
    )


def describe(case: Case, reading: Reading) -> Iterator[tuple[Row, set[str]]]:
    """For each code, its numeric features and the words and traits that a linear model weighs."""
    document = case.document
    passed = {node: [v for v in found if v not in reading.refused] for node, found in reading.codes.items()}
    passed = {node: found for node, found in passed.items() if found}
    places = {node: min(_place(v.mention) for v in found) for node, found in reading.codes.items()}
    items = sorted({places[node][:2] for node in passed if "lasting status" not in node.groups})
    in_sentence: dict[int, set[Node]] = defaultdict(set)
    in_category: dict[Node | None, list[Node]] = defaultdict(list)
    for node, found in passed.items():
        in_category[node.category].append(node)
        for verdict in found:
            in_sentence[verdict.mention.sentence_index].add(node)
    barred = Counter((verdict.node.category, verdict.status) for verdict in reading.barred)
    blocks = Counter(node.block for node in passed)
    chapters = Counter(v.node.chapter for found in reading.codes.values() for v in found)
    said: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence, words in zip(document.sentences, document.words, strict=True):
        concepts = [word.concept for word in words]
        said["note"].update(concepts)
        said[_PARTS.get(sentence.section, "elsewhere")].update(concepts)
    said["opening"].update(word.concept for words in document.words[:3] for word in words)
    setting = f"{case.profile.name} {document.kind}"
    shared: Row = {
        "stay": case.profile.is_stay,
        f"kind {document.kind}": 1,
        "sentences": len(document.sentences),
        "codes": len(reading.codes),
        "passed codes": len(passed),
        "passed diagnoses": sum(not node.groups & {"symptom", "lasting status", "external cause"} for node in passed),
        "assessed codes": sum(any(v.mention.is_assessed for v in found) for found in passed.values()),
        "doubted conclusions": sum(
            v.status == "uncertain" and v.mention.section in CONCLUSIONS for v in reading.barred
        ),
        "injuries": sum("injury" in node.groups for node in passed),
        "pregnancy": sum("pregnant" in node.groups for node in passed),
        "age": -1 if document.patient.age is None else document.patient.age,
        **{f"has {section}": 1 for section in document.sections},
    }
    for node, found in reading.codes.items():
        best = sorted(found, key=lambda v: (v in reading.refused, _place(v.mention)))[:_MOST_MENTIONS]
        first, relatives = best[0].mention, [other for other in in_category[node.category] if other is not node]
        row = shared | {
            "passed": len(passed.get(node, ())),
            "mentions": len(found),
            "sections": len({v.mention.section for v in found}),
            "detail": max(v.candidate.detail for v in found if v.candidate),
            "moved": all(v.candidate and v.candidate.named and v.candidate.named.stem is not node.stem for v in found),
            "rank": places[node][0],
            "item": sum(item < places[node][:2] for item in items),
            "offset in sentence": first.start - first.sentence.start,
            "rest of sentence": first.sentence.end - first.end,
            "sentence in problem": first.sentence_index - first.sentence.problem,
            "position": first.start / len(document.text),
            "codes in sentence": len(in_sentence[first.sentence_index] - {node}),
            "earlier in sentence": sum(places[other] < places[node] for other in in_sentence[first.sentence_index]),
            "vaguer": any(is_vaguer(node, other) for other in relatives),
            "more specific": any(is_vaguer(other, node) for other in relatives),
            "relatives": len(relatives),
            "in block": blocks[node.block] - (node in passed),
            "in chapter": chapters[node.chapter] / chapters.total(),
            "denied": barred[node.category, "negated"],
            "doubted": barred[node.category, "uncertain"],
            "acuity": -5 if (worth := acuity(node)) is None else min(worth, 8),
            "unspecified": "nspecified" in node.title,
            "unsided": bool(node.stem.twins) and not node.stem.side,
            "labelled principal": first.is_labelled_principal,
            **{f"group {group}": 1 for group in node.groups},
        }
        wording = {
            concept for each in best if each.candidate for concept in each.candidate.wording.split()
        } - SIDES.keys()
        for part, counts in said.items() if wording else ():
            row[f"words in {part}"] = sum(concept in counts for concept in wording) / len(wording)
        row["words often"] = (
            max((said["note"][concept] for concept in wording), default=0) / len(document.sentences) ** 0.5
        )
        row["words of conclusions"] = said["conclusions"].total()
        ruling = "passed" if node in passed else "refused"
        traits = {
            node.code,
            f"{node.code[:3]} {ruling}",
            f"{node.code[:3]} {case.profile.name}",
            f"{node.block.code} {setting}",
        }
        for each in best:
            marks = set(_marks(each, reading.refused.get(each)))
            row |= dict.fromkeys(marks, 1)
            section = each.mention.section
            traits |= marks | {f"{mark} {setting}" for mark in marks} | set(_surroundings(each.mention))
            traits |= {f"{node.code[:3]} {section}", f"{node.chapter.code} {section} {case.profile.name}"}
            traits |= {f"{group} {section}" for group in node.groups}
            traits.add(f"wording {each.candidate.wording if each.candidate else ''}")
        yield row, traits


def _place(mention: Mention) -> tuple[int, int, int]:
    return mention.rank, mention.sentence_index, mention.start


def _marks(verdict: Verdict, refusal: Refusal | None) -> Iterator[str]:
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
    lower, sentence = mention.document.lower, mention.sentence
    before = lower[max(sentence.start, mention.start - 60) : mention.start].split()
    after = lower[mention.end : min(sentence.end, mention.end + 40)].split()
    yield f"heading {sentence.heading}"
    yield from (f"< {' '.join(before[-count:])}" for count in (1, 2))
    yield from (f"> {' '.join(after[:count])}" for count in (1, 2))
    yield from (f"<< {word}" for word in before[-6:])
    yield from (f">> {word}" for word in after[:4])
    yield from (f"with {concept}" for concept in mention.concepts if len(mention.concepts) <= 25)
