"""`builtin` for diagnoses: it takes each candidate down the tree, and weighs what it reaches."""

from collections.abc import Iterable, Sequence

from treecoder.candidates import Finder
from treecoder.candidates.scoring import PARTIAL, by_node, discounted
from treecoder.guidelines.documents import settle_between_documents
from treecoder.judges.builtin.decision import decide, is_weighed
from treecoder.judges.builtin.descent import by_own_words, with_seventh
from treecoder.judges.builtin.following import following
from treecoder.judges.builtin.lexical import LexicalJudge
from treecoder.judges.builtin.studies import in_study
from treecoder.judges.builtin.weights import fitted_weights, shipped_weights
from treecoder.ontology import Ontology
from treecoder.profiles import OUTPATIENT, PROFILES
from treecoder.questions import Assess, Candidate, Case, Verdict
from treecoder.settings import Settings
from treecoder.text import Document

MOST_CODES = 100
_ALWAYS_KEPT = 0.05
"""A suggestion with this score is kept even past `MOST_CODES`."""


class BuiltinJudge(LexicalJudge):
    def __init__(self, ontology: Ontology, settings: Settings, partial: bool = False) -> None:
        """`partial` turns on partial matches even if no setting needs them."""
        self.ontology, self._profile = ontology, PROFILES[settings.profile]
        self.finder = Finder(ontology, settings.index)
        shipped, shipped_checksum = shipped_weights(self._profile)
        fitted, fitted_checksum = fitted_weights(settings.fitted, self._profile) if settings.fitted else (None, "")
        self.shipped, self._fitted = following(shipped, ontology), fitted and following(fitted, ontology)
        self.threshold = (self._fitted or self.shipped).threshold
        self.model_weights = fitted.model_weights if fitted else {}
        self.sources = f"{self.finder.fingerprint} {shipped_checksum} {fitted_checksum}"
        self._weighs_partial = not self._profile.follows_guidelines or bool(self._fitted and self._fitted.network)
        is_low = settings.threshold is not None and settings.threshold <= PARTIAL
        needs_weak = settings.rounds == 1 if settings.model != "builtin" else settings.runners_up or is_low
        self.partial = bool(partial or self._weighs_partial or needs_weak)

    def candidates(self, document: Document) -> list[Candidate]:
        found = self.finder.candidates(document, partial=self.partial, by_meaning=self.partial)
        return [in_study(candidate, self.ontology) for candidate in found]

    def assess(self, case: Case, question: Assess) -> list[Verdict]:
        """Score the codes that candidates reached.

        One that a strategy found without a candidate keeps its probability.
        """
        reached = sorted((found.candidate for found in question.found if found.candidate), key=_in_order)
        verdicts = self._decide(case, reached)
        weighed = {verdict.node for verdict in verdicts}
        doubtful = _by_wording(each for each in reached if not each.exact and each.node not in weighed)
        verdicts += (Verdict.on(candidate, candidate.score) for candidate in doubtful)
        return verdicts + [found for found in question.found if not found.candidate]

    def descend(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        """For each of a note's candidates, the billable codes that it leads to: two if it names both sides."""
        assert self.shipped.descent
        placed = list(map(by_own_words, candidates))
        moved = map(with_seventh, self.shipped.descent.choose([each for own in placed for each in own]))
        return [[next(moved) for _ in own] for own in placed]

    def suggestions(self, document: Document) -> list[Candidate]:
        reached = [each for own in self.descend(self.candidates(document)) for each in own]
        if self._profile.follows_guidelines and not self._fitted:  # what is reportable is for the other judge to say
            return _best(_by_wording(reached))
        verdicts = self._decide(Case(document, self.ontology, self._profile, 0), reached)
        weighed = [Candidate(mention, each.node, each.probability) for each in verdicts for mention in each.mentions]
        return _best(weighed + _by_wording(each for each in reached if not is_weighed(each)))

    def opinion(self, document: Document) -> list[Verdict]:
        reached = sorted((each for own in self.descend(self.candidates(document)) for each in own), key=_in_order)
        return self._decide(Case(document, self.ontology, self._profile, self.threshold), reached)

    def look_up(self, phrase: str) -> list[Candidate]:
        document = Document(phrase)
        found = self.candidates(document) or self.finder.candidates(document, partial=True)
        return _best(_by_wording(with_seventh(each) for candidate in found for each in by_own_words(candidate)))

    def _decide(self, case: Case, reached: list[Candidate]) -> list[Verdict]:
        """Score the candidates. Partial ones are left out unless the weights were fitted on such matches."""
        weighed = [each for each in reached if (is_weighed(each) if self._weighs_partial else each.exact)]
        if case.profile.is_stay and case.document.is_study:  # II.H is for what is uncertain at discharge
            case = Case(case.document, case.ontology, OUTPATIENT, case.threshold)
        verdicts = decide(case, weighed, self.shipped, self._fitted)
        settle_between_documents(case, verdicts, weighed)
        return verdicts


def _in_order(candidate: Candidate) -> tuple[int, int, int]:
    return candidate.mention.start, candidate.mention.end, candidate.node.index


def _by_wording(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates, scored by their wording alone."""
    return [each._replace(score=round(discounted(each), 4)) for found in by_node(candidates).values() for each in found]


def _best(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The best candidates, best first.

    Weak ones fill the room up to `MOST_CODES`, and those of a new category go first.
    """
    ranked = sorted(candidates, key=lambda each: (-each.score, _in_order(each)))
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
