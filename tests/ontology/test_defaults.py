"""The code for a condition of which only the category is known. The patterns here are not the source's own."""

import re

import pytest

CLAIMS = {
    "sided": r"\b(?:left|right|bilateral)\b",
    "intractable": r"(?<!not )\bintractable",
    "recurrent": r"(?<!not specified as )\brecurrent",
    "complicated": r"(?<!whether) with (?!or without|unspecified (?:severity|morphologic))",
}


@pytest.fixture(scope="module")
def categories(ontology):
    found = [node for node in ontology.root.walk() if node.kind == "category"]
    assert len(found) > 1900
    return found


@pytest.mark.parametrize(
    "code", ["G40.909", "K40.90", "J18.9", "F03.90", "M10.9", "J45.909", "T07.XXXA", "E11.9", "I10"]
)
def test_the_default_assumes_the_least(ontology, code):
    assert ontology[code[:3]].default.code == code


def test_every_default_is_billable_and_inside_its_category(categories):
    assert [each for each in categories if not (each.default.billable and each.default.category is each)] == []
    assert [each for each in categories if each.default_child not in (each.children or [None])] == []


@pytest.mark.parametrize("pattern", CLAIMS.values(), ids=CLAIMS)
def test_no_default_makes_a_claim_that_another_code_of_its_category_avoids(categories, pattern):
    def claims(node):
        return bool(re.search(pattern, node.title, re.IGNORECASE))

    with_a_choice = [each for each in categories if len(set(map(claims, each.leaves()))) == 2]
    assert with_a_choice
    assert [each.default for each in with_a_choice if claims(each.default)] == []
