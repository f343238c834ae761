import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from treecoder.threshold import best_threshold

SCORES = st.sampled_from([0.125, 0.25, 0.5, 1.0]) | st.floats(0, 1, width=32)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(SCORES, st.booleans())).filter(lambda pairs: any(right for _, right in pairs)),
    st.integers(0, 3),
    st.sampled_from([0, 0.01, 0.3, 0.9]),
)
@example([(0.5, False), (0.50000006, True)], 0, 0)
def test_the_threshold_is_the_one_that_brute_force_finds(pairs, unseen, tolerance):
    scores, right = np.float32([score for score, _ in pairs]), np.array([right for _, right in pairs])
    gold_count = right.sum() + unseen

    def f1(threshold):
        return 2 * right[scores >= threshold].sum() / ((scores >= threshold).sum() + gold_count)

    last = min(score for score in scores if f1(score) >= (1 - tolerance) * max(map(f1, scores)))
    threshold, found = best_threshold(scores, right, gold_count, tolerance)
    assert list(scores >= threshold) == list(scores >= last) and found == f1(last)
    assert threshold == pytest.approx((last + max(scores[scores < last], default=last)) / 2)


@pytest.mark.parametrize("count", [0, 3])
def test_with_nothing_right_the_threshold_is_a_half(count):
    assert best_threshold(np.full(count, 0.1), np.zeros(count, bool), 2) == (0.5, 0)
