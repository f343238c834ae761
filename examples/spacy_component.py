"""treecoder as a spaCy component. Import this file, then add the component to any pipeline:

nlp.add_pipe("treecoder", config={"settings": {"profile": "outpatient"}})
doc = nlp("Assessment: gout.")
print(doc._.coded["codes"], [(span.text, span.label_) for span in doc.spans["icd"]])
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from treecoder import Coder
from treecoder.errors import AnswerError

Doc.set_extension("coded", default=None, force=True)


@Language.factory("treecoder", default_config={"settings": {}})
def make_component(nlp: Language, name: str, settings: dict[str, Any]) -> Callable[[Doc], Doc]:
    coder = Coder(**settings)

    def code(doc: Doc) -> Doc:
        result = coder.code(doc.text)
        if not result.complete:  # or it would look like a note with no codes
            raise AnswerError(result.error)
        doc._.coded = result.model_dump()  # a dict, so that the Doc can be saved
        doc.spans["icd"] = [  # not `doc.ents`, since the same words may support several codes
            doc.char_span(span.start, span.end, label=code.code, alignment_mode="expand")
            for code in (*result.codes, *result.procedures)
            for span in code.evidence
        ]
        return doc

    return code
