import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    f1_score,
    precision_recall_fscore_support,
    roc_auc_score,
)

from treecoder.corpus import Gold, Prediction
from treecoder.corpus.predictions import from_result
from treecoder.evaluation import Evaluator, bootstrap
from treecoder.evaluation.metrics import Scores, tally
from treecoder.evaluation.ranking import GoldRanks

BILLABLE = ["I10", "E11.9", "E11.22", "J45.909", "Z79.4", "C44.1021"]
CODES = [*BILLABLE, "N18.3", "E11.99"]
LABELS = ["I10", "E11.9", "N18.3", "K21.9"]
NOTES = st.lists(st.tuples(*[st.lists(st.sampled_from(CODES), unique=True)] * 2), min_size=1, max_size=8)


def matrix(notes, columns):
    """With two empty columns, or scikit-learn would take a single one for a binary problem."""
    return np.array([[code in note for code in columns] + [False, False] for note in notes])


def reference(gold, predicted, kept, macro_over_predicted):
    truth, guesses = matrix(gold, kept), matrix(predicted, kept)
    labels = np.flatnonzero((truth | guesses if macro_over_predicted else truth).any(axis=0))
    micro = precision_recall_fscore_support(truth, guesses, average="micro", zero_division=0)
    macro = precision_recall_fscore_support(truth, guesses, labels=labels, average="macro", zero_division=0)
    return [*micro[:3], *macro[:3]]


def evaluate(notes, protocol, **options):
    gold = Gold({str(n): codes for n, (codes, _) in enumerate(notes)})
    system = {str(n): Prediction(codes, codes) for n, (_, codes) in enumerate(notes)}
    return Evaluator(gold, protocol, resamples=0, **options).evaluate({"s": system}).systems[0]


@given(NOTES, st.sampled_from(["strict", "boyle", "codiesp", "edin"]))
def test_each_protocol_agrees_with_scikit_learn(notes, protocol):
    gold, predicted = zip(*notes, strict=True)
    kept = {"boyle": BILLABLE, "edin": LABELS}.get(protocol, CODES)
    assume(matrix(gold, kept).any())
    scores = evaluate(notes, protocol, labels=LABELS if protocol == "edin" else None)
    expected = reference(gold, predicted, kept, macro_over_predicted=protocol == "strict")
    assert [getattr(scores, name) for name in Scores.model_fields] == pytest.approx(expected)
    assert scores.exact_match == pytest.approx(accuracy_score(matrix(gold, kept), matrix(predicted, kept)))


@given(NOTES)
def test_caml_averages_over_the_whole_label_set_and_then_takes_the_harmonic_mean(notes):
    truth, guesses = (matrix(side, LABELS)[:, :-2] for side in zip(*notes, strict=True))
    assume(truth.any())
    precision, recall, *_ = precision_recall_fscore_support(truth, guesses, average="macro", zero_division=0)
    scores = evaluate(notes, "caml", labels=LABELS)
    expected = (precision, recall, precision and 2 * precision * recall / (precision + recall))
    assert (scores.macro_precision, scores.macro_recall, scores.macro_f1) == pytest.approx(expected)


SCORED = st.dictionaries(st.sampled_from(CODES), st.sampled_from([-2.0, 0.0, 0.25, 0.5, 0.9]))


@given(st.lists(st.tuples(st.sets(st.sampled_from(CODES)), SCORED), min_size=2), st.sampled_from(["strict", "caml"]))
def test_auc_agrees_with_scikit_learn_given_ties_and_unranked_codes(notes, protocol):
    columns = LABELS if protocol == "caml" else sorted(set().union(*(gold for gold, _ in notes)))
    truth = matrix([gold for gold, _ in notes], columns)[:, :-2]
    scores = np.array([[scored.get(code, -9) for code in columns] for _, scored in notes])
    mixed = truth.any(axis=0) & ~truth.all(axis=0)
    assume(mixed.any() and (scores > -9).any())
    system = {
        str(n): from_result({"runners_up": [{"code": code, "score": score} for code, score in scored.items()]})
        for n, (_, scored) in enumerate(notes)
    }
    gold = Gold({str(n): sorted(codes) for n, (codes, _) in enumerate(notes)})
    evaluator = Evaluator(gold, protocol, labels=LABELS if protocol == "caml" else None, resamples=0)
    [found] = evaluator.evaluate({"s": system}).systems
    macro = np.mean([roc_auc_score(truth[:, column], scores[:, column]) for column in np.flatnonzero(mixed)])
    assert (found.micro_auc, found.macro_auc) == pytest.approx((roc_auc_score(truth.ravel(), scores.ravel()), macro))


