"""What a run would spend, found by coding a sample of the notes with `builtin` standing in for the model."""

from dataclasses import astuple
from typing import NamedTuple, cast

from treecoder.coder import Coder
from treecoder.corpus import Notes
from treecoder.judges.gold import GoldJudge, Transcriber
from treecoder.judges.templates import Templates
from treecoder.models.endpoint import Endpoint
from treecoder.models.load import load_model
from treecoder.models.spending import Spending
from treecoder.ontology import Node
from treecoder.ontology.icd9 import Icd9Node
from treecoder.questions import Case, Choose, Judge, Name, Verdict
from treecoder.runs import Shard, Summary
from treecoder.search import Search
from treecoder.settings import FOR_AN_LLM, Settings
from treecoder.text import Mention

SAMPLE = 100
_CHARACTERS_PER_TOKEN = 3.7
"""A typical figure. `models.base` has a lower one, for limits that must not be passed."""


class Estimate(NamedTuple):
    notes: int
    sample: Summary
    """What became of the sampled notes. It is empty for `builtin`, which spends nothing."""
    spending: Spending


def estimate(settings: Settings, notes: Notes, shard: Shard | None = None) -> Estimate:
    """Calls nothing and needs no key, but fails as the run would if a release is missing. Caches are not counted."""
    ids = [id for id in notes.ids() if not shard or shard.holds(id)]
    if settings.model == "builtin":
        Coder(**settings.given)
        return Estimate(len(ids), Summary(0), Spending())
    family = Endpoint(settings).family if str(settings.model).startswith("openai:") else load_model(settings).family
    judge = Transcriber(_StandIn(), Templates(family, settings))
    others = {name: value for name, value in settings.given.items() if name not in ("model", *FOR_AN_LLM)}
    coder = Coder(**others, judge=judge)
    sample = {ids[number * len(ids) // SAMPLE] for number in range(SAMPLE) if ids}
    summary, total = Summary(len(sample)), Spending()
    for result in coder.stream((note for note in notes if note.id in sample), jobs=1):
        summary.count(result)
        for prompt, answer in judge.exchanges:
            total += Spending(1, _tokens(sum(map(len, astuple(prompt)))), _tokens(len(answer.model_dump_json())))
        judge.exchanges.clear()
    scaled = (round(count * len(ids) / max(len(sample), 1)) for count in astuple(total))
    return Estimate(len(ids), summary, Spending(*scaled))


class _StandIn(Judge):
    """Answers as a model would that agrees with `builtin`."""

    fingerprint = "stand-in"

    def name(self, case: Case, question: Name) -> list[Verdict]:
        """The first condition gets only its category, so that `guided` has a doubt to ask about, as it usually does."""
        root = case.ontology.root
        return [
            Verdict(1.0, root, mentions=(mention,), name=node.title, code=node.code if at else node.code[:3])
            for at, (node, mention) in enumerate(_reported_by_builtin(case).items())
        ]

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        if isinstance(question.options[0], Icd9Node):  # a translation, which costs the same whichever is picked
            return [Verdict(1.0, question.options[0])]
        right = GoldJudge(_reported_by_builtin(case)).choose(case, question)
        return right[:1] if question.about else right


def _reported_by_builtin(case: Case) -> dict[Node, Mention]:
    search = cast(Search, case)
    return {each.node: each.mention for each in search.opinion if each.probability >= search.builtin_threshold}


def _tokens(characters: int) -> int:
    return round(characters / _CHARACTERS_PER_TOKEN)
