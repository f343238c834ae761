"""What a run would spend, found by searching a sample of the notes with `builtin` playing the model."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from treecoder.corpus import Notes
from treecoder.corpus.reading import document_of
from treecoder.errors import InputError
from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.builtin.lexical import LexicalJudge
from treecoder.judges.builtin.procedures import ProcedureJudge
from treecoder.judges.gold import GoldJudge, Transcriber
from treecoder.judges.templates import Templates
from treecoder.models.endpoint import Endpoint
from treecoder.models.load import load_model
from treecoder.models.spending import Spending
from treecoder.ontology import icd9, load_ontology
from treecoder.ontology.gems import load_gem
from treecoder.ontology.pcs import load_procedures, procedure_release
from treecoder.profiles import PROFILES
from treecoder.questions import Case, Choose, Name, Verdict
from treecoder.runs.run import Shard
from treecoder.search import Search, run_search
from treecoder.settings import Settings

SAMPLE = 100
_CHARACTERS_A_TOKEN = 3.7


class Estimate(NamedTuple):
    notes: int
    sampled: int
    spending: Spending


class _StandIn(GoldJudge):
    """Answers as a model would that agrees with `builtin`, but gives the first condition only its category."""

    def __init__(self, accepted: Sequence[Verdict]) -> None:
        self._mentions = {verdict.node: verdict.mention for verdict in accepted}
        super().__init__(self._mentions)

    def name(self, case: Case, question: Name) -> list[Verdict]:
        return [
            Verdict(1.0, case.ontology.root, mentions=(mention,), name=node.title, code=node.code[: 8 if at else 3])
            for at, (node, mention) in enumerate(self._mentions.items())
        ]

    def choose(self, case: Case, question: Choose) -> list[Verdict]:
        return super().choose(case, question)[: 1 if question.about else None]


def estimate(settings: Settings, notes: Notes, shard: Shard | None = None) -> Estimate:
    """Calls nothing and needs no key. It counts every note, and no saving from either cache."""
    _check_tables(settings)
    ids = [id for id in notes.ids() if not shard or shard.holds(id)]
    if settings.model == "builtin" or not ids:
        return Estimate(len(ids), 0, Spending())
    sample = {ids[number * len(ids) // SAMPLE] for number in range(SAMPLE)}
    family = Endpoint(settings).family if str(settings.model).startswith("openai:") else load_model(settings).family
    templates = Templates(family, settings)
    sources: list[LexicalJudge] = [BuiltinJudge(load_ontology(settings.release), settings)]
    if settings.procedures:
        sources.append(ProcedureJudge(load_procedures(), PROFILES[settings.profile]))
    total = Spending()
    for note in (note for note in notes if note.id in sample):
        try:
            document = document_of(note)
        except InputError:
            continue
        for builtin in sources:
            accepted = [each for each in builtin.opinion(document) if each.probability >= builtin.threshold]
            judge = Transcriber(_StandIn(accepted), templates)
            run_search(Search(document, builtin.ontology, settings, judge, builtin), judge)
            for prompt, answer in judge.exchanges:
                read = sum(map(len, astuple(prompt)))
                total += Spending(1, _tokens(read), _tokens(len(answer.model_dump_json())))
    scaled = (round(count * len(ids) / len(sample)) for count in astuple(total))
    return Estimate(len(ids), len(sample), Spending(*scaled))


def _check_tables(settings: Settings) -> None:
    """A dry run fails as the run would, if a release has not been added."""
    load_ontology(settings.release)
    if settings.system == "icd9":
        for release in (icd9.DIAGNOSES, icd9.PROCEDURES) if settings.procedures else (icd9.DIAGNOSES,):
            load_ontology(release)
            load_gem(release)
    if settings.procedures:
        procedure_release()


def _tokens(characters: int) -> int:
    return round(characters / _CHARACTERS_A_TOKEN)
