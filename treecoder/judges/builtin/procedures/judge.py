"""Answers the search's questions about procedures."""

from collections.abc import Iterator, Sequence

from treecoder.candidates.network import probability
from treecoder.candidates.procedures.leads import Reading
from treecoder.candidates.procedures.terms import load_terms
from treecoder.judges.builtin.lexical import LexicalJudge
from treecoder.judges.builtin.procedures.decision import Offers, Taken, status_of
from treecoder.judges.builtin.procedures.documents import pooled
from treecoder.judges.builtin.procedures.weights import shipped_weights
from treecoder.judges.builtin.trees import matrix
from treecoder.ontology import Node
from treecoder.ontology.pcs import PART, ProcedureTree
from treecoder.profiles import INPATIENT, MENTIONS, Profile
from treecoder.questions import Assess, Candidate, Case, Verdict
from treecoder.text import Document
from treecoder.text.encounter import Encounter

_LEAST = 0.02
"""A category with a lower probability gives no candidate."""
_LISTED = 0.5
"""The least score of the best code for an item in a summary's list of procedures."""
_MOST_MENTIONS = 3


class ProcedureJudge(LexicalJudge):
    """Its candidates are already whole codes, each scored by the probability that it is reported."""

    ontology: ProcedureTree

    def __init__(self, tree: ProcedureTree, profile: Profile) -> None:
        self.ontology, self._profile, self._terms = tree, profile, load_terms(tree)
        self.weights, own_checksum = shipped_weights(profile.weights)
        billing, billing_checksum = shipped_weights(INPATIENT.weights)
        self.details, self.threshold = billing.details, self.weights.threshold
        self.sources = f"{self._terms.fingerprint} {own_checksum} {billing_checksum}"

    def candidates(self, document: Document) -> list[Candidate]:
        if isinstance(document, Encounter):  # each kind of document tells of its procedures in its own way
            return pooled(document, list(map(self.candidates, document.parts)))
        return list(self.weigh(Offers(Reading(document, self.ontology, self._terms), self._profile)))

    def suggestions(self, document: Document) -> list[Candidate]:
        return [each for each in self.candidates(document) if each.score]

    def opinion(self, document: Document) -> list[Verdict]:
        return _verdicts(self.suggestions(document))

    def look_up(self, phrase: str) -> list[Candidate]:
        offers = Offers(Reading(Document(f"Procedure: {phrase}"), self.ontology, self._terms), MENTIONS)
        return list({each.node: each for each in self.weigh(offers, with_rivals=True)}.values())

    def assess(self, case: Case, question: Assess) -> list[Verdict]:
        reached = [found.candidate for found in question.found if found.candidate]
        return _verdicts(reached) + [found for found in question.found if not found.candidate]

    def weigh(self, offers: Offers, with_rivals: bool = False) -> Iterator[Candidate]:
        """The candidates, likeliest first, with a few mentions for each code.

        Procedures that were not done come last, with a score of 0. `with_rivals` keeps other readings of the same words
        too.
        """
        assert self.details
        scorer, principal = self.weights.categories, self.weights.principal
        rows = dict(offers.rows([scorer.by_traits(offer.described.traits) for offer in offers.offers]))
        chances = probability(scorer.log_odds(list(rows.values()))).tolist()
        taken, uncoded = Taken(), offers.listed_items() if self._profile.follows_guidelines else set()
        for chance, at in sorted(zip(chances, rows, strict=True), key=lambda pair: -pair[0]):
            offer = offers.offers[at]
            if chance < _LEAST or not (with_rivals or taken.admits(offer)):
                continue
            if offer.leads[0].action.sentence in uncoded:
                uncoded.remove(offer.leads[0].action.sentence)
                chance = max(chance, _LISTED)
            code = offers.code_of(offer, self.details)
            first = principal.log_odds(matrix([rows[at]], principal.columns)).item() if principal else None
            alike = [lead for lead in offer.leads[1:] if lead.name and not (lead.action.gap or lead.action.is_inside)]
            by_sentence = {
                lead.action.sentence: lead.mention for lead in (*alike[: _MOST_MENTIONS - 1], offer.leads[0])
            }
            for mention in reversed(by_sentence.values()):
                yield Candidate(mention, code, round(chance, 4), principal=first)
            for lead in offers.arterial_grafts(offer, code):
                if graft := self.ontology.get(lead.code):
                    yield Candidate(lead.action.mention, graft, round(chance, 4))
        for lead in offers.barred:
            named = self.ontology.get(lead.code) or self.ontology[lead.code[: PART + 1]]
            yield Candidate(lead.action.mention, named.default, 0)


def _verdicts(candidates: Sequence[Candidate]) -> list[Verdict]:
    verdicts: dict[Node, Verdict] = {}
    for each in candidates:
        if each.node not in verdicts:
            verdicts[each.node] = Verdict(each.score, each.node, candidate=each, principal=each.principal)
            if not each.score:
                verdicts[each.node].status = status_of(each.mention)
        verdicts[each.node].mentions += (each.mention,)
    return list(verdicts.values())
