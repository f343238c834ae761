import pytest
from support.fakes import FakeModel, found, saying_yes, searched

from treecoder import code_note
from treecoder.errors import AnswerError, SettingsError
from treecoder.judges.gold import GoldJudge

NOTE = "Hypertension and gout of the left knee."


def knowing(ontology, *codes):
    titles = {node.title for code in codes for node in ontology[code].path}
    return saying_yes(lambda prompt, title: title in titles)


def test_walks_from_the_root_a_level_at_a_time(ontology):
    model = FakeModel(knowing(ontology, "I10", "M10.062"))
    search = searched(NOTE, model, strategy="paper")
    assert found(search) == {"I10", "M10.062"}
    assert [len(batch) for batch in model.batches] == [1, 2, 2, 1, 1, 1]
    assert search.usage.calls == 8
    assert not search.truncated
    assert search.trace is None


def test_every_call_shares_its_prefix_and_schema(ontology):
    model = FakeModel(knowing(ontology, "I10", "M10.062"))
    searched(NOTE, model, strategy="paper")
    assert len({(prompt.system, prompt.note) for prompt in model.prompts}) == 1
    assert len({str(shape.model_json_schema()) for shape in model.shapes}) == 1


def test_the_limit_truncates_and_lists_what_was_left(ontology):
    judge = GoldJudge([ontology["I10"], ontology["M10.062"]])
    search = searched(NOTE, judge, strategy="paper", max_questions=4, trace=True)
    assert found(search) == {"I10"}
    assert search.truncated
    assert search.trace.unasked == [ontology["M10"].block.code]
    assert [step.round for step in search.trace.steps] == [1, 2, 2, 3]


def test_a_search_that_ends_on_its_last_question_is_whole(ontology):
    assert not searched(NOTE, GoldJudge([ontology["I10"]]), strategy="paper", max_questions=3).truncated


def test_the_trace_holds_each_option_with_its_reason(ontology):
    [root, *_] = searched(NOTE, FakeModel(knowing(ontology, "I10")), strategy="paper", trace=True).trace.steps
    assert len(root.verdicts) == 22
    assert [(verdict.code, verdict.reason) for verdict in root.verdicts if verdict.accepted] == [("9", "seen")]


def test_reaches_every_billable_code(ontology):
    search = searched(NOTE, GoldJudge(ontology.root.leaves()), strategy="paper", max_questions=10**6)
    assert len(found(search)) == 74_879


def test_refine_prunes_and_says_so(ontology):
    titles = {node.title for code in ("I10", "M10.9") for node in ontology[code].path}

    def accept(prompt, title):
        return title in titles and not ("some are wrong" in prompt.task and "Gout" in title)

    search = searched(NOTE, FakeModel(saying_yes(accept)), strategy="paper", refine=True)
    assert found(search) == {"I10"}
    assert [verdict.node.code for verdict in search.found if verdict.is_dropped] == ["M10.9"]


def test_a_failure_keeps_what_was_spent(ontology):
    answer = knowing(ontology, "I10")
    model = FakeModel(lambda prompt: answer(prompt) if "Neoplasms" in prompt.task else {"answers": []})
    with pytest.raises(AnswerError) as raised:
        searched(NOTE, model, strategy="paper")
    assert raised.value.usage.calls == 1


def test_builtin_walks_the_tree_too():
    assert "I10" in [code.code for code in code_note(NOTE, strategy="paper").codes]


ANSWERS = [
    ("Essential (primary) hypertension", "i10."),
    ("Gout, unspecified", "M10.062"),
    ("Fever, unspecified", "R50.99"),
    ("Asthma", "J45"),
]


@pytest.mark.parametrize(
    ("resolve", "codes"), [("code", {"I10", "M10.062"}), ("description", {"I10", "M10.9", "R50.9"})]
)
def test_direct_resolves_and_counts(resolve, codes):
    model = FakeModel(lambda prompt: {"codes": [{"description": words, "code": code} for words, code in ANSWERS]})
    search = searched(NOTE, model, strategy="direct", resolve=resolve)
    assert found(search) == codes
    assert len(search.unplaced) == len(ANSWERS) - len(codes)
    assert search.counts == {"answers": 4, "no_such_code": 1, "not_billable": 1, "description_disagrees": 1}
    assert search.usage.calls == 1


def test_direct_needs_an_llm():
    with pytest.raises(SettingsError, match="LLM"):
        code_note(NOTE, strategy="direct")
