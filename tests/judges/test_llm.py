import re

import pytest
from support.fakes import FakeModel, ListedCandidates, condition, found, guiding, saying_yes, searched

from treecoder.errors import AnswerError, AnswerPendingError, PromptTooLongError
from treecoder.judges.llm import llm_judge
from treecoder.ontology import load_ontology
from treecoder.profiles import INPATIENT
from treecoder.questions import Case, Choose, Name, Verdict
from treecoder.settings import Settings
from treecoder.text import Document, Mention

LONG_NOTE = "Has gout.\n" + "".join(f"On day {day} she walked well. " for day in range(90)) + "\n\nAlso hypertension."


def case(text):
    return Case(Document(text), load_ontology(), INPATIENT, 0.5)


def ask(model, question, text="Has gout."):
    [verdicts] = llm_judge(model, Settings()).answer(case(text), [question]).verdicts
    return verdicts


def decisions(*numbers):
    return FakeModel(lambda prompt: {"answers": [{"n": n, "yes": n == 2, "reason": ""} for n in numbers]})


def choices(*answers):
    rows = [
        {"n": n, "reason": "", "picks": [{"option": o, "confidence": c} for o in options], "status": "present"}
        for n, options, c in answers
    ]
    return FakeModel(lambda prompt: {"conditions": [], "choices": rows})


def test_answers_are_tied_by_number_in_any_order(ontology):
    verdicts = ask(decisions(3, 1, 2), Choose(ontology["M10.06"].children))
    assert [verdict.node.code for verdict in verdicts if verdict.probability] == ["M10.062"]


@pytest.mark.parametrize("numbers", [(1, 2), (1, 2, 2), (0, 1, 2), (1, 2, 3, 4), ()])
def test_a_missing_or_stray_number_fails(ontology, numbers):
    with pytest.raises(AnswerError):
        ask(decisions(*numbers), Choose(ontology["M10.06"].children))


@pytest.mark.parametrize("answers", [[], [(2, [1], 90)], [(1, [4], 90)], [(1, [0], 90)], [(1, [1], 101)]])
def test_a_missing_or_stray_pick_fails(ontology, answers):
    about = Verdict(1.0, ontology["M10.06"], mentions=(Mention(Document("Has gout."), 4, 8),), name="gout")
    question = Choose(ontology["M10.06"].children, about)
    assert [verdict.node.code for verdict in ask(choices((1, [1], 90)), question)] == ["M10.061"]
    with pytest.raises(AnswerError):
        ask(choices(*answers), question)


def test_an_open_models_schema_spells_out_the_numbers(ontology):
    model = FakeModel(saying_yes(lambda prompt, title: False), family="llama")
    ask(model, Choose(ontology["M10.06"].children))
    answers = model.shapes[0].model_json_schema()["properties"]["answers"]["prefixItems"]
    assert [answer["properties"]["n"]["enum"] for answer in answers] == [[1], [2], [3]]


def test_a_full_list_splits_the_note_and_a_looping_one_does_not():
    def name_days(prompt):
        return guiding([condition(day, "R69") for day in re.findall(r"day \d+", prompt.note)[:40]])(prompt)

    answers = llm_judge(FakeModel(name_days, family="llama"), Settings()).answer(case(LONG_NOTE), [Name()])
    assert len(answers.verdicts[0]) == 90
    assert answers.usage.calls == 1 + 2 + 4
    assert len(ask(FakeModel(guiding([condition("gout", "M10.9")] * 40), family="llama"), Name())) == 1


def test_a_recurring_quote_is_placed_where_its_status_fits():
    [verdict] = ask(FakeModel(guiding([condition("fever", "R50.9")])), Name(), "No fever at first. Then fever.")
    assert [(mention.start, mention.end) for mention in verdict.mentions] == [(24, 29)]


def test_logits_score_each_option_with_nothing_written(ontology):
    titles = {f"{node.title}:" for node in ontology["I10"].path}
    model = FakeModel(weight=lambda prompt, item: 0.8 if item in titles else 0.1)
    search = searched("Hypertension.", model, strategy="paper")
    assert found(search) == {"I10"}
    assert max(verdict.probability for verdict in search.found) == 0.8
    assert not model.shapes


def test_logits_prefer_an_accepted_code_to_its_headings(ontology):
    weights = {f"{node.title}:": 0.99 for node in ontology["M10.062"].path} | {"Idiopathic gout, left knee:": 0.9}
    model = FakeModel(guiding([condition("gout", "M10.06", status="family")]), weight=lambda p, i: weights.get(i, 0.2))
    [verdict] = searched("Father has gout.", model).found
    assert (verdict.node.code, verdict.status) == ("M10.062", "family")


def test_a_long_note_is_split_at_sentences_and_none_of_it_is_lost(ontology):
    def accept(prompt, title):
        codes = [code for word, code in (("gout", "M10.9"), ("hypertension", "I10")) if word in prompt.note]
        return any(title == node.title for code in codes for node in ontology[code].path)

    model = FakeModel(saying_yes(accept), longest_note=800)
    assert found(searched(LONG_NOTE, model, strategy="paper")) == {"M10.9", "I10"}
    parts = [re.sub(r"</?note>", "", p.note).strip() for p in model.prompts if "Neoplasms" in p.task]
    assert " ".join(parts).split() == LONG_NOTE.split()
    assert len(parts) == 4
    assert all(part.endswith(".") for part in parts)


def cited(mention):
    evidence = mention.document.evidence(mention.start, mention.end)
    return LONG_NOTE[evidence.start : evidence.end]


def test_offsets_stay_true_in_a_split_note():
    picks = {"gout": ["M10.9"], "hypertension": ["I10"]}
    named = [condition("gout", "M10"), condition("hypertension", "I10.0")]
    model = FakeModel(lambda p: guiding([c for c in named if c["quote"] in p.note], picks)(p), longest_note=800)
    search = searched(LONG_NOTE, model, ListedCandidates())
    assert {v.node.code: cited(v.mention) for v in search.found} == {
        "M10.9": "gout",
        "I10": "hypertension",
    }
    assert search.usage.calls == 4 + 2


def test_a_note_without_a_break_is_still_split():
    model = FakeModel(guiding(), longest_note=400)
    ask(model, Name(), "x" * 1000)
    assert sum(prompt.note.count("x") for prompt in model.prompts) == 1000


def test_a_context_too_small_for_anything_fails():
    with pytest.raises(PromptTooLongError):
        ask(FakeModel(guiding(), longest_note=10), Name(), LONG_NOTE)


def test_every_part_of_a_split_note_asks_before_it_waits():
    def wait(prompt):
        raise AnswerPendingError("Waiting.")

    model = FakeModel(wait, longest_note=800)
    with pytest.raises(AnswerPendingError):
        ask(model, Name(), LONG_NOTE)
    assert len(model.prompts) == 4
