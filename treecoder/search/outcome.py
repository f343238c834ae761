"""Applies the guidelines to a note's finished searches, and gives the fields of its result."""

from collections import Counter
from typing import Any

from treecoder.guidelines import apply_guidelines
from treecoder.guidelines.patient import fit_given_sex
from treecoder.guidelines.queries import queries
from treecoder.search.state import Search
from treecoder.text.encounter import Encounter


def outcome(diagnoses: Search, procedures: Search | None = None) -> dict[str, Any]:
    most, document = diagnoses.settings.runners_up, diagnoses.document
    coded = apply_guidelines(diagnoses, list(fit_given_sex(diagnoses, diagnoses.found)), most)
    fields: dict[str, Any] = {
        "codes": coded.codes,
        "principal": coded.principal,
        "dropped": diagnoses.unplaced + coded.dropped,
        "runners_up": coded.runners_up,
        "queries": queries(coded.codes, document, diagnoses.ontology) if diagnoses.bills_diagnoses else [],
        "truncated": diagnoses.truncated,
        "counts": diagnoses.counts,
        "usage": diagnoses.usage,
        "trace": diagnoses.trace,
        "documents": [part.id for part in document.parts] if isinstance(document, Encounter) else [],
    }
    if procedures is None:
        return fields
    done = apply_guidelines(procedures, procedures.found, most)
    counts = Counter(diagnoses.counts)
    counts.update(procedures.counts)
    return fields | {
        "procedures": done.codes,
        "dropped_procedures": procedures.unplaced + done.dropped,
        "procedure_runners_up": done.runners_up,
        "procedure_trace": procedures.trace,
        "procedure_release": procedures.ontology.release,
        "truncated": diagnoses.truncated or procedures.truncated,
        "counts": dict(counts),
        "usage": diagnoses.usage + procedures.usage,
    }
