"""Lines up a system's predictions with the gold: note by note, and in the gold's own codes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from treecoder.corpus import Gold, Prediction
from treecoder.corpus.layouts import note_key
from treecoder.corpus.spelling import is_procedure, shortened
from treecoder.errors import InputError
from treecoder.evaluation.folding import Folding
from treecoder.evaluation.scope import Scope
from treecoder.evaluation.summary import FAILED, Count, count_by
from treecoder.evaluation.truth import Truth
from treecoder.ontology.lineage import counterparts

System = Mapping[str, Prediction]
"""A system's predictions, by the note's id."""

_NO_PREDICTION = Prediction([], [])


class Alignment:
    """One system's predictions, in the order of the gold's notes."""

    def __init__(self, name: str, system: System, scope: Scope, truth: Truth, folding: Folding | None) -> None:
        self._name, self._scope, self._truth = name, scope, truth
        self.counts: dict[str, Count] = {}
        """All that was irregular, renamed or cut."""
        self.given = self._by_note(system, scope.gold)
        """As the system gave them, with None for a note that has none."""
        self.predictions = [prediction or _NO_PREDICTION for prediction in self.given]
        """As they are scored: in the gold's codes, less those that do not count."""
        self._check_kind(scope.gold)
        if characters := scope.gold.characters:
            short = ({code: shortened(code, characters) for code in each.ranked} for each in self.predictions)
            self.predictions = list(map(Prediction.renamed, self.predictions, short))
        if scope.uses_release:
            self._rename("codes of another release", map(self._names_in_release, self.predictions))
        self.counts |= count_by(scope.oddity, (each.codes for each in self.predictions))
        if folding:
            ranked = (each.ranked for each in self.predictions)
            self._rename("folded codes", map(folding.folds, ranked, map(set, truth.listed)))
        self._cut()

    def _by_note(self, system: System, gold: Gold) -> list[Prediction | None]:
        ids = {} if system.keys() <= gold.codes.keys() else {note_key(id): id for id in gold.codes} | gold.aliases
        by_id: dict[str, Prediction] = {}
        for given, prediction in system.items():
            id = given if given in gold.codes else ids.get(note_key(given), given)
            if id in by_id:
                raise InputError(f"{self._name} has more than one prediction for note {id}.")
            by_id[id] = prediction
        found = {id: by_id.pop(id, None) for id in gold.codes}
        if not any(found.values()):
            raise InputError(
                f"{self._name} shares no id with the gold: it has {next(iter(system), 'none')[:40]}, "
                f"and the gold has {next(iter(found))[:40]}. Check the split and --id-column."
            )
        irregular = {
            "notes with no prediction": [id for id, prediction in found.items() if not prediction],
            "predictions with no gold": list(by_id),
            FAILED: [id for id, prediction in found.items() if prediction and not prediction.complete],
            "truncated notes": [id for id, prediction in found.items() if prediction and prediction.truncated],
        }
        self.counts |= {kind: Count.of(Counter(notes)) for kind, notes in irregular.items()}
        return list(found.values())

    def _check_kind(self, gold: Gold) -> None:
        """Refuse predictions of another code system or kind, which would otherwise just score 0."""
        given = Counter(chain.from_iterable(each.ranked for each in self.predictions))
        gold.spelling.check(given, self._name, most=0.5)
        if not given or gold.kind == "diagnoses":
            if given and all(map(is_procedure, given)):
                raise InputError(f"{self._name} has only procedures. Score them with --kind procedures.")
        elif not any(map(is_procedure, given)) and not any(each.sought_procedures for each in self.predictions):
            if gold.kind == "procedures":
                raise InputError(f"{self._name} has no procedures. Code the notes with --procedures.")
            self.counts["notes coded without procedures"] = Count(count=len(self.predictions))

    def _names_in_release(self, prediction: Prediction) -> dict[str, str]:
        """For a result of another release, its codes' names in the gold's release. Codes that the gold uses stay."""
        ontology = self._scope.ontology
        if prediction.release in ("", ontology.release):
            return {}
        return {
            code: nodes[0].code
            for code in filter(self._scope.is_icd10cm, set(prediction.ranked) - self._truth.vocabulary)
            if not ontology.is_billable(code) and (nodes := counterparts(code, ontology))
        }

    def _rename(self, kind: str, names: Iterable[Mapping[str, str]]) -> None:
        """Give each note's codes their new names, and count the changes under `kind`."""
        changes: Counter[str] = Counter()
        for place, (prediction, new) in enumerate(zip(self.predictions, names, strict=True)):
            if new:
                changes.update(f"{code} to {new[code]}" for code in prediction.codes if code in new)
                self.predictions[place] = prediction.renamed(new)
        self.counts[kind] = Count.of(changes)

    def _cut(self) -> None:
        """Remove the codes that do not count, and count the reported ones among them by their reason."""
        cuts = self._truth.cuts([each.ranked for each in self.predictions])
        reported = []
        for place, (prediction, cut) in enumerate(zip(self.predictions, cuts, strict=True)):
            if cut:
                reported += [code for code in prediction.codes if code in cut]
                self.predictions[place] = prediction.renamed(dict.fromkeys(cut))
        self.counts |= count_by(self._scope.why_cut, [reported])
