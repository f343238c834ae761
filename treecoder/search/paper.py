"""The tree search of Boyle et al. 2023 (arXiv 2310.06552)."""

from treecoder.questions import Choose
from treecoder.search.state import Rounds, Search


def paper(search: Search) -> Rounds:
    """From the root, breadth first, one question for each accepted node. A level's questions go out together."""
    queue, budget = [search.ontology.root], search.most_questions
    while queue and budget:
        level, queue = queue[:budget], queue[budget:]
        budget -= len(level)
        for verdicts in (yield [Choose(node.children) for node in level]):
            search.find(verdicts)
            queue += [node for node in search.accepted(verdicts) if not node.billable]
    search.truncated = bool(queue)
    if search.trace:
        search.trace.unasked = [node.code for node in queue]


def refine(search: Search) -> Rounds:
    """Show the judge the whole result, and drop the codes that it then rejects."""
    found = [verdict for verdict in search.found if search.accepts(verdict)]
    if found:
        [verdicts] = yield [Choose(tuple({verdict.node: None for verdict in found}))]
        kept = search.accepted(verdicts)
        for verdict in found:
            if verdict.node not in kept:
                verdict.explain("dropped", "The model rejected it in the last pass.")
