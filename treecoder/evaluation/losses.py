"""Where a traced search lost a gold code."""

from treecoder.corpus import Prediction
from treecoder.ontology import Ontology


def where_lost(code: str, prediction: Prediction | None, ontology: Ontology) -> str:
    """Why a note's result lacks this gold code. docs/evaluation.md explains the answers."""
    if prediction is None or not prediction.complete:
        return "note failed or missing"
    if not ontology.is_billable(code):
        return "not billable"
    search = prediction.search
    if search is None:
        return "no trace"
    if code in search.accepted or (code in search.dropped and code not in search.rejected):
        return "profile"
    path = ontology[code].path
    for node in reversed(path):  # a search may enter anywhere, so the deepest thing that happened decides
        if node.code in search.unasked:
            return "budget"
        if node.code in search.rejected:
            return f"rejected at {'code' if node.billable else node.kind}"
        if node.code in search.accepted:
            break
    return "no lead" if search.has_leads else "not proposed"
