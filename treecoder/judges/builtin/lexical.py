"""What `builtin` does in any code system: it finds candidates in a note's words, and takes each down the tree."""

from collections.abc import Iterable, Sequence

from treecoder.ontology import Ontology
from treecoder.questions import Answers, Candidate, Case, Choose, Judge, Name, Question, Verdict
from treecoder.result import Usage
from treecoder.text import Document


class LexicalJudge(Judge):
    costs_calls = False
    fingerprint = "builtin"
    ontology: Ontology
    sources: str
    """A fingerprint of its word lists and weights, for a result's signature."""

    def candidates(self, document: Document) -> Sequence[Candidate]:
        """Where the note's words enter the tree."""
        raise NotImplementedError

    def suggestions(self, document: Document) -> Sequence[Candidate]:
        """The billable codes that the candidates lead to, best first. Another judge gets these as its candidates."""
        raise NotImplementedError

    def opinion(self, document: Document) -> list[Verdict]:
        """Its own verdicts on the note, without a search."""
        raise NotImplementedError

    def look_up(self, phrase: str) -> Sequence[Candidate]:
        """The billable codes for a name alone, best first."""
        raise NotImplementedError

    def descend(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        """For each of a note's candidates, the billable codes that it leads to."""
        return [[candidate] for candidate in candidates]

    def answer(self, case: Case, questions: Sequence[Question]) -> Answers:
        """Answer a round. All the note's candidates descend together, since each is read in the light of the others."""
        waiting = {
            id(each) for question in questions if isinstance(question, Choose) for each in _subjects(case, question)
        }
        is_new = not waiting.isdisjoint(map(id, case.candidates))
        reached = dict(zip(map(id, case.candidates), self.descend(case.candidates), strict=True)) if is_new else {}
        verdicts = [
            _choose(question, (code for each in _subjects(case, question) for code in reached.get(id(each), [each])))
            if isinstance(question, Choose)
            else self._answer(case, question)
            for question in questions
        ]
        return Answers(verdicts, Usage())

    def name(self, case: Case, question: Name) -> list[Verdict]:
        return list(map(Verdict.on, case.candidates))

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        return self.answer(case, [question]).verdicts[0]


def _subjects(case: Case, question: Choose) -> Iterable[Candidate]:
    """The candidates that a question is about."""
    about = question.about
    if not about:
        return case.candidates
    if about.candidate:
        return [about.candidate]
    return (each for each in case.candidates if each.exact and each.mention.overlaps(about.mention))


def _choose(question: Choose, reached: Iterable[Candidate]) -> list[Verdict]:
    """Pick the deepest option on the path to each reached code. `assess` says later how likely the code is."""
    options = set(question.options)
    deepest = ((each, next((node for node in reversed(each.node.path) if node in options), None)) for each in reached)
    return [Verdict.on(candidate, node=option) for candidate, option in deepest if option]
