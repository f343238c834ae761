"""Translates a finished result. Where the GEMs leave a choice, the judge makes it from the note's words."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from treecoder.ontology import Node, icd9, load_ontology
from treecoder.ontology.gems import load_gem
from treecoder.questions import Case, Choose, Judge, Verdict
from treecoder.result import Code, Reason, Result, Usage
from treecoder.translation import together
from treecoder.translation.offers import Offer, Volume
from treecoder.translation.wording import NoteWords

_FIELDS = {
    icd9.DIAGNOSES: ("release", "codes", "dropped", "runners_up"),
    icd9.PROCEDURES: ("procedure_release", "procedures", "dropped_procedures", "procedure_runners_up"),
}
_NO_EQUIVALENT = "ICD-9-CM has no code for it."


class Translator:
    """Translates results into ICD-9-CM. Making one raises `SetupError` if CMS's files have not been added."""

    def __init__(self, procedures: bool = False) -> None:
        releases = list(_FIELDS) if procedures else [icd9.DIAGNOSES]
        """The ICD-9-CM releases, by the field of a result that names each."""
        self._volumes = [Volume(load_ontology(release), load_gem(release)) for release in releases]
        self.releases = {_FIELDS[release][0]: release for release in releases}
        """The fields of a result that name them."""
        self.fingerprint = sha256(" ".join(volume.gem.name for volume in self._volumes).encode()).hexdigest()[:12]

    def translate(self, result: Result, case: Case, judge: Judge | None = None) -> Result:
        """`judge` gets one round of questions, if any reported code has a choice. Without one, the words decide."""
        found = (*result.codes, *result.dropped, *result.procedures)
        words = NoteWords(case.document, (span for code in found for span in code.evidence))
        parts = [_Part(volume, result, words) for volume in self._volumes]
        usage = _ask(judge, case, [pair for part in parts for pair in part.reported]) if judge else Usage()
        fields = {name: codes for part in parts for name, codes in part.finish().items()}
        firsts = {code.code: offer.chosen[0].code for code, offer in parts[0].reported if offer.chosen}
        principal = list(dict.fromkeys(firsts[code] for code in result.principal if code in firsts))
        totals = {"principal": principal, "usage": result.usage + usage, "queries": []}  # their options are ICD-10-CM
        return result.model_copy(update={**fields, **self.releases, **totals})


def _ask(judge: Judge, case: Case, reported: Sequence[tuple[Code, Offer]]) -> Usage:
    """Put each choice to the judge, in one round, and choose again with its picks."""
    questions = {}
    for code, offer in reported:
        if options := offer.options:
            about = Verdict(1.0, offer.source, code.status, offer.wording.mentions, code.description, code.code)
            questions[offer] = Choose(options, about)
    if not questions:
        return Usage()
    answers = judge.answer(case, list(questions.values()))
    for offer, verdicts in zip(questions, answers.verdicts, strict=True):
        offer.choose({verdict.node: verdict.probability for verdict in verdicts if verdict.probability})
    return answers.usage


class _Part:
    """The translation of a result's diagnoses, or of its procedures."""

    def __init__(self, volume: Volume, result: Result, words: NoteWords) -> None:
        self._volume, self._words = volume, words
        release, *self._names = _FIELDS[volume.tree.release]
        self._source = load_ontology(getattr(result, release))
        codes, self._dropped, self._runners_up = (getattr(result, name) for name in self._names)
        self.reported = self._offers(codes)
        self._combinations = volume.combinations([offer for _, offer in self.reported])

    def finish(self) -> dict[str, list[Code]]:
        """The translated lists of reported codes, dropped codes and runners-up, by their field in a result."""
        offers = [offer for _, offer in self.reported]
        together.combine(self._combinations)
        together.settle_fifth_digits(offers, self._volume.tree)
        lost = [_dropped(self._blank(code), _NO_EQUIVALENT) for code, offer in self.reported if not offer.chosen]
        merged = self._merged(self.reported)
        covered = together.drop_covered(offers)
        lost += (_dropped(merged.pop(node), f"{other.code} covers it.") for node, other in covered.items())
        dropped = self._offers(self._dropped)
        translated = {code.code for code, offer in dropped if offer.chosen}
        lost += (self._blank(code) for code in self._dropped if code.code not in translated)
        runners_up = _without(self._merged(self._offers(self._runners_up)), merged)[: len(self._runners_up)]
        lists = list(merged.values()), _without(self._merged(dropped), merged) + lost, runners_up
        return dict(zip(self._names, lists, strict=True))

    def _offers(self, codes: Sequence[Code]) -> list[tuple[Code, Offer]]:
        """An offer for each billable code. A model's invalid code gets none."""
        nodes = ((code, self._source.first_billable(code.code)) for code in codes)
        offer, wording = self._volume.offer, self._words.wording
        return [(code, offer(node, wording(node, code.evidence))) for code, node in nodes if node]

    def _merged(self, offers: Sequence[tuple[Code, Offer]]) -> dict[Node, Code]:
        """One entry for each ICD-9-CM code.

        It has the evidence and reasons of all its ICD-10 codes, and the other fields of the likeliest.
        """
        sources: dict[Node, list[Code]] = {}
        for code, offer in offers:
            for node in offer.chosen:
                sources.setdefault(node, []).append(code)
        merged = {}
        for node, codes in sources.items():
            spans = {span.place: span for code in codes for span in code.evidence}
            fields = {
                "code": node.code,
                "description": node.title,
                "path": [step.code for step in node.path],
                "evidence": [spans[span] for span in sorted(spans)],
                "reasons": self._reasons(codes),
            }
            merged[node] = max(codes, key=lambda code: code.score).model_copy(update=fields)
        return merged

    def _blank(self, code: Code) -> Code:
        """An entry with no translation. Its code is emptied, so that nobody takes it for an ICD-9-CM code."""
        reasons = self._reasons([code]) if code.code else code.reasons
        return code.model_copy(update={"code": "", "path": [], "reasons": reasons})

    def _reasons(self, codes: Sequence[Code]) -> list[Reason]:
        """A reason that names the ICD-10 codes, then their own reasons, which speak of those codes."""
        named = " and ".join(f"{code.code} ({code.description})" for code in codes)
        origin = Reason(action="changed", text=f"From {self._source.system} {named}.")
        return [origin, *(reason for code in codes for reason in code.reasons)]


def _without(codes: Mapping[Node, Code], reported: Mapping[Node, Code]) -> list[Code]:
    return [code for node, code in codes.items() if node not in reported]


def _dropped(code: Code, why: str) -> Code:
    return code.model_copy(update={"reasons": [*code.reasons, Reason(action="dropped", text=why)]})
