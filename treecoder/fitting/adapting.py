"""From notes and their gold to a file of weights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Unpack

import msgspec

from treecoder.coder import Coder
from treecoder.corpus import Gold, Label, Note
from treecoder.corpus.reading import document_of
from treecoder.errors import InputError, SettingsError
from treecoder.fitting.examples import Example, micro_f1
from treecoder.fitting.llms import best_weight
from treecoder.fitting.training import Fitted, fit_weights
from treecoder.guidelines import apply_guidelines
from treecoder.ontology import Ontology
from treecoder.ontology.lineage import counterparts
from treecoder.profiles import PROFILES
from treecoder.questions import Case
from treecoder.runs.destination import check_destination
from treecoder.settings import Keywords, checked_settings
from treecoder.storage import check_replaceable, replacing
from treecoder.text import is_english

MOST_NOTES = 5_000
"""More notes improve the fit little, and all are held in memory."""


class Fit(NamedTuple):
    notes: int
    left_out: int
    """Notes that could not be coded, or that the gold puts under another profile."""
    threshold: float
    micro_f1: float
    """Cross-validated, on the reported codes."""
    unknown_codes: int = 0
    """Gold codes that are not in the release and have no counterpart there."""
    model_weight: float | None = None
    model_f1: float | None = None
    """The micro-F1 of `builtin` and the LLM together, if an LLM was named."""


def fit(
    notes: Iterable[Note], gold: Gold, output: Path, *, allow_remote: bool = False, **keywords: Unpack[Keywords]
) -> Fit:
    """Write weights for `Coder(fitted=output)`. Give the profile that the gold follows, and code under the same one."""
    check_replaceable(output, b'{"format":', "a file from `treecoder fit`")
    if len(gold.codes) > MOST_NOTES:
        raise InputError(
            f"There are {len(gold.codes):,} labelled notes; fit takes {MOST_NOTES:,}. Pick some with --split-file."
        )
    settings = checked_settings(keywords)
    if settings.procedures or settings.system == "icd9":
        raise SettingsError("fit adapts only ICD-10-CM diagnoses. Leave out procedures and system.")
    coder = Coder(**keywords)
    ontology, profile, builtin = coder.ontology, PROFILES[settings.profile], coder.builtin
    examples: list[Example] = []
    for note in notes:
        if coder.model and note.is_mimic:
            check_destination(settings, note.is_mimic, allow_remote)
        try:
            document = document_of(note)
        except InputError:
            continue
        if is_english(note.text) and gold.profiles.get(note.id, profile.name) == profile.name:
            case = Case(document, ontology, profile, 0, builtin.candidates)
            examples.append(Example(case, [_in_release(label, ontology) for label in gold.labels_of(note.id)]))
    fitted = fit_weights(examples, builtin.shipped)
    weight, f1 = best_weight(coder, examples, fitted) if coder.model else (None, None)
    if coder.model and weight is not None:
        fitted.weights.model_weights = {coder.model.fingerprint: weight}
    with replacing(output) as file:
        file.write(msgspec.json.encode(fitted.weights))
    unknown = sum(len(example.labels) - len(example.gold) for example in examples)
    left_out = len(gold.codes) - len(examples)
    return Fit(len(examples), left_out, fitted.weights.threshold, held_out_f1(examples, fitted), unknown, weight, f1)


def _in_release(label: Label, ontology: Ontology) -> Label:
    """The label in this release's codes. A code from another year allows any of those that have taken its place."""
    codes = dict.fromkeys(node.code for code in label.codes for node in counterparts(code, ontology))
    return label._replace(codes=tuple(codes) or label.codes)


def held_out_f1(examples: Sequence[Example], fitted: Fitted) -> float:
    """The micro-F1 of the reported codes, when each note is decided by trees that were fitted without it."""
    for example in examples:
        example.case.threshold = fitted.weights.threshold
    coded = (apply_guidelines(decision.case, decision.verdicts(log_odds)) for decision, log_odds in fitted.held_out)
    return micro_f1(examples, (each.codes for each in coded))
