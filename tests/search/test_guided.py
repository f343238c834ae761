import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fakes import FakeModel, ListedCandidates, condition, found, guiding, items, quotes, searched

from treecoder.errors import AnswerError
from treecoder.judges.builtin import BuiltinJudge
from treecoder.search.slices import slice_around
from treecoder.settings import Settings

NOTE = "Has gout in the left knee and hypertension. Denies fever. Used a cold compress."


def test_agreement_needs_no_options():
    model = FakeModel(guiding([condition("hypertension", "I10")]))
    search = searched(NOTE, model, ListedCandidates(("hypertension", "I10", 0.9)))
    assert found(search) == {"I10"}
    assert search.usage.calls == 1


def test_the_model_rescues_what_the_candidates_missed_and_can_move_to_a_sibling():
    picks = {"gout in the left knee": ["…, left knee", "Idiopathic gout, left knee"]}
    model = FakeModel(guiding([condition("GOUT in the  left knee", "M10.061")], picks))
    [verdict] = searched(NOTE, model).found
    assert verdict.node.code == "M10.062"
    assert quotes(verdict) == ["gout in the left knee"]


def test_the_candidates_rescue_what_the_model_missed_and_it_can_refuse_them():
    candidates = ListedCandidates(("hypertension", "I10", 0.9), ("cold", "J00", 0.9))
    model = FakeModel(guiding(picks={"hypertension": ["Essential (primary) hypertension"]}))
    search = searched(NOTE, model, candidates)
    assert found(search) == {"I10"}
    assert [quote for quote, _ in items(model.prompts[1])] == ["hypertension", "cold"]
    assert "J00" in {verdict.node.code for verdict in search.found}  # left as a runner-up


def test_a_name_leads_into_the_tree_when_the_code_does_not():
    picks = {"hypertension": ["Essential (primary) hypertension"]}
    model = FakeModel(guiding([condition("hypertension", "?", name="High blood pressure")], picks))
    assert found(searched(NOTE, model, ListedCandidates(("High blood pressure", "I10", 0.8)))) == {"I10"}


def test_backing_up_opens_a_last_round_of_billable_codes():
    model = FakeModel(guiding([condition("gout", "M10.061")], {"gout": ["Gout +", "Gout, unspecified"]}))
    search = searched(NOTE, model, trace=True)
    assert found(search) == {"M10.9"}
    assert [step.kind for step in search.trace.steps] == ["name", "choose", "choose"]
    assert search.trace.steps[1].about.text == "gout"
    assert not any(line.endswith("+") for line in items(model.prompts[2])[0][1])


def test_options_are_words_and_the_calls_share_prefix_and_schema():
    model = FakeModel(guiding([condition("gout", "M10.061"), condition("hypertension", "I11.9")]))
    searched(NOTE, model)
    assert len(model.prompts) == 2
    assert not re.search(r"\b[A-Z]\d\d", model.prompts[1].task)
    assert len({(prompt.system, prompt.note) for prompt in model.prompts}) == 1
    assert len({str(shape.model_json_schema()) for shape in model.shapes}) == 1


def test_one_round_is_one_prompt_over_the_candidates():
    model = FakeModel(guiding(picks={"gout": ["Gout, unspecified"]}))
    search = searched(NOTE, model, ListedCandidates(("gout", "M10.9", 0.06), ("cold", "J00", 0.2)), rounds=1)
    assert found(search) == {"M10.9"}
    assert search.usage.calls == 1


def test_an_invented_quote_is_dropped():
    model = FakeModel(guiding([condition("hypertension", "I10"), condition("asthma", "J45.909")]))
    search = searched(NOTE, model, ListedCandidates(("hypertension", "I10", 0.9)))
    assert found(search) == {"I10"}
    assert [(code.code, code.reasons[0].action) for code in search.unplaced] == [("J45.909", "dropped")]


def test_a_note_fails_when_no_quote_is_in_it():
    with pytest.raises(AnswerError, match="quotes") as raised:
        searched(NOTE, FakeModel(guiding([condition("asthma", "J45.909")])))
    assert raised.value.usage.calls == 1


@pytest.mark.parametrize(("profile", "codes", "calls"), [("mentions", {"R50.9"}, 2), ("inpatient", set(), 1)])
def test_a_strong_candidate_outvotes_the_model_only_under_mentions(profile, codes, calls):
    search = searched(NOTE, FakeModel(guiding()), ListedCandidates(("fever", "R50.9", 0.95)), profile=profile)
    assert (found(search), search.usage.calls) == (codes, calls)
    assert search.found[0].status == "negated"


def test_a_candidate_raises_the_score_and_adds_its_other_mentions():
    note = "HTN for years. Assessment: hypertension."
    model = FakeModel(guiding([condition("HTN", "I10")], {"HTN": ["Essential (primary) hypertension"]}))
    [alone] = searched(note, model).found
    [joined] = searched(note, model, ListedCandidates(("hypertension", "I10", 0.9))).found
    assert joined.probability > alone.probability
    assert quotes(joined) == ["HTN", "hypertension"]


def test_builtin_keeps_each_mention_and_low_score(ontology):
    judge = BuiltinJudge(ontology, Settings(profile="mentions"))
    search = searched("No fever at first. Then fever and a cough.", judge, judge, profile="mentions", threshold=1)
    kept = {verdict.node.code: verdict for verdict in search.found if not search.accepts(verdict)}
    assert [mention.start for mention in kept["R50.9"].mentions] == [3, 24] and "R05.9" in kept


@given(indexes=st.lists(st.integers(1, 98_000), min_size=1, max_size=3), size=st.integers(4, 40), last=st.booleans())
def test_a_slice_holds_its_anchors_within_its_size(ontology, indexes, size, last):
    anchors = tuple(map(ontology.at, indexes))
    options = slice_around(anchors, size, billable_only=last)
    assert len(set(options)) == len(options) <= size
    assert all(any(option in anchor for option in options) for anchor in anchors)
    assert not last or all(option.billable for option in options)
