"""One gold set and one protocol, against which any number of systems are scored."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain, combinations

import numpy as np

from treecoder import __version__
from treecoder.corpus import Gold, Label, Prediction
from treecoder.corpus.code_lists import Conversions
from treecoder.corpus.codes import is_procedure
from treecoder.corpus.layouts import note_key
from treecoder.errors import InputError, SettingsError
from treecoder.evaluation import bootstrap, matching
from treecoder.evaluation.folding import Folder
from treecoder.evaluation.losses import where_lost
from treecoder.evaluation.metrics import Floats, LabelMatrices, Scores, average_precisions, precision_at, tally
from treecoder.evaluation.protocols import PROTOCOLS
from treecoder.evaluation.summary import BandScores, Comparison, Count, Evaluation, SystemScores
from treecoder.ontology import Ontology, load_ontology, normalise_code
from treecoder.ontology.lineage import counterparts
from treecoder.ontology.releases import release_of

COMMONEST = "commonest codes"
FAILED = "failed notes"
LEVELS = ("chapter", "block", "category")
RANKS = (1, 5, 8, 15)
BANDS = {0: "unseen", 1: "1-4", 5: "5-19", 20: "20-99", 100: "100-999", 1000: "1000+"}
"""Each band's name, by the fewest training notes that put a code in it."""

_RESAMPLED = (*Scores.model_fields, "map", "first_code")
_NO_PREDICTION = Prediction([], [])

System = Mapping[str, Prediction]


