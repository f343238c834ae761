import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fakes import FakeModel, ListedCandidates, condition, found, guiding, items, quotes, searched

from treecoder.errors import AnswerError
from treecoder.guidelines import apply_guidelines
from treecoder.judges.builtin import BuiltinJudge
from treecoder.search.slices import slice_around
from treecoder.settings import Settings

NOTE = "Has gout in the left knee and hypertension. Denies fever. Used a cold compress."


def reported(search):
    return [code.code for code in apply_guidelines(search, search.found).codes]


def offered(model, round=2):
    return dict(items(model.prompts[round - 1]))


def test_a_sound_first_answer_takes_one_call():
    model = FakeModel(guiding([condition("hypertension", "I10"), condition("gout in the left knee", "M10.062")]))
    search = searched(NOTE, model, ListedCandidates(("cold", "J00", 0.5), ("gout", "M10.9", 0.95)))
    assert (found(search), search.usage.calls) == ({"I10", "M10.062"}, 1)


@pytest.mark.parametrize(
    ("quote", "code", "name", "builtin_s"),
    [
        ("gout", "M10.06", "", []),
        ("gout", "M10.0629", "Idiopathic gout, left knee", []),
        ("gout", "M10.072", "Idiopathic gout, left knee", []),
        ("gout in the left knee", "M10.061", "", []),
        ("gout in the left knee", "M10.069", "", []),
        ("gout", "M10.9", "", [("gout", "M10.062", 0.65)]),
        ("gout", "M06.9", "", [("gout", "M10.062", 0.9)]),
        ("gout", "?", "Gouty left knee", [("Gouty left knee", "M10.062", 0.8)]),
    ],
    ids=["heading", "unknown", "misnamed", "wrong-side", "no-side", "vague", "disputed", "no-code"],
)
def test_a_doubtful_code_is_mended(quote, code, name, builtin_s):
    model = FakeModel(guiding([condition(quote, code, name)], {quote: ["M10.062"]}))
    search = searched(NOTE, model, ListedCandidates(*builtin_s))
    assert (found(search), search.usage.calls) == ({"M10.062"}, 2)
    assert {"M10.061", "M10.062", "M10.069"} <= set(offered(model)[quote])


def test_a_valid_code_stands_if_no_option_is_picked_and_an_invalid_one_is_listed_as_dropped():
    model = FakeModel(guiding([condition("gout", "M10.9"), condition("hypertension", "I11")]))
    search = searched(NOTE, model, ListedCandidates(("gout", "M10.062", 0.9)))
    assert (found(search), [code.code for code in search.unplaced]) == ({"M10.9"}, ["I11"])


def test_what_builtin_is_sure_of_is_put_to_the_model_which_can_refuse_it():
    builtin = ListedCandidates(("hypertension", "I10", 0.9), ("cold", "J00", 0.9), ("fever", "R50.9", 0.3))
    model = FakeModel(guiding([condition("gout", "M10.9")], {"hypertension": ["I10"]}))
    search = searched(NOTE, model, builtin)
    assert found(search) == {"M10.9", "I10"}
    assert list(offered(model)) == ["hypertension", "cold"] and "Already coded: M10.9." in model.prompts[1].task
    assert "J00" in {verdict.node.code for verdict in search.found}  # left as a runner-up


@pytest.mark.parametrize("given", [condition("hypertension", "I10", confidence=10), condition("hypertension", "I11.9")])
def test_builtin_does_not_raise_what_the_model_weighed_or_combined(given):
    search = searched(NOTE, FakeModel(guiding([given])), ListedCandidates(("hypertension", "I10", 0.99)))
    assert search.usage.calls == 1 and "I10" not in found(search)


@pytest.mark.parametrize("picked", ["Z85.3", "C50.919"])
def test_a_past_condition_is_offered_its_history_code_and_the_choice_stands(picked):
    def respond(prompt):
        reply = guiding([condition("breast cancer", "C50.919", status="historical")], {"breast cancer": [picked]})(
            prompt
        )
        return reply | {"choices": [choice | {"status": "historical"} for choice in reply["choices"]]}

    assert reported(searched("History of breast cancer, on letrozole.", FakeModel(respond))) == [picked]


def test_each_pick_has_its_own_confidence():
    def respond(prompt):
        if not items(prompt):
            return guiding([condition("gout", "M10.06")])(prompt)
        [(_, codes)] = items(prompt)
        picks = [{"option": codes.index(c) + 1, "confidence": n} for c, n in (("M10.062", 90), ("M10.061", 20))]
        return {"conditions": [], "choices": [{"n": 1, "reason": "", "picks": picks, "status": "present"}]}

    search = searched(NOTE, FakeModel(respond))
    assert found(search) == {"M10.062"} and len(search.found) == 2


def test_backing_up_opens_a_last_round_of_billable_codes(ontology):
    model = FakeModel(guiding([condition("gout", "M10.06", "Podagra")], {"gout": ["M10.9", "M10"]}))
    search = searched(NOTE, model, trace=True)
    assert found(search) == {"M10.9"}
    assert [step.kind for step in search.trace.steps] == ["name", "choose", "choose"]
    assert all(map(ontology.is_billable, offered(model, 3)["gout"]))
    assert len({(prompt.system, prompt.note) for prompt in model.prompts}) == 1
    assert len({str(shape.same_schema_as) for shape in model.shapes}) == 1


