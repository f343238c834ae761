"""The baseline of Boyle et al. 2023: one prompt asks for codes and their descriptions."""

from dataclasses import replace

from treecoder.judges.descriptions import by_title
from treecoder.questions import Name
from treecoder.search.state import Rounds, Search
from treecoder.text.quotes import fold


def direct(search: Search) -> Rounds:
    """Resolve each answer by its code or by its description, and count the answers where the two disagree."""
    [verdicts] = yield [Name(codes_only=True)]

    counts = dict.fromkeys(("no_such_code", "not_billable", "description_disagrees"), 0)
    for verdict in verdicts:
        coded = search.ontology.get(verdict.code)
        if coded is None:
            counts["no_such_code"] += 1
        else:
            counts["not_billable"] += not coded.billable
            counts["description_disagrees"] += fold(coded.title) != fold(verdict.name)
        by_code = search.settings.resolve == "code"
        node = coded if by_code else by_title(search.ontology, verdict.name)
        if node and node.billable:
            search.find([replace(verdict, node=node)])
        else:
            search.drop(verdict, f"No billable code has this {search.settings.resolve}.")
    search.counts = {"answers": len(verdicts), **counts}
