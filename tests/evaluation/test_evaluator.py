import pytest

from treecoder.corpus import Gold, Label, Prediction
from treecoder.corpus.predictions import from_result
from treecoder.errors import InputError
from treecoder.evaluation import Evaluator
from treecoder.evaluation.folding import Folding
from treecoder.evaluation.losses import where_lost


def system(**notes):
    return {id: Prediction(codes.split(), codes.split()) for id, codes in notes.items()}


def counts(scored):
    return {kind: count.count for kind, count in scored.counts.items()}


def test_nothing_is_dropped_unseen():
    gold = Gold({"a": ["I10", "N18.3"], "b": ["J45.909"], "c": ["K21.9"]})
    predictions = system(**{"notes/a.txt": "I10 I10.99 0DTJ4ZZ", "z": "I10"}) | {"b": Prediction([], [], False)}
    evaluation = Evaluator(gold).evaluate({"s": predictions})
    [scores] = evaluation.systems
    assert (scores.micro_precision, scores.micro_recall) == (1 / 2, 1 / 4)
    assert counts(evaluation) == {"split or incomplete codes": 1}
    assert {kind: count.examples for kind, count in scores.counts.items()} == {
        "notes with no prediction": ["c"],
        "predictions with no gold": ["z"],
        "failed notes": ["b"],
        "procedure codes": ["0DTJ4ZZ"],
        "retired or unknown codes": ["I10.99"],
    }


def test_levels_forgive_a_near_miss():
    [scores] = Evaluator(Gold({"a": ["E11.9", "I10"]})).evaluate({"s": system(a="E10.9 I50.9")}).systems
    assert {name: level.micro_f1 for name, level in scores.levels.items()} == {
        "chapter": 1,
        "block": 0.5,
        "category": 0,
    }


def test_a_prefix_leaves_both_sides_and_shows_in_the_signature():
    evaluation = Evaluator(Gold({"a": ["I10", "Z79.4"]}), without=["z"]).evaluate({"s": system(a="I10 Z87.891")})
    assert evaluation.systems[0].micro_f1 == 1
    assert "without:Z" in evaluation.signature


def test_training_codes_give_bands_and_the_commonest_row():
    train = {str(n): ["I10", "E11.9"] if n else ["I10", "K21.9"] for n in range(6)}
    gold = Gold({"a": ["I10", "K21.9", "E84.9"]})
    ours, commonest = Evaluator(gold, train=train).evaluate({"s": system(a="E84.9 I10 E11.9")}).systems
    assert {name: band.micro_f1 for name, band in ours.bands.items()} == {"unseen": 1, "1-4": 0, "5-19": 2 / 3}
    assert (commonest.name, commonest.per_note["codes"], commonest.micro_f1) == ("commonest codes", 2, 0.4)


def test_the_paired_test_finds_a_small_steady_gain_and_no_gain_in_a_copy():
    gold = Gold({str(n): ["I10", "E11.9"] for n in range(100)})
    weak = system(**{id: "I10 E11.9" if int(id) % 2 else "" for id in gold.codes})
    better = weak | system(**{str(n): "I10" for n in range(0, 20, 2)})
    evaluation = Evaluator(gold).evaluate({"better": better, "weak": weak, "copy": weak})
    tests = {(c.first, c.second): c for c in evaluation.comparisons if c.metric == "micro_f1"}
    assert evaluation.systems[0].intervals["micro_f1"][0] < evaluation.systems[1].micro_f1  # unpaired, it is unclear
    assert tests["better", "weak"].p_value < 0.01
    assert tests["better", "weak"].interval[0] > 0
    assert tests["weak", "copy"].p_value == 1


def test_a_macro_interval_holds_its_estimate_when_every_code_is_rare(ontology):
    codes = [node.code for node in ontology["1"].leaves()][:200]
    gold = Gold({str(n): ["I10", code] for n, code in enumerate(codes)})
    [scores] = Evaluator(gold).evaluate({"s": system(**dict.fromkeys(gold.codes, "I10"))}).systems
    low, high = scores.intervals["macro_f1"]
    assert low < scores.macro_f1 < high


def test_only_mimic_is_folded_by_default():
    codes, predictions = {"a": ["N18.3", "E87.2"]}, {"s": system(a="N18.31 N18.32 E87.20")}
    [folded] = Evaluator(Gold(codes, is_mimic=True)).evaluate(predictions).systems
    assert (folded.micro_f1, folded.map, counts(folded)) == (1, 1, {"folded codes": 3})
    assert Evaluator(Gold(codes)).evaluate(predictions).systems[0].micro_f1 == 0


@pytest.mark.parametrize(
    ("code", "gold", "folded"),
    [
        ("N18.31", "N18.3", "N18.3"),
        ("N18.31", "N18.31", "N18.31"),
        ("N18.31", "I10", "N18.31"),
        ("N18.32", "I10", "N18.3"),
        ("R05.9", "I10", "R05.9"),
        ("K76.82", "K72.90", "K72.90"),
        ("D75.839", "D47.3", "D75.839"),  # the gold uses both, so they are different answers
        ("I20.2", "I20.1", "I20.1"),
        ("Z91.148", "Z91.1", "Z91.1"),
        ("F78.A1", "F79", "F79"),  # by way of another converted code
    ],
)
def test_folding(ontology, code, gold, folded):
    vocabulary = {"N18.3", "N18.31", "I10", "K72.90", "D47.3", "D75.839", "I20.1", "Z91.1", "F79"}
    previous = {"K76.82": "K72.90", "D75.839": "D47.3", "F78.A1": "F78.A9", "F78.A9": "F79"}
    conversions = {new: [(old, old)] for new, old in previous.items()} | {"I20.2": [("I20.0", "I20.8")]}
    assert Folding(vocabulary, ontology, conversions).fold(code, {gold}) == folded


