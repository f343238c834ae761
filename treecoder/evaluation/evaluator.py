"""One gold set and one protocol, against which any number of systems are scored."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from treecoder import __version__
from treecoder.corpus import Gold, Prediction
from treecoder.corpus.code_lists import Conversions
from treecoder.corpus.spelling import is_procedure
from treecoder.errors import InputError, SettingsError
from treecoder.evaluation import auc, bootstrap, matching
from treecoder.evaluation.alignment import Alignment, System
from treecoder.evaluation.folding import Folding
from treecoder.evaluation.frequencies import Frequencies
from treecoder.evaluation.losses import where_lost
from treecoder.evaluation.metrics import Floats, LabelMatrices, Scores, tally
from treecoder.evaluation.protocols import PROTOCOLS
from treecoder.evaluation.ranking import GoldRanks
from treecoder.evaluation.scope import Scope
from treecoder.evaluation.summary import Comparison, Count, Evaluation, SystemScores, count_by
from treecoder.evaluation.truth import Truth
from treecoder.ontology import Ontology, load_ontology
from treecoder.ontology.releases import release_of

COMMONEST = "commonest codes"
RANKS = (1, 5, 8, 15)


class _Scored(NamedTuple):
    scores: SystemScores
    samples: dict[str, Floats]
    """Each metric's value in every resample."""


