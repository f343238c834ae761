"""`builtin` names the candidates that a note's words suggest, takes each down the tree, and weighs what it reaches."""

from collections.abc import Iterable, Sequence

from treecoder.candidates import Finder
from treecoder.candidates.scoring import PARTIAL, by_node, discounted
from treecoder.judges.builtin.descent import descend
from treecoder.judges.builtin.rules import refusals
from treecoder.judges.builtin.weights import load_weights
from treecoder.ontology import Node, Ontology
from treecoder.profiles import PROFILES
from treecoder.questions import Assess, Candidate, Case, Choose, Judge, Name, Verdict
from treecoder.settings import Settings
from treecoder.text import Document

MOST_CODES = 100
_ALWAYS_KEPT = 0.05
"""A candidate of this score is kept however long the note is."""
_WORDING_THRESHOLD = 0.3


class BuiltinJudge(Judge):
    costs_calls = False
    fingerprint = "builtin"

    def __init__(self, ontology: Ontology, settings: Settings, partial: bool = False) -> None:
        """With `partial`, it weighs partial matches too, whatever the settings."""
        self._ontology = ontology
        self.finder = Finder(ontology, settings.index)
        self._weights, digest = load_weights(settings.fitted, PROFILES[settings.profile])
        self.threshold = self._weights.threshold if self._weights else _WORDING_THRESHOLD
        self.sources = f"{self.finder.fingerprint} {digest}"
        is_low = settings.threshold is not None and settings.threshold <= PARTIAL
        wants_doubts = settings.rounds == 1 if settings.model != "builtin" else settings.runners_up or is_low
        self.partial = bool(partial or self._weights or wants_doubts)

    def candidates(self, document: Document) -> list[Candidate]:
        return self.finder.candidates(document, partial=self.partial, by_meaning=self.partial)

    def name(self, case: Case, question: Name) -> list[Verdict]:
        return [_verdict(candidate, candidate.node) for candidate in case.candidates]

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        """The deepest option on the way to each code. How likely that code is, is left to `assess`."""
        options, verdicts = set(question.options), []
        for candidate in _asked_about(case, question):
            for reached in descend(candidate, self.partial):
                if option := next((node for node in reversed(reached.node.path) if node in options), None):
                    verdicts.append(_verdict(reached, option))
        return verdicts

    def assess(self, case: Case, question: Assess) -> list[Verdict]:
        """A code that some other strategy reached without a candidate keeps its probability."""
        reached = [found.candidate for found in question.found if found.candidate]
        verdicts = [_verdict(each, each.node, each.score) for each in self._weighed(case.document, reached)]
        if case.profile.follows_guidelines:
            for verdict, refusal in refusals(case, list(filter(case.accepts, verdicts))).items():
                verdict.probability = 0
                verdict.explain("dropped", *refusal)
        return verdicts + [found for found in question.found if not found.candidate]

    def suggestions(self, document: Document) -> list[Candidate]:
        return self._weighed(document, self.reached(self.candidates(document)))

    def look_up(self, phrase: str) -> list[Candidate]:
        document = Document(phrase)
        found = self.candidates(document) or self.finder.candidates(document, partial=True)
        return _best(_by_wording(by_node(self.reached(found))))

    def reached(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return [reached for candidate in candidates for reached in descend(candidate, self.partial)]

    def _weighed(self, document: Document, reached: Sequence[Candidate]) -> list[Candidate]:
        grouped = by_node(reached)
        return _best(self._weights.score(document, grouped, self._ontology) if self._weights else _by_wording(grouped))


def _asked_about(case: Case, question: Choose) -> Iterable[Candidate]:
    about = question.about
    if not about:
        return case.candidates
    if about.candidate:
        return [about.candidate]
    return (each for each in case.candidates if each.exact and each.mention.overlaps(about.mention))


def _verdict(candidate: Candidate, node: Node, probability: float = 1.0) -> Verdict:
    return Verdict(probability, node, candidate.mention.status, (candidate.mention,), candidate=candidate)


def _by_wording(grouped: dict[Node, list[Candidate]]) -> Iterable[Candidate]:
    return (candidate._replace(score=discounted(candidate)) for found in grouped.values() for candidate in found)


def _best(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Best first. Among the weak ones, a new category is worth more than one more code in a known category."""
    rounded = (candidate._replace(score=round(candidate.score, 4)) for candidate in candidates)
    ranked = sorted(rounded, key=lambda each: (-each.score, each.mention.start, each.mention.end, each.node.index))
    strong = [candidate for candidate in ranked if candidate.score >= _ALWAYS_KEPT]
    codes = {candidate.node for candidate in strong}
    room = max(0, MOST_CODES - len(codes))
    categories = {node.category for node in codes}
    fresh: list[Candidate] = []
    spare: list[Candidate] = []
    for candidate in ranked[len(strong) :]:
        if candidate.node not in codes:
            (spare if candidate.node.category in categories else fresh).append(candidate)
            codes.add(candidate.node)
            categories.add(candidate.node.category)
    return strong + sorted((fresh + spare)[:room], key=lambda candidate: -candidate.score)
