"""What the training notes add to an evaluation: scores by how common a code is, and a baseline."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np

from treecoder.corpus import Prediction
from treecoder.corpus.spelling import is_procedure
from treecoder.errors import InputError
from treecoder.evaluation.metrics import LabelMatrices
from treecoder.evaluation.scope import Scope
from treecoder.evaluation.summary import BandScores

BANDS = {0: "unseen", 1: "1-4", 5: "5-19", 20: "20-99", 100: "100-999", 1000: "1000+"}
"""Each band's name, by the fewest training notes that put a code in it."""


class Frequencies:
    def __init__(self, train: Mapping[str, Collection[str]], scope: Scope) -> None:
        self._scope, self._notes = scope, len(train)
        self._counts = Counter(chain.from_iterable(map(set, train.values())))

    def commonest(self) -> Prediction:
        """As many of the commonest training codes as give the best micro-F1 on the training notes."""
        kept = (code for code in self._counts if not self._scope.why_cut(code))
        codes = sorted(kept, key=lambda code: (-self._counts[code], code))
        if not codes:
            raise InputError(f"No training code is left under protocol {self._scope.protocol} and these options.")
        hits = np.cumsum([self._counts[code] for code in codes])
        predicted = self._notes * np.arange(1, len(codes) + 1)
        best = codes[: np.argmax(hits / (hits[-1] + predicted)) + 1]
        return Prediction(sorted(best, key=is_procedure), best)

    def bands(self, table: LabelMatrices) -> dict[str, BandScores]:
        """The scores in each band that has gold codes."""
        floors = list(BANDS)
        members: dict[int, set[str]] = {floor: set() for floor in floors}
        for code in table.labels:
            members[floors[bisect_right(floors, self._counts[code]) - 1]].add(code)
        parts = {BANDS[floor]: table.only(codes) for floor, codes in members.items()}
        return {
            name: BandScores(**part.scores(self._scope.subset_macro).model_dump(), gold_codes=int(part.gold.sum()))
            for name, part in parts.items()
            if part.gold.nnz
        }