class Evaluator:
    """Scores systems against one gold set.

    `train`, the training notes' codes, adds the frequency bands and the commonest-codes row. `labels` replaces the
    protocol's own label set, and `without` leaves out codes by prefix. `fold` is on by default for MIMIC and when there
    are `conversions`. `ontology` is by default the bundled release that fits the gold best.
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
        self._scope = scope = Scope(gold, protocol, self.ontology, train, labels, without)
        self._truth = Truth(gold, scope)
        if not any(self._truth.required):
            raise InputError(f"No gold code is left to score under protocol {protocol} and these options.")
        self._frequencies = Frequencies(train, scope) if train and any(train.values()) else None
        self._ids_in_train = Counter(id for id in gold.codes if id in (train or ()))
        self._folding = None
        if scope.uses_release and ((gold.is_mimic or conversions) if fold is None else fold):
            self._folding = Folding(self._truth.vocabulary, self.ontology, conversions or {})

    def evaluate(self, systems: Mapping[str, System]) -> Evaluation:
        """Score each named system, and test every pair."""
        scope, truth = self._scope, self._truth
        if self._frequencies:
            systems = {**systems, COMMONEST: dict.fromkeys(self.gold.codes, self._frequencies.commonest())}
        scored = [self._score(name, system) for name, system in systems.items()]
        pairs = combinations(scored, 2) if self.resamples else ()
        tested = ["micro_f1", "macro_f1", *(["first_code"] if any(truth.principals) else [])]
        counts = {kind: Count(count=count) for kind, count in self.gold.left_out.items()}
        counts["ids also in the training set"] = Count.of(self._ids_in_train)
        counts |= count_by(scope.oddity, truth.listed) | count_by(scope.why_cut, self.gold.codes.values())
        return Evaluation(
            protocol=self.protocol,
            system=self.gold.system,
            kind=self.gold.kind,
            release=self.ontology.release if scope.uses_release else "",
            labels=len(scope.labels) or None,
            notes=len(truth.required),
            gold_codes=sum(map(len, truth.required)),
            systems=[each.scores for each in scored],
            comparisons=[_compare(*pair, metric) for pair in pairs for metric in tested],
            counts=_nonzero(counts),
            signature=self._signature(),
        )

    def _score(self, name: str, system: System) -> _Scored:
        scope, truth = self._scope, self._truth
        aligned = Alignment(name, system, scope, truth, self._folding)
        predictions = aligned.predictions
        reported = [prediction.codes for prediction in predictions]
        matched = truth.match(reported)
        table = tally(truth.required, matched, repeats=bool(truth.labels))
        ranks = GoldRanks(truth.required, truth.match([prediction.ranked for prediction in predictions]))

        by_note = {
            "map": ranks.average_precisions(),
            "r_precision": ranks.r_precisions(),
            "exact_match": table.exact_matches(),
        }
        if any(truth.principals):
            by_note["first_code"] = _first_is_principal(truth.principals, reported)
        means = {metric: float(np.nanmean(values)) for metric, values in by_note.items()}
        estimates = table.scores(scope.macro).model_dump() | means
        samples, intervals = {}, {}
        if self.resamples:
            rows = bootstrap.resample(table, list(by_note.values()), scope.macro, self.resamples)
            samples = dict(zip(estimates, rows, strict=True))
            for metric, estimate in estimates.items():
                low, high = bootstrap.interval(estimate, samples[metric])
                intervals[metric] = (max(low, 0), min(high, 1))
        micro_auc, macro_auc = self._aucs(predictions)
        scores = SystemScores(
            name=name,
            **estimates,
            micro_auc=micro_auc,
            macro_auc=macro_auc,
            precision_at={k: ranks.precision_at(k) for k in RANKS},
            intervals=intervals,
            levels={level: self._at_level(table, reported, level) for level in scope.levels},
            kinds=self._by_kind(table) if self.gold.kind == "both" else {},
            bands=self._frequencies.bands(table) if self._frequencies else {},
            per_note={"codes": sum(map(len, reported)) / len(reported), **_mean_usage(predictions)},
            losses=self._losses(aligned.given, matched) if any(p.search for p in predictions) else {},
            counts=_nonzero(aligned.counts | {"acceptable codes, not scored": Count.of(truth.acceptable(reported))}),
            signature=" + ".join(sorted({p.signature or p.release for p in predictions} - {""})),
        )
        return _Scored(scores, samples)

    def _aucs(self, predictions: list[Prediction]) -> tuple[float | None, float | None]:
        """Micro and macro AUC. A system has none unless it scores every code that it ranks."""
        if not any(p.scores for p in predictions) or any(p.ranked and not p.scores for p in predictions):
            return None, None
        scope, truth = self._scope, self._truth
        scores: Iterable[dict[str, float]] = (dict(zip(p.ranked, p.scores, strict=True)) for p in predictions)
        labels = scope.labels if isinstance(scope.macro, int) else chain.from_iterable(truth.required)
        return auc.areas(
            truth.required,
            map(matching.scored, truth.labels, scores) if truth.labels else scores,
            {code for code in labels if not scope.why_cut(code)},
        )

    def _by_kind(self, table: LabelMatrices) -> dict[str, Scores]:
        procedures = set(filter(is_procedure, table.labels))
        parts = {"diagnoses": set(table.labels) - procedures, "procedures": procedures}
        return {kind: table.only(codes).scores(self._scope.subset_macro) for kind, codes in parts.items()}

    def _at_level(self, table: LabelMatrices, reported: list[list[str]], level: str) -> Scores:
        """The scores when each code is replaced by its chapter, block or category."""
        group_of, macro = partial(self._scope.group_of, level), self._scope.subset_macro
        if not self._truth.labels:
            return table.grouped(list(map(group_of, table.labels))).scores(macro)
        notes = [matching.grouped(labels, group_of) for labels in self._truth.labels]
        matched = [matching.match(labels, map(group_of, codes)) for labels, codes in zip(notes, reported, strict=True)]
        return tally(list(map(matching.required, notes)), matched).scores(macro)

    def _losses(self, predictions: list[Prediction | None], matched: list[list[str]]) -> dict[str, int]:
        """How many missed codes were lost at each point of the search, the commonest first."""
        notes = zip(self._truth.required, matched, predictions, strict=True)
        missed = ((code, p) for gold, got, p in notes for code in (Counter(gold) - Counter(got)).elements())
        places = Counter(where_lost(code, p, self.ontology) for code, p in missed if self._scope.is_icd10cm(code))
        return dict(sorted(places.items(), key=lambda item: (-item[1], item[0])))

    def _signature(self) -> str:
        """One line that names the gold and every option that can change a score."""
        scope = self._scope
        notes = sorted(f"{id} {sorted(codes)}" for id, codes in self.gold.codes.items())
        if self.gold.labels:
            notes = sorted(f"{id} {sorted(label[:3] for label in self.gold.labels_of(id))}" for id in self.gold.codes)
        parts = {
            "protocol": self.protocol,
            "release": self.ontology.release if scope.uses_release else "",
            "codes": "" if scope.uses_release and self.gold.kind != "both" else f"{self.gold.system}-{self.gold.kind}",
            "characters": self.gold.characters,
            "gold": _digest(notes),
            "labels": _digest(sorted(scope.labels)) if scope.labels else "",
            "without": ",".join(scope.without),
            "fold": self._folding.method if self._folding else "",
            "resamples": self.resamples,
        }
        return "|".join([f"treecoder:{__version__}", *(f"{name}:{value}" for name, value in parts.items() if value)])


def _first_is_principal(principals: list[list[str]], reported: list[list[str]]) -> Floats:
    """For each note, 1 if its first code is a principal one, 0 if not, and NaN if its gold has none."""
    notes = zip(principals, reported, strict=True)
    return np.array([bool(codes) and codes[0] in right if right else np.nan for right, codes in notes])


def _compare(first: _Scored, second: _Scored, metric: str) -> Comparison:
    difference = getattr(first.scores, metric) - getattr(second.scores, metric)
    samples = first.samples[metric] - second.samples[metric]
    return Comparison(
        first=first.scores.name,
        second=second.scores.name,
        metric=metric,
        difference=difference,
        interval=bootstrap.interval(difference, samples),
        p_value=bootstrap.p_value(difference, samples),
    )


def _mean_usage(predictions: Iterable[Prediction]) -> dict[str, float]:
    usages = [prediction.usage for prediction in predictions if prediction.usage]
    names = dict.fromkeys(chain.from_iterable(usages))
    return {name: float(np.mean([usage[name] for usage in usages if name in usage])) for name in names}


def _nonzero(counts: Mapping[str, Count]) -> dict[str, Count]:
    return {kind: count for kind, count in counts.items() if count.count}


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:8]
