import numpy as np
import pytest
from sklearn.metrics import label_ranking_loss, roc_auc_score

from treecoder.records.metrics import chosen, measure
from treecoder.records.vocabulary import ROOT, Vocabulary, lineage, spellings


def test_auroc_and_ranking_loss_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random((60, 8)) < 0.3
    truth = truth[truth.any(axis=1)]
    scores = rng.random(truth.shape) + 0.3 * truth
    codes = np.array(list("ABCDEFGH"))
    metrics = measure(scores, codes.tolist(), [codes[row].tolist() for row in truth], 0.5)
    assert metrics.auroc == pytest.approx(roc_auc_score(truth, scores))
    assert metrics.ranking_loss == pytest.approx(label_ranking_loss(truth, scores))


def test_a_code_without_a_column_is_a_miss():
    metrics = measure(np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]), ["A", "B"], [["A"], ["B"], ["C"]], None)
    assert (metrics.accuracy, metrics.top5, metrics.micro_f1) == pytest.approx((1 / 3, 2 / 3, 1 / 3))


def test_a_threshold_gives_a_set_best_first():
    scores = np.array([[0.31, 0.9, 0.1], [0.27, 0.1, 0.0]])
    assert chosen(scores, 0.3) == [[1, 0], []]


def test_icd10cm_codes_climb_the_tree_and_others_their_spelling():
    assert Vocabulary.fit([["e11.9", "I10"]], 1).hierarchy == "icd10cm"
    assert Vocabulary.fit([["V270", "E8889", "4280"]], 1).hierarchy == "spelling"
    assert lineage("e11.9", "icd10cm") == ["E119", "E11", "E08-E13", "4", ROOT]
    assert lineage("428.0", "spelling") == ["4280", "428", "42", "4", ROOT]
    assert lineage("Ｆemale.", "flat") == ["FEMALE", ROOT]
    assert lineage("1.0", "flat") == lineage("1", "flat") != lineage("10", "flat")
    assert lineage("aspirin 2.5 mg", "spelling") == ["ASPIRIN 2.5 MG", ROOT]


def test_an_unseen_code_is_encoded_as_its_ancestors():
    vocabulary = Vocabulary.fit([["4280", "4281"], ["4280"]], at_least=2)
    occurrences = vocabulary.encode([["42899"], [], ["x"]]).take(np.array([2, 0])).occurrences
    assert [{vocabulary.nodes[i] for i in row.indices} for row in occurrences] == [{ROOT}, {"428", "42", "4", ROOT}]
    assert vocabulary.unseen_share([["4280", "4281"]]) == 0.5


def test_a_code_keeps_its_usual_spelling():
    assert spellings([["486-", "e119"], ["E11.9"], ["E11.9"]]) == {"E119": "E11.9", "486": "486-"}