@pytest.mark.parametrize(
    ("verdicts", "trace", "dropped", "place"),
    [
        ([], {"leads": ["I10"]}, [], "no lead"),
        ([], {}, [], "not proposed"),
        ([("4", False)], {}, [], "rejected at chapter"),
        ([("4", True), ("E08-E13", False)], {}, [], "rejected at block"),
        ([("E11", False)], {"leads": ["E11"]}, [], "rejected at category"),
        ([("E11", False), ("E11.2", True)], {"leads": []}, [], "no lead"),
        ([("E11.22", True), ("E11.22", False)], {}, ["E11.22"], "rejected at code"),
        ([("4", True)], {"unasked": ["4"]}, [], "budget"),
        ([("E11.22", True)], {}, ["E11.22", "the model's own words"], "profile"),
    ],
)
def test_where_a_code_was_lost(ontology, verdicts, trace, dropped, place):
    steps = [{"verdicts": [{"code": code, "accepted": accepted}]} for code, accepted in verdicts]
    line = {"codes": [], "trace": {"steps": steps, **trace}, "dropped": [{"code": code} for code in dropped]}
    assert where_lost("E11.22", from_result(line), ontology) == place


def test_label_sets_are_counted_over_the_whole_corpus():
    outside = {str(n): ["I10", "0DTJ4ZZ", *(["K21.9"] if n else [])] for n in range(9)}
    gold = Gold({"a": ["I10", "K21.9", "0DTJ4ZZ"]}, kind="both", outside=outside)
    edin = Evaluator(gold, "edin", train=outside).evaluate({"s": system(a="I10 R05.9")})
    assert (edin.labels, edin.gold_codes, edin.systems[0].micro_f1) == (2, 2, 2 / 3)
    gold.outside |= {f"x{n}": [f"{n + 100}.0"] for n in range(60)}
    top = Evaluator(gold, "caml-50").evaluate({"s": system(a="I10")})
    assert (top.labels, top.gold_codes) == (50, 3)


def test_a_procedure_is_never_folded_grouped_or_cut_as_a_diagnosis():
    gold = Gold({"a": ["B02", "B020ZZZ"]}, is_mimic=True, kind="both")
    [scores] = Evaluator(gold).evaluate({"s": system(a="B0200ZZ")}).systems
    assert (scores.micro_f1, scores.levels["category"].micro_recall) == (0, 0.5)
    assert Evaluator(gold, without=["B"]).evaluate({"s": system(a="B020ZZZ")}).systems[0].micro_f1 == 1


def test_an_alternative_lends_its_score_to_its_label():
    labels = {"a": [Label(("0DTJ4ZZ", "0DTJ0ZZ"))], "b": [Label(("0FT44ZZ",)), Label(("0DTJ4ZZ",), required=False)]}
    gold = Gold({"a": ["0DTJ4ZZ"], "b": ["0FT44ZZ"]}, labels=labels, kind="procedures")
    given = {"a": {"0DTJ0ZZ": 0.6, "0FT44ZZ": 0.5}, "b": {"0DTJ4ZZ": 0.9, "0FT44ZZ": 0.7}}
    results = {id: {"procedures": [{"code": c, "score": s} for c, s in found.items()]} for id, found in given.items()}
    [scores] = Evaluator(gold).evaluate({"s": {id: from_result(line) for id, line in results.items()}}).systems
    assert (scores.micro_f1, scores.exact_match, scores.micro_auc, scores.macro_auc) == (0.8, 0.5, 1, 1)


def test_a_coder_that_sought_procedures_and_found_none_scores_zero():
    found = from_result({"codes": ["I10"], "procedures": [], "procedure_release": "pcs-2026"})
    evaluation = Evaluator(Gold({"a": ["0DTJ4ZZ"]}, kind="procedures")).evaluate({"s": {"a": found}})
    assert evaluation.systems[0].micro_f1 == 0


def test_predictions_of_the_other_system_are_refused():
    with pytest.raises(InputError, match="holds ICD-9"):
        Evaluator(Gold({"a": ["I10"]})).evaluate({"s": system(a="401.9")})
    with pytest.raises(InputError, match="holds ICD-10"):
        Evaluator(Gold({"a": ["401.9"]}, system="icd9")).evaluate({"s": system(a="I10")})


def test_refusals_name_the_cause():
    gold = Gold({"a": ["N18.3"]})
    with pytest.raises(InputError, match="shares no id"):
        Evaluator(gold).evaluate({"s": system(b="I10")})
    with pytest.raises(InputError, match="more than one prediction"):
        Evaluator(gold).evaluate({"s": system(**{"a": "I10", "a.txt": "I10"})})
    with pytest.raises(InputError, match="No gold code is left"):
        Evaluator(gold, "boyle")
    with pytest.raises(InputError, match="--labels"):
        Evaluator(gold, "edin")
