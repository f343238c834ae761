"""One gold set and one protocol, against which any number of systems are scored."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, combinations

import numpy as np

from treecoder import __version__
from treecoder.corpus import Gold, Label, Prediction
from treecoder.corpus.code_lists import Conversions
from treecoder.corpus.layouts import note_key
from treecoder.corpus.spelling import is_procedure, shortened
from treecoder.errors import InputError, SettingsError
from treecoder.evaluation import auc, bootstrap, matching
from treecoder.evaluation.folding import Folder
from treecoder.evaluation.losses import where_lost
from treecoder.evaluation.metrics import (
    Floats,
    LabelMatrices,
    Macro,
    Scores,
    average_precisions,
    precision_at,
    r_precisions,
    tally,
)
from treecoder.evaluation.protocols import PROTOCOLS
from treecoder.evaluation.scope import Scope
from treecoder.evaluation.summary import BandScores, Comparison, Count, Evaluation, SystemScores
from treecoder.ontology import Ontology, load_ontology
from treecoder.ontology.lineage import counterparts
from treecoder.ontology.releases import release_of

COMMONEST = "commonest codes"
FAILED = "failed notes"
RANKS = (1, 5, 8, 15)
BANDS = {0: "unseen", 1: "1-4", 5: "5-19", 20: "20-99", 100: "100-999", 1000: "1000+"}
"""Each band's name, by the fewest training notes that put a code in it."""

_RESAMPLED = (*Scores.model_fields, "map", "r_precision", "exact_match", "first_code")
_NO_PREDICTION = Prediction([], [])

System = Mapping[str, Prediction]


