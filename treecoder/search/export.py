"""Gold-labelled decisions as chat JSON Lines, for fine-tuning a model on a strategy's own prompts."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from treecoder.corpus import Note
from treecoder.corpus.reading import document_of
from treecoder.errors import InputError
from treecoder.judges.builtin import BuiltinJudge
from treecoder.judges.gold import GoldJudge, Transcriber
from treecoder.judges.shapes import Answer
from treecoder.judges.templates import Templates
from treecoder.models.protocol import Prompt
from treecoder.models.shapes import chat_messages
from treecoder.ontology import load_ontology
from treecoder.search.driver import run_search
from treecoder.search.state import Search
from treecoder.settings import Settings
from treecoder.storage import replacing


class Exported(NamedTuple):
    notes: int
    conversations: int
    unbillable: int
    """Gold codes that were left out because the release cannot bill them."""


def export_decisions(
    notes: Iterable[Note], gold: Mapping[str, Iterable[str]], path: Path, settings: Settings, family: str = "gpt"
) -> Exported:
    """Write each call that a perfect model would get, with its answer. `guided` is limited to one round."""
    settings = settings.model_copy(update={"rounds": 1})  # gold has no quotes to teach naming with
    ontology, templates = load_ontology(settings.release), Templates(family, settings)
    builtin = BuiltinJudge(ontology, settings)
    done = conversations = unbillable = 0
    with replacing(path) as file:
        for note in notes:
            if note.id not in gold:
                continue
            if note.error:
                raise InputError(f"Note {note.id}: {note.error}")
            codes = list(gold[note.id])
            billable = [ontology[code] for code in codes if ontology.is_billable(code)]
            judge = Transcriber(GoldJudge(billable), templates)
            run_search(Search(document_of(note), ontology, settings, judge, builtin), judge)
            file.writelines(_conversation(*exchange) for exchange in judge.exchanges)
            done += 1
            conversations += len(judge.exchanges)
            unbillable += len(codes) - len(billable)
        if not done:
            raise InputError("No note has an id that is in the gold. Check --notes and --id-column.")
    return Exported(done, conversations, unbillable)


def _conversation(prompt: Prompt, answer: Answer) -> bytes:
    messages = [*chat_messages(prompt), {"role": "assistant", "content": answer.model_dump_json()}]
    return f"{json.dumps({'messages': messages})}\n".encode()