@given(st.sets(st.sampled_from(CODES), min_size=1), st.permutations(CODES))
def test_r_precision_is_the_f1_of_as_many_codes_as_the_gold_has(gold, ranking):
    expected = f1_score([code in gold for code in ranking], np.arange(len(ranking)) < len(gold))
    assert GoldRanks([gold], [ranking]).r_precisions()[0] == pytest.approx(expected)


@given(NOTES)
def test_categories_agree_with_scikit_learn(notes):
    gold, predicted = ([{code[:3] for code in note} for note in side] for side in zip(*notes, strict=True))
    assume(any(gold))
    expected = reference(gold, predicted, sorted({code[:3] for code in CODES}), macro_over_predicted=True)
    assert list(evaluate(notes, "strict").levels["category"].model_dump().values()) == pytest.approx(expected)


@given(st.sets(st.sampled_from(CODES), min_size=1), st.permutations(CODES))
def test_average_precision_agrees_with_scikit_learn(gold, ranking):
    expected = average_precision_score([code in gold for code in ranking], -np.arange(len(ranking)))
    assert GoldRanks([gold], [ranking]).average_precisions()[0] == pytest.approx(expected)


def test_what_is_not_ranked_counts_against_a_ranking():
    assert GoldRanks([{"a", "b", "c"}], [["x", "a"]]).average_precisions()[0] == pytest.approx(1 / 2 / 3)
    assert GoldRanks([{"a", "b", "c"}], [["a"]]).r_precisions()[0] == 1 / 3
    assert GoldRanks([{"a"}, {"b"}], [["x", "a"], []]).precision_at(5) == 1 / 10


@given(NOTES)
def test_each_note_s_ranking_is_scored_alone(notes):
    together, alone = GoldRanks(*zip(*notes, strict=True)), [GoldRanks([gold], [ranked]) for gold, ranked in notes]
    for measure in (GoldRanks.average_precisions, GoldRanks.r_precisions):
        np.testing.assert_equal(measure(together), [measure(each)[0] for each in alone])
        assert np.isnan(measure(together)).tolist() == [not gold for gold, _ in notes]


def test_a_resample_scores_as_the_notes_that_were_drawn():
    random = np.random.default_rng(1)
    gold, predicted = ([set(random.choice(CODES, 2)) for _ in range(6)] for _ in range(2))
    samples = bootstrap.resample(tally(gold, predicted), [np.arange(6.0)], "all", resamples=5)
    for weights, sample in zip(next(bootstrap.draws(6, 5)).T, samples.T, strict=True):
        drawn = np.repeat(np.arange(6), weights.astype(int))
        expected = reference([gold[n] for n in drawn], [predicted[n] for n in drawn], CODES, macro_over_predicted=True)
        assert sample == pytest.approx([*expected, drawn.mean()], rel=1e-5)


def test_micro_intervals_cover_the_true_score_95_times_in_100():
    random = np.random.default_rng(2)
    truth = random.random((20_000, 8)) < 0.3
    guesses = truth ^ (random.random(truth.shape) < 0.2)
    true_score = f1_score(truth, guesses, average="micro")
    covered = 0
    for rows in np.split(np.arange(20_000), 200):
        table = tally(*([np.flatnonzero(row) for row in side[rows]] for side in (truth, guesses)))
        samples = bootstrap.resample(table, [], "all", resamples=256)
        low, high = bootstrap.interval(table.scores().micro_f1, samples[list(Scores.model_fields).index("micro_f1")])
        covered += low <= true_score <= high
    assert 180 <= covered <= 197
