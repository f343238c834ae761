import pytest

from treecoder.corpus.note import EncounterDocument, Note
from treecoder.result import Code, Evidence, Judgement, Option, Query, Reason, Result, Step, Trace

MARKUP = '</script><!-- <img src="picture.png" onerror="document.title=1"> <b>bold</b> &amp; $x$'
TEXT = f"🩺😷 {MARKUP}\r\nHypertension with CKD stage 4. Denies cough. Hypertension again."


def quoting(code, words, **fields):
    starts = [start for start in range(len(TEXT)) if TEXT.startswith(words, start)]
    evidence = [Evidence(start=start, end=start + len(words), text=words) for start in starts]
    return Code(code=code, description=f"Title of {code}", score=0.9, evidence=evidence, **fields)


@pytest.fixture
def texts():
    return {"<i>one</i>": TEXT, "two": "Nothing of note.", "three": "A note that failed."}


@pytest.fixture
def results():
    joined = Reason(action="changed", text=f"Joined. {MARKUP}", guideline="I.C.9.a.2")
    refusal = Judgement(code="N18.5", probability=0.2, accepted=False, reason="The stage is 4.")
    return [
        Result(
            id="<i>one</i>",
            codes=[quoting("I12.9", "Hypertension", reasons=[joined]), quoting("N18.4", "CKD stage 4")],
            principal=["I12.9"],
            dropped=[quoting("R05.9", "cough", status="negated"), quoting("N18.9", "CKD")],
            trace=Trace(steps=[Step(round=1, kind="choose", verdicts=[refusal])]),
        ),
        Result(id="two"),
        Result(id="three", complete=False, error="The answer was cut off."),
    ]


@pytest.fixture
def encounter():
    """A result, and its note of two documents."""
    documents = (
        EncounterDocument("a1", "😷 Heart failure. No ulcer.", "H&P", 1),
        EncounterDocument("a2", "New ulcer of the sacrum. Heart failure.", "Progress note"),
    )

    def cited(words, *among):
        starts = [(each.id, each.text.index(words)) for each in among or documents]
        return [Evidence(start=start, end=start + len(words), text=words, document=id) for id, start in starts]

    options = [Option(code=code, description=f"Title of {code}") for code in ("I50.21", "I50.31")]
    denied = Reason(action="dropped", text="Denied.", evidence=cited("ulcer", documents[0]))
    result = Result(
        id="stay",
        documents=[document.id for document in documents],
        principal=["I50.9"],
        codes=[
            Code(code="I50.9", description="", score=1, poa="Y", hcc=["226"], evidence=cited("Heart failure")),
            Code(
                code="L89.153", description="", score=1, poa="N", severity="MCC", evidence=cited("sacrum", documents[1])
            ),
        ],
        dropped=[Code(code="L98.499", description="", score=0, evidence=cited("ulcer"), reasons=[denied])],
        queries=[Query(code="I50.9", text="Which type?", options=options, evidence=cited("failure", documents[1]))],
    )
    return result, Note("stay", "\n\n".join(document.text for document in documents), documents=documents)