class Evaluator:
    """`train` adds the frequency bands and the commonest-codes row. `without` leaves out codes by prefix.

    `fold` is on for MIMIC and when there are `conversions`. `labels` replaces the protocol's own label set.
    `ontology` is by default the bundled release that fits the gold best.
    """

    def __init__(
        self,
        gold: Gold,
        protocol: str = "strict",
        *,
        ontology: Ontology | None = None,
        train: Mapping[str, Collection[str]] | None = None,
        labels: Collection[str] | None = None,
        without: Iterable[str] = (),
        fold: bool | None = None,
        conversions: Conversions | None = None,
        resamples: int = 1000,
    ) -> None:
        if protocol not in PROTOCOLS:
            raise SettingsError(f"There is no protocol {protocol}. Choose from {', '.join(PROTOCOLS)}.")
        if not (resamples == 0 or 100 <= resamples <= 100_000):
            raise SettingsError("--resamples must be from 100 to 100,000, or 0 for no intervals.")
        self.gold, self.protocol, self.resamples = gold, protocol, resamples
        diagnoses = (code for code in set(chain.from_iterable(gold.codes.values())) if not is_procedure(code))
        self.ontology = ontology or load_ontology(release_of(diagnoses))
        self._uses_release = gold.system == "icd10" and gold.kind != "procedures"
        self._scope = Scope(gold, protocol, self.ontology, train, labels, without)
        self._why_cut = self._scope.why_cut
        macro = PROTOCOLS[protocol].macro
        self._part_macro: Macro = "gold" if macro == "labels" else macro  # of a level, a band or a kind
        self._macro = sum(not self._why_cut(code) for code in self._scope.labels) if macro == "labels" else macro
        self._train_notes = len(train or ())
        self._seen = Counter(id for id in gold.codes if id in (train or ()))
        self._train = Counter(chain.from_iterable(map(set, (train or {}).values())))

        # Plain gold, which may run to millions of codes, needs no matching and is not held as labels.
        self._labelled = [self._labels_of(id) for id in gold.codes] if gold.labels else []
        self._listed = list(map(matching.listed, self._labelled) if self._labelled else gold.codes.values())
        self._vocabulary = set(chain.from_iterable(self._listed))
        self._folds = self._uses_release and ((gold.is_mimic or bool(conversions)) if fold is None else fold)
        self._conversions = conversions or {}
        self._truth: Sequence[Collection[str]] = [matching.required(labels) for labels in self._labelled] or [
            set(codes).difference(cut) for codes, cut in zip(self._listed, self._cuts(self._listed), strict=True)
        ]
        self._principals = list(map(self._principal_codes, gold.codes)) if gold.labels or gold.is_ordered else []
        if not any(self._truth):
            raise InputError(f"No gold code is left to score under protocol {protocol} and these options.")

    def evaluate(self, systems: Mapping[str, System]) -> Evaluation:
        """Score each named system, and test every pair."""
        if self._train:
            systems = {**systems, COMMONEST: dict.fromkeys(self.gold.codes, self._commonest())}
        scored = [self._score(name, system) for name, system in systems.items()]
        pairs = combinations(scored, 2) if self.resamples else ()
        counts = {kind: Count(count=count) for kind, count in self.gold.left_out.items()}
        counts["ids also in the training set"] = Count.of(self._seen)
        tested = ["micro_f1", "macro_f1", *(["first_code"] if any(self._principals) else [])]
        counts |= _count_by(self._scope.oddity, self._listed) | _count_by(self._why_cut, self.gold.codes.values())
        return Evaluation(
            protocol=self.protocol,
            system=self.gold.system,
            kind=self.gold.kind,
            release=self.ontology.release if self._uses_release else "",
            labels=len(self._scope.labels) or None,
            notes=len(self._truth),
            gold_codes=sum(map(len, self._truth)),
            systems=[scores for scores, _ in scored],
            comparisons=[_compare(*pair, metric) for pair in pairs for metric in tested],
            counts=_nonzero(counts),
            signature=self._signature(),
        )

    def _score(self, name: str, system: System) -> tuple[SystemScores, Floats]:
        found, counts = self._align(name, system)
        predictions = self._as_scored(name, [prediction or _NO_PREDICTION for prediction in found], counts)
        reported = [prediction.codes for prediction in predictions]
        counts["acceptable codes, not scored"] = Count.of(self._acceptable(reported))
        codes, ranked = self._match(reported), self._match([prediction.ranked for prediction in predictions])

        table = tally(self._truth, codes, repeats=bool(self._labelled))
        by_note = {
            "map": average_precisions(self._truth, ranked),
            "r_precision": r_precisions(self._truth, ranked),
            "exact_match": table.exact_matches(),
        }
        if any(self._principals):
            notes = zip(self._principals, reported, strict=True)
            by_note["first_code"] = np.array(
                [bool(got) and got[0] in right if right else np.nan for right, got in notes]
            )
        means = {metric: float(np.nanmean(values)) for metric, values in by_note.items()}
        estimates = table.scores(self._macro).model_dump() | means
        samples: Floats = np.empty(0)
        intervals = {}
        if self.resamples:
            samples = bootstrap.resample(table, list(by_note.values()), self._macro, self.resamples)
            for (metric, estimate), row in zip(estimates.items(), samples, strict=True):
                low, high = bootstrap.interval(estimate, np.asarray(row))
                intervals[metric] = (max(low, 0), min(high, 1))
        micro_auc, macro_auc = self._areas(predictions)
        scores = SystemScores(
            name=name,
            **estimates,
            micro_auc=micro_auc,
            macro_auc=macro_auc,
            precision_at={k: precision_at(k, self._truth, ranked) for k in RANKS},
            intervals=intervals,
            levels={level: self._at_level(table, reported, level) for level in self._scope.levels},
            kinds=self._kinds(table) if self.gold.kind == "both" else {},
            bands=self._bands(table) if self._train else {},
            per_note={"codes": sum(map(len, reported)) / len(reported), **_mean_usage(predictions)},
            losses=self._losses(found, codes) if any(p.search for p in predictions) else {},
            counts=_nonzero(counts),
            signature=" + ".join(sorted({p.signature or p.release for p in predictions} - {""})),
        )
        return scores, samples

    def _align(self, name: str, system: System) -> tuple[list[Prediction | None], dict[str, Count]]:
        """Each gold note's prediction, and the notes that have none or a doubtful one."""
        by_key: dict[str, Prediction] = {}
        ids = {note_key(id): id for id in self.gold.codes} | self.gold.aliases
        for id, prediction in system.items():
            key = id if id in self.gold.codes else ids.get(note_key(id), id)
            if key in by_key:
                raise InputError(f"{name} has more than one prediction for note {key}.")
            by_key[key] = prediction
        found = {id: by_key.pop(id, None) for id in self.gold.codes}
        if not any(found.values()):
            raise InputError(
                f"{name} shares no id with the gold: it has {next(iter(system), 'none')[:40]}, "
                f"and the gold has {next(iter(found))[:40]}. Check the split and --id-column."
            )
        notes = {
            "notes with no prediction": [id for id, prediction in found.items() if not prediction],
            "predictions with no gold": list(by_key),
            FAILED: [id for id, prediction in found.items() if prediction and not prediction.complete],
            "truncated notes": [id for id, prediction in found.items() if prediction and prediction.truncated],
        }
        return list(found.values()), {kind: Count.of(Counter(ids)) for kind, ids in notes.items()}

    def _as_scored(self, name: str, predictions: list[Prediction], counts: dict[str, Count]) -> list[Prediction]:
        """The predictions in the gold's own codes, less those that do not count. Each change is added to `counts`."""
        self._check_kind(name, predictions, counts)

        def rename(kind: str, names: Iterable[Mapping[str, str]]) -> None:
            changes: Counter[str] = Counter()
            for place, (prediction, new) in enumerate(zip(predictions, names, strict=True)):
                if new:
                    changes.update(f"{code} to {new[code]}" for code in prediction.codes if code in new)
                    predictions[place] = prediction.renamed(new)
            counts[kind] = Count.of(changes)

        if characters := self.gold.characters:
            short = ({code: shortened(code, characters) for code in p.ranked} for p in predictions)
            predictions = list(map(Prediction.renamed, predictions, short))
        if self._uses_release:
            rename("codes of another release", map(self._carried, predictions))
        counts |= _count_by(self._scope.oddity, (prediction.codes for prediction in predictions))
        if self._folds:
            folder = Folder(self._vocabulary, self.ontology, self._conversions)
            rename("folded codes", map(folder.folds, (p.ranked for p in predictions), map(set, self._listed)))
        cuts = self._cuts([prediction.ranked for prediction in predictions])
        pairs = list(zip(predictions, cuts, strict=True))
        counts |= _count_by(self._why_cut, ([code for code in p.codes if code in cut] for p, cut in pairs if cut))
        return [prediction.renamed(dict.fromkeys(cut)) for prediction, cut in pairs]

    def _check_kind(self, name: str, predictions: list[Prediction], counts: dict[str, Count]) -> None:
        """Predictions of another system or kind would score 0, as if they were poor ones."""
        given = Counter(chain.from_iterable(prediction.ranked for prediction in predictions))
        self.gold.spelling.check(given, name, most=0.5)
        if not given or self.gold.kind == "diagnoses":
            if given and all(map(is_procedure, given)):
                raise InputError(f"{name} has only procedures. Score them with --kind procedures.")
        elif not any(map(is_procedure, given)) and not any(p.sought_procedures for p in predictions):
            if self.gold.kind == "procedures":
                raise InputError(f"{name} has no procedures. Code the notes with --procedures.")
            counts["notes coded without procedures"] = Count(count=len(predictions))

    def _carried(self, prediction: Prediction) -> dict[str, str]:
        """For a result of another release, its codes' names in this one. The gold's own codes stay as they are."""
        if prediction.release in ("", self.ontology.release):
            return {}
        return {
            code: nodes[0].code
            for code in filter(self._scope.is_looked_up, set(prediction.ranked) - self._vocabulary)
            if not self.ontology.is_billable(code) and (nodes := counterparts(code, self.ontology))
        }

    def _labels_of(self, id: str) -> list[Label]:
        """A label whose best code is cut counts for nothing, whichever of its codes is reported."""
        labels = self.gold.labels_of(id)
        return [Label(label.codes, required=False) if self._why_cut(label.codes[0]) else label for label in labels]

    def _principal_codes(self, id: str) -> list[str]:
        return matching.listed(label for label in self._labels_of(id) if label.principal)

    def _match(self, notes: Sequence[list[str]]) -> list[list[str]]:
        return list(map(matching.match, self._labelled, notes)) if self._labelled else list(notes)

    def _acceptable(self, notes: Sequence[list[str]]) -> Counter[str]:
        """The reported codes that are in a label, but in no required one."""
        found: Counter[str] = Counter()
        for labels, codes in zip(self._labelled, notes, strict=False):
            found.update(code for code in codes if not matching.match(labels, [code]))
        return found

    def _cuts(self, notes: Sequence[list[str]]) -> list[Collection[str]]:
        """Each note's codes that do not count."""
        cut = set(filter(self._why_cut, set(chain.from_iterable(notes))))
        if not self._labelled:
            return [() if cut.isdisjoint(codes) else cut.intersection(codes) for codes in notes]
        spared = (matching.listed(label for label in labels if label.required) for labels in self._labelled)
        pairs = zip(notes, spared, strict=True)  # an alternative still hits a label whose best code is kept
        return [cut.intersection(codes).difference(right) for codes, right in pairs]

    def _areas(self, predictions: list[Prediction]) -> tuple[float | None, float | None]:
        if not any(p.scores for p in predictions) or any(p.ranked and not p.scores for p in predictions):
            return None, None
        scores: Iterable[dict[str, float]] = (dict(zip(p.ranked, p.scores, strict=True)) for p in predictions)
        labels = self._scope.labels if isinstance(self._macro, int) else chain.from_iterable(self._truth)
        return auc.areas(
            self._truth,
            map(matching.scored, self._labelled, scores) if self._labelled else scores,
            {code for code in labels if not self._why_cut(code)},
        )

    def _kinds(self, table: LabelMatrices) -> dict[str, Scores]:
        procedures = set(filter(is_procedure, table.labels))
        parts = {"diagnoses": set(table.labels) - procedures, "procedures": procedures}
        return {kind: table.only(codes).scores(self._part_macro) for kind, codes in parts.items()}

    def _at_level(self, table: LabelMatrices, reported: list[list[str]], level: str) -> Scores:
        group_of = partial(self._scope.group_of, level)
        if not self._labelled:
            return table.grouped(list(map(group_of, table.labels))).scores(self._part_macro)
        notes = [matching.grouped(labels, group_of) for labels in self._labelled]
        matched = [matching.match(labels, map(group_of, codes)) for labels, codes in zip(notes, reported, strict=True)]
        return tally(list(map(matching.required, notes)), matched).scores(self._part_macro)

    def _bands(self, table: LabelMatrices) -> dict[str, BandScores]:
        floors = list(BANDS)
        members: dict[int, set[str]] = {floor: set() for floor in floors}
        for code in table.labels:
            members[floors[bisect_right(floors, self._train[code]) - 1]].add(code)
        parts = {BANDS[floor]: table.only(codes) for floor, codes in members.items()}
        return {
            name: BandScores(**part.scores(self._part_macro).model_dump(), gold_codes=int(part.gold.sum()))
            for name, part in parts.items()
            if part.gold.nnz
        }

    def _losses(self, predictions: list[Prediction | None], codes: list[list[str]]) -> dict[str, int]:
        notes = zip(self._truth, codes, predictions, strict=True)
        missed = ((code, p) for gold, got, p in notes for code in (Counter(gold) - Counter(got)).elements())
        places = Counter(where_lost(code, p, self.ontology) for code, p in missed if self._scope.is_looked_up(code))
        return dict(sorted(places.items(), key=lambda item: (-item[1], item[0])))

    def _commonest(self) -> Prediction:
        """As many of the commonest training codes as give the best micro-F1 on the training notes."""
        codes = sorted((code for code in self._train if not self._why_cut(code)), key=lambda c: (-self._train[c], c))
        if not codes:
            raise InputError(f"No training code is left under protocol {self.protocol} and these options.")
        hits = np.cumsum([self._train[code] for code in codes])
        best = codes[: np.argmax(hits / (hits[-1] + self._train_notes * np.arange(1, len(codes) + 1))) + 1]
        return Prediction(sorted(best, key=is_procedure), best)

    def _signature(self) -> str:
        notes = sorted(f"{id} {sorted(codes)}" for id, codes in self.gold.codes.items())
        if self.gold.labels:
            notes = sorted(f"{id} {sorted(label[:3] for label in self.gold.labels_of(id))}" for id in self.gold.codes)
        parts = {
            "protocol": self.protocol,
            "release": self.ontology.release if self._uses_release else "",
            "codes": "" if self._uses_release and self.gold.kind != "both" else f"{self.gold.system}-{self.gold.kind}",
            "characters": self.gold.characters,
            "gold": _digest(notes),
            "labels": _digest(sorted(self._scope.labels)) if self._scope.labels else "",
            "without": ",".join(self._scope.without),
            "fold": ("conversions" if self._conversions else "ancestry") if self._folds else "",
            "resamples": self.resamples,
        }
        return "|".join([f"treecoder:{__version__}", *(f"{name}:{value}" for name, value in parts.items() if value)])


