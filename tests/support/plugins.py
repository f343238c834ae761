"""A user's function, strategy and judge, in a module so that another process can import them."""

import json
from types import SimpleNamespace

from support.fakes import condition, items

from treecoder import Judge
from treecoder.questions import Choose, Verdict


def gout_model(messages, schema):
    return json.dumps({"codes": [{"description": "Gout, unspecified", "code": "M10.9"}]})


def naming(*conditions):
    """A model that names these, each as the arguments of `condition`, and refuses every option that it is shown."""

    def model(messages, schema):
        asked = range(1, len(items(SimpleNamespace(task=messages[-1]["content"] + "\n"))) + 1)
        choices = [{"n": n, "reason": "", "picks": [], "status": "present"} for n in asked]
        return json.dumps(
            {"conditions": [] if choices else [condition(*each) for each in conditions], "choices": choices}
        )

    return model


def circulatory_only(search):
    queue = [search.ontology["I10"].chapter]
    while queue:
        verdicts = [verdict for answer in (yield [Choose(node.children) for node in queue]) for verdict in answer]
        search.find(verdicts)
        queue = [node for node in search.accepted(verdicts) if not node.billable]


class Knowing(Judge):
    """Says yes to whatever lies on the way to its codes."""

    def __init__(self, *codes):
        self.codes = codes

    def choose(self, case, question):
        on_the_way = {node for code in self.codes for node in case.ontology[code].path}
        status = question.about.status if question.about else "present"
        return [Verdict(0.9, option, status) for option in question.options if option in on_the_way]