def test_one_round_is_one_prompt_over_the_candidates():
    model = FakeModel(guiding(picks={"gout": ["M10.9"]}))
    search = searched(NOTE, model, ListedCandidates(("gout", "M10.9", 0.06), ("cold", "J00", 0.2)), rounds=1)
    assert (found(search), search.usage.calls) == ({"M10.9"}, 1)


def test_an_invented_quote_is_dropped_and_a_note_fails_when_all_are():
    search = searched(NOTE, FakeModel(guiding([condition("hypertension", "I10"), condition("asthma", "J45.909")])))
    assert found(search) == {"I10"}
    assert [(code.code, code.reasons[0].action) for code in search.unplaced] == [("J45.909", "dropped")]
    with pytest.raises(AnswerError, match="quotes"):
        searched(NOTE, FakeModel(guiding([condition("asthma", "J45.909")])))


@pytest.mark.parametrize(
    ("note", "code", "before"),
    [
        ("No pain at first. Then pain.", "R52", "Then "),
        ("Chest pain. Abdominal pain.", "R10.9", "Abdominal "),
        ("Right knee pain. Left knee pain.", "M25.562", "Left knee "),
        ("History:\nCame with pain.\n\nAssessment:\nStill pain.", "R52", "Still "),
    ],
)
def test_a_quote_is_anchored_where_it_is_meant(note, code, before):
    [verdict] = searched(note, FakeModel(guiding([condition("pain", code)]))).found
    assert note[: verdict.mention.start].endswith(before)


def test_the_model_s_principal_diagnosis_and_its_symptoms_stand():
    note = "Principal diagnosis: sepsis. Pneumonia. Cough."
    named = [condition("sepsis", "A41.9"), condition("Pneumonia", "J18.9", principal=True), condition("Cough", "R05.9")]
    assert reported(searched(note, FakeModel(guiding(named)))) == ["J18.9", "A41.9", "R05.9"]
    assert reported(searched(note, FakeModel(guiding(named)), weight=0.9)) == ["A41.9", "J18.9"]


def test_a_principal_diagnosis_that_the_codes_rule_out_yields():
    named = [condition("fall", "W19.XXXA", principal=True), condition("Concussion", "S06.0X0A")]
    assert reported(searched("Concussion after a fall.", FakeModel(guiding(named)))) == ["S06.0X0A", "W19.XXXA"]


@pytest.mark.parametrize(("weight", "codes"), [(1, {"M10.9"}), (0.5, {"M10.9", "I10"}), (0.2, {"I10"})])
def test_the_less_a_model_weighs_the_more_builtin_decides(weight, codes):
    model = FakeModel(guiding([condition("gout", "M10.9")]))
    assert found(searched(NOTE, model, ListedCandidates(("hypertension", "I10", 0.95)), weight)) == codes


@pytest.mark.parametrize("profile", ["inpatient", "mentions"])
def test_builtin_adds_its_other_mentions_and_moves_the_score_only_under_mentions(profile):
    note = "HTN for years. Assessment: hypertension."
    model = FakeModel(guiding([condition("HTN", "I10")]))
    [alone] = searched(note, model, profile=profile).found
    [joined] = searched(note, model, ListedCandidates(("hypertension", "I10", 0.9)), profile=profile).found
    assert (joined.probability > alone.probability == 0.9) == (profile == "mentions")
    assert quotes(joined) == ["HTN", "hypertension"]


def test_builtin_keeps_each_mention_and_low_score(ontology):
    judge = BuiltinJudge(ontology, Settings(profile="mentions"))
    search = searched("No fever at first. Then fever and a cough.", judge, judge, profile="mentions", threshold=1)
    kept = {verdict.node.code: verdict for verdict in search.found if not search.accepts(verdict)}
    assert [mention.start for mention in kept["R50.9"].mentions] == [3, 24] and "R05.9" in kept


@given(indexes=st.lists(st.integers(1, 98_000), min_size=1, max_size=3), last=st.booleans())
def test_a_slice_holds_its_anchors_and_the_first_one_s_siblings(ontology, indexes, last):
    anchors = tuple(map(ontology.at, indexes))
    options = slice_around(anchors, billable_only=last)
    assert len(set(options)) == len(options) <= 120
    stem = anchors[0].stem
    siblings = stem.parent.children if anchors[0].billable and stem is not stem.category else ()
    assert all(any(option in node for option in options) for node in (*anchors, *siblings))
    assert not last or all(option.billable for option in options)


@given(index=st.integers(1, 98_000), suffix=st.sampled_from(["", "9", "X"]), other=st.integers(-9, 9))
def test_whatever_code_a_model_gives_only_billable_ones_are_found(ontology, index, suffix, other):
    rival = ontology.at(max(index + other, 1)).default.code
    model = FakeModel(guiding([condition("gout", ontology.at(index).code + suffix, "Gout")], {"gout": [rival]}))
    search = searched(NOTE, model, ListedCandidates(("gout", rival, 0.9)))
    assert search.found and all(verdict.node.billable for verdict in search.found)
