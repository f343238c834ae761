import random

import pytest

from treecoder.corpus import Gold, Label, Prediction, read_predictions
from treecoder.evaluation import Evaluator, render
from treecoder.evaluation.matching import listed, required

STROKE = Label(("I63.512", "I63.89"), principal=True)
ASPIRIN = Label(("Z79.82",), required=False)
NOTE = [STROKE, Label(("I10",)), ASPIRIN]


def evaluate(labels, *systems, **options):
    gold = Gold({id: required(found) for id, found in labels.items()}, labels=labels)
    named = {str(n): {id: Prediction(*[s[id].split()] * 2) for id in s} for n, s in enumerate(systems)}
    return Evaluator(gold, **options).evaluate(named)


def score(labels, codes, **options):
    return evaluate({"a": labels}, {"a": codes}, **options).systems[0]


@pytest.mark.parametrize(
    ("labels", "codes", "precision", "recall", "first"),
    [
        (NOTE, "I63.89 I10", 1, 1, 1),
        (NOTE, "I63.89 I63.512", 1, 1 / 2, 1),
        (NOTE, "Z79.82 I63.512 K21.9", 1 / 2, 1 / 2, 0),
        (NOTE, "", 0, 0, 0),
        ([Label(("I11.0", "I10")), Label(("I50.9", "I11.0"))], "I11.0 K21.9", 2 / 3, 1, None),
        ([Label(("I10", "I11.0")), Label(("I10", "I12.9"))], "I12.9", 1, 1 / 2, None),
        ([Label(("I10", "I11.0")), Label(("I10", "I12.9"))], "I10 K21.9", 2 / 3, 1, None),
        ([Label(("Z79.82",)), ASPIRIN], "Z79.82", 1, 1, None),
    ],
)
def test_the_rules(labels, codes, precision, recall, first):
    scores = score(labels, codes)
    assert (scores.micro_precision, scores.micro_recall, scores.first_code) == (precision, recall, first)


def test_every_table_gives_an_alternative_full_marks():
    labels = [Label(("R07.9", "I20.9"), principal=True), Label(("I10",)), ASPIRIN]
    scores = score(labels, "I20.9 Z79.82 I10", train={"t": ["I10"]})
    assert (scores.macro_f1, scores.map, scores.precision_at[5], scores.intervals["micro_f1"]) == (1, 1, 2 / 5, (1, 1))
    assert {part.micro_f1 for part in (*scores.levels.values(), *scores.bands.values())} == {1}
    assert scores.per_note["codes"] == 3
    assert scores.counts["acceptable codes, not scored"].examples == ["Z79.82"]


def test_a_group_counts_once_and_an_acceptable_group_for_nothing():
    levels = score(NOTE, "I63.9 Z79.4").levels
    assert [(at.micro_precision, at.micro_recall) for at in levels.values()] == [(1, 1), (1, 1 / 2), (1, 1 / 2)]


@pytest.mark.parametrize("codes", ["Z31.69", "N46.01", "N46.01 Z51.11", "N46.01 C50.911", "Z79.4 N46.01"])
def test_a_label_is_cut_or_kept_by_its_best_code(codes):
    scores = score([Label(("N46.01", "Z31.69")), Label(("Z51.11", "C50.911"), principal=True)], codes, without=["Z"])
    assert (scores.micro_f1, scores.first_code) == (1, None)


def test_codes_fold_back_to_an_alternative():
    assert score([Label(("N18.9", "N18.3"))], "N18.31", fold=True).micro_f1 == 1


def test_first_codes_have_intervals_and_tests_over_the_notes_with_a_principal():
    labels = {str(n): NOTE for n in range(40)} | {"none": [Label(("I10",))]}
    good = {str(n): "I63.89 I10" if n % 4 else "I10 I63.89" for n in range(40)}
    evaluation = evaluate(labels, good, dict.fromkeys(good, "I10 I63.512"))
    assert [system.first_code for system in evaluation.systems] == [0.75, 0]
    low, high = evaluation.systems[0].intervals["first_code"]
    assert 0.55 < low < 0.75 < high < 0.95
    assert {c.metric: c.p_value < 0.01 for c in evaluation.comparisons} == {
        "micro_f1": False,
        "macro_f1": False,
        "first_code": True,
    }


def test_numbered_gold_has_a_principal_and_numbered_predictions_a_first_code(tmp_path):
    (tmp_path / "p.csv").write_text("id,code,seq_num\na,I10,2\na,E11.9,1\nb,I10,1\nb,E11.9,2\n")
    predictions = {"s": read_predictions(tmp_path / "p.csv")}
    codes = {id: ["E11.9", "I10"] for id in "ab"}
    assert Evaluator(Gold(codes, is_ordered=True)).evaluate(predictions).systems[0].first_code == 0.5
    assert Evaluator(Gold(codes)).evaluate(predictions).systems[0].first_code is None


def test_the_signature_tells_labels_apart():
    notes = ([STROKE], [STROKE, ASPIRIN], [Label(STROKE.codes)], [Label(STROKE.codes[:1])])
    assert len({evaluate({"a": labels}, {"a": "I10"}).signature for labels in notes}) == len(notes)


CODES = ("I10", "I11.0", "I50.9", "E11.9", "E11.65", "N18.3", "Z79.4", "Z79.82", "K21.9")


def test_random_labels_score_as_the_rules_say():
    draw = random.Random(0)
    labels = {
        str(n): [Label(tuple(draw.sample(CODES, draw.randint(1, 3))), draw.random() < 0.6) for _ in range(n % 5)]
        for n in range(200)
    }
    system = {id: draw.sample(CODES, draw.randint(0, 4)) for id in labels}
    hits = [bool({*label.codes} & {*system[id]}) for id in labels for label in labels[id] if label.required]
    false = sum(code not in listed(labels[id]) for id in labels for code in system[id])
    [scores] = evaluate(labels, {id: " ".join(codes) for id, codes in system.items()}).systems
    assert (scores.micro_precision, scores.micro_recall) == (sum(hits) / (sum(hits) + false), sum(hits) / len(hits))


@pytest.mark.parametrize(
    "options", [{}, {"protocol": "boyle", "without": ["Z"]}, {"fold": True, "train": {"t": CODES}}]
)
def test_labels_of_one_required_code_score_as_plain_gold(options):
    draw = random.Random(1)
    plain = Gold({str(n): draw.sample(CODES, n % 4) for n in range(60)}, is_ordered=True)
    labelled = Gold(plain.codes, labels={id: plain.labels_of(id) for id in plain.codes})
    system = {id: Prediction(*[draw.sample(CODES, 3)] * 2) for id in plain.codes}
    first, second = (render.as_text(Evaluator(gold, **options).evaluate({"s": system})) for gold in (plain, labelled))
    assert first.partition("|gold:")[0] == second.partition("|gold:")[0]