class Evaluator:
    """`train` adds the frequency bands and the commonest-codes row. `without` leaves out codes by prefix.

    `fold` is on for MIMIC and when there are `conversions`. The label set of `edin` is `labels`, or else `train`'s.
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
        self.ontology = ontology or load_ontology(release_of(chain.from_iterable(gold.codes.values())))
        self._kept, self._macro = PROTOCOLS[protocol]
        self._train_notes = len(train or ())
        self._seen = Counter(id for id in gold.codes if id in (train or ()))
        self._train = Counter(chain.from_iterable(map(set, (train or {}).values())))
        if self._kept == "labels" and not (labels or train):
            raise SettingsError(f"Protocol {protocol} needs a label set. Give --labels, or --train to use its codes.")
        if self._kept != "labels" and labels:
            raise SettingsError(f"Protocol {protocol} takes no label set. Use --labels with --protocol edin.")
        self._labels = set(labels or self._train)
        self._without = tuple(sorted(map(normalise_code, without)))
        self._why_cut = cache(self._reason_to_cut)
        self._group_of = cache(self._group)

        # Plain gold, which may run to millions of codes, needs no matching and is not held as labels.
        self._labelled = [self._labels_of(id) for id in gold.codes] if gold.labels else []
        self._listed = list(map(matching.listed, self._labelled) if self._labelled else gold.codes.values())
        self._vocabulary = set(chain.from_iterable(self._listed))
        self._folds = (gold.is_mimic or bool(conversions)) if fold is None else fold
        self._conversions = conversions or {}
        self._truth: Sequence[Collection[str]] = [matching.required(labels) for labels in self._labelled] or [
            set(codes) for codes in self._cut(self._listed)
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
        counts |= _count_by(self._oddity, self._listed) | _count_by(self._why_cut, self.gold.codes.values())
        return Evaluation(
            protocol=self.protocol,
            release=self.ontology.release,
            notes=len(self._truth),
            gold_codes=sum(map(len, self._truth)),
            systems=[scores for scores, _ in scored],
            comparisons=[_compare(*pair, metric) for pair in pairs for metric in tested],
            counts=_nonzero(counts),
            signature=self._signature(),
        )

    def _score(self, name: str, system: System) -> tuple[SystemScores, Floats]:
        found, counts = self._align(name, system)
        carried: Counter[str] = Counter()
        predictions = [self._in_release(prediction or _NO_PREDICTION, carried) for prediction in found]
        counts["codes of another release"] = Count.of(carried)
        codes, ranked = [p.codes for p in predictions], [p.ranked for p in predictions]
        counts |= _count_by(self._oddity, codes)
        if self._folds:
            folds: Counter[str] = Counter()
            codes, ranked = self._fold(codes, folds), self._fold(ranked, Counter())
            counts["folded codes"] = Count.of(folds)
        reported, ranked = self._cut(codes), self._match(self._cut(ranked))
        cut = (
            [code for code in old if code not in new] for old, new in zip(codes, reported, strict=True) if old != new
        )
        counts |= _count_by(self._why_cut, cut)
        counts["acceptable codes, not scored"] = Count.of(self._acceptable(reported))
        codes = self._match(reported)

        table = tally(self._truth, codes, repeats=bool(self._labelled))
        by_note = {"map": average_precisions(self._truth, ranked)}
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
        scores = SystemScores(
            name=name,
            **estimates,
            precision_at={k: precision_at(k, self._truth, ranked) for k in RANKS},
            intervals=intervals,
            levels={level: self._at_level(table, reported, level) for level in LEVELS},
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

    def _in_release(self, prediction: Prediction, carried: Counter[str]) -> Prediction:
        """A result that was coded under another release, in this one's codes. The gold's own codes stay as they are."""
        if prediction.release in ("", self.ontology.release):
            return prediction
        renamed = {
            code: nodes[0].code
            for code in {*prediction.codes, *prediction.ranked} - self._vocabulary
            if not self.ontology.is_billable(code) and (nodes := counterparts(code, self.ontology))
        }
        carried.update(f"{code} to {renamed[code]}" for code in prediction.codes if code in renamed)
        codes, ranked = (
            list(dict.fromkeys(renamed.get(code, code) for code in each))
            for each in (prediction.codes, prediction.ranked)
        )
        return prediction._replace(codes=codes, ranked=ranked)

    def _fold(self, notes: Sequence[list[str]], folds: Counter[str]) -> list[list[str]]:
        folder = Folder(self._vocabulary, self.ontology, self._conversions)
        folded = []
        for codes, gold in zip(notes, map(set, self._listed), strict=True):
            olds = [folder.fold(code, gold) for code in codes]
            folds.update(f"{code} to {old}" for code, old in zip(codes, olds, strict=True) if code != old)
            folded.append(list(dict.fromkeys(olds)))
        return folded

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

    def _cut(self, notes: Collection[list[str]]) -> list[list[str]]:
        cut = set(filter(self._why_cut, set(chain.from_iterable(notes))))
        if not self._labelled:
            return [codes if cut.isdisjoint(codes) else [code for code in codes if code not in cut] for codes in notes]
        spared = (matching.listed(label for label in labels if label.required) for labels in self._labelled)
        pairs = zip(notes, spared, strict=True)  # an alternative still hits a label whose best code is kept
        return [[code for code in codes if code in right or code not in cut] for codes, right in pairs]

    def _reason_to_cut(self, code: str) -> str | None:
        if is_procedure(code):
            return "procedure codes"
        if code.startswith(self._without):
            return "codes left out by prefix"
        billable, labelled = self.ontology.is_billable(code), code in self._labels
        return None if {"all": True, "billable": billable, "labels": labelled}[self._kept] else "codes cut by protocol"

    def _oddity(self, code: str) -> str | None:
        if is_procedure(code) or self.ontology.is_billable(code):
            return None
        return "split or incomplete codes" if code in self.ontology else "retired or unknown codes"

    def _group(self, level: str, code: str) -> str:
        node = self.ontology.get(code[:3])
        return getattr(node, level).code if node and node.category else code[:3]

    def _at_level(self, table: LabelMatrices, reported: list[list[str]], level: str) -> Scores:
        group_of = partial(self._group_of, level)
        if not self._labelled:
            return table.grouped(list(map(group_of, table.labels))).scores(self._macro)
        notes = [matching.grouped(labels, group_of) for labels in self._labelled]
        matched = [matching.match(labels, map(group_of, codes)) for labels, codes in zip(notes, reported, strict=True)]
        return tally(list(map(matching.required, notes)), matched).scores(self._macro)

    def _bands(self, table: LabelMatrices) -> dict[str, BandScores]:
        floors = list(BANDS)
        members: dict[int, set[str]] = {floor: set() for floor in floors}
        for code in table.labels:
            members[floors[bisect_right(floors, self._train[code]) - 1]].add(code)
        parts = {BANDS[floor]: table.only(codes) for floor, codes in members.items()}
        return {
            name: BandScores(**part.scores(self._macro).model_dump(), gold_codes=int(part.gold.sum()))
            for name, part in parts.items()
            if part.gold.nnz
        }

    def _losses(self, predictions: list[Prediction | None], codes: list[list[str]]) -> dict[str, int]:
        notes = zip(self._truth, codes, predictions, strict=True)
        missed = ((code, p) for gold, got, p in notes for code in (Counter(gold) - Counter(got)).elements())
        places = Counter(where_lost(code, p, self.ontology) for code, p in missed)
        return dict(sorted(places.items(), key=lambda item: (-item[1], item[0])))

    def _commonest(self) -> Prediction:
        """As many of the commonest training codes as give the best micro-F1 on the training notes."""
        codes = sorted((code for code in self._train if not self._why_cut(code)), key=lambda c: (-self._train[c], c))
        if not codes:
            raise InputError(f"No training code is left under protocol {self.protocol} and these options.")
        hits = np.cumsum([self._train[code] for code in codes])
        best = codes[: np.argmax(hits / (hits[-1] + self._train_notes * np.arange(1, len(codes) + 1))) + 1]
        return Prediction(best, best)

    def _signature(self) -> str:
        notes = sorted(f"{id} {sorted(codes)}" for id, codes in self.gold.codes.items())
        if self.gold.labels:
            notes = sorted(f"{id} {sorted(label[:3] for label in self.gold.labels_of(id))}" for id in self.gold.codes)
        parts = {
            "protocol": self.protocol,
            "release": self.ontology.release,
            "gold": _digest(notes),
            "labels": _digest(sorted(self._labels)) if self._kept == "labels" else "",
            "without": ",".join(self._without),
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
