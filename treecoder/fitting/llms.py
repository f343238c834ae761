"""Find the weight beside `builtin` at which an LLM serves a user's labelled notes best."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from treecoder.coder import Coder
from treecoder.errors import AnswerError
from treecoder.fitting.examples import Example, micro_f1
from treecoder.fitting.training import Fitted
from treecoder.guidelines import apply_guidelines
from treecoder.judges.weighing import raise_if_inconclusive
from treecoder.runs.destination import announce
from treecoder.runs.threads import notes_at_once
from treecoder.search import Search, run_search
from treecoder.search.fusion import fuse
from treecoder.search.guided import consult

_WEIGHTS = (1, 0.8, 0.6, 0.4, 0.2, 0)


def best_weight(coder: Coder, examples: Sequence[Example], fitted: Fitted) -> tuple[float, float]:
    """The best weight and its micro-F1. `builtin`'s verdicts on each note come from weights fitted without it."""
    settings = coder.settings.model_copy(update={"strategy": consult})
    searches = []
    for example, (decision, log_odds) in zip(examples, fitted.held_out, strict=True):
        example.case.threshold = fitted.weights.threshold
        search = Search(example.case.document, coder.ontology, settings, coder.judge, coder.builtin)
        search.opinion, search.builtin_threshold = decision.verdicts(log_odds), fitted.weights.threshold
        searches.append(search)

    def failure(search: Search) -> AnswerError | None:
        try:
            run_search(search, coder.judge)
        except AnswerError as error:
            search.found = []  # a note that the model fails counts against it
            return error
        return None

    if coder.model and coder.model.host:
        announce(coder.model.host)
    with ThreadPoolExecutor(notes_at_once(coder.model)) as threads:
        failures = list(filter(None, threads.map(failure, searches)))
    raise_if_inconclusive(failures, len(searches))

    def score(weight: float) -> float:
        for search in searches:
            search.model_weight = weight
        return micro_f1(examples, (apply_guidelines(search, fuse(search)).codes for search in searches))

    return max(((weight, score(weight)) for weight in _WEIGHTS), key=lambda pair: pair[1])