def _compare(first: tuple[SystemScores, Floats], second: tuple[SystemScores, Floats], metric: str) -> Comparison:
    difference = getattr(first[0], metric) - getattr(second[0], metric)
    samples = (first[1] - second[1])[_RESAMPLED.index(metric)]
    return Comparison(
        first=first[0].name,
        second=second[0].name,
        metric=metric,
        difference=difference,
        interval=bootstrap.interval(difference, samples),
        p_value=bootstrap.p_value(difference, samples),
    )


def _mean_usage(predictions: Iterable[Prediction]) -> dict[str, float]:
    usages = [prediction.usage for prediction in predictions if prediction.usage]
    names = dict.fromkeys(chain.from_iterable(usages))
    return {name: float(np.mean([usage[name] for usage in usages if name in usage])) for name in names}


def _count_by(kind_of: Callable[[str], str | None], notes: Iterable[list[str]]) -> dict[str, Count]:
    kinds: dict[str, dict[str, int]] = {}
    for code, count in Counter(chain.from_iterable(notes)).items():
        if kind := kind_of(code):
            kinds.setdefault(kind, {})[code] = count
    return {kind: Count.of(occurrences) for kind, occurrences in sorted(kinds.items())}


def _nonzero(counts: Mapping[str, Count]) -> dict[str, Count]:
    return {kind: count for kind, count in counts.items() if count.count}


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:8]
