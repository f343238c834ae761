import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.errors import InputError
from treecoder.ontology import load_ontology, normalise_code
from treecoder.ontology.references import references


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_billable_codes_are_those_of_the_source_package():
    import simple_icd_10_cm as source

    expected = {code for code in source.get_all_codes() if source.is_leaf(code) and "-" not in code}
    assert {node.code for node in load_ontology("2026-04").root.leaves()} == expected
    assert len(expected) == 74_719


@pytest.mark.parametrize(
    ("typed", "code"),
    [("e1121", "E11.21"), ("I10.", "I10"), (" s72.001a ", "S72.001A"), ("qa0", "QA0"), ("i10-i1a", "I10-I1A")],
)
def test_codes_are_accepted_as_people_type_them(ontology, typed, code):
    assert ontology[typed].code == code


def test_an_unknown_code_is_named(ontology):
    with pytest.raises(InputError, match=r"N18\.39 is not in"):
        ontology["n1839"]
    assert ontology.nearest("n1839").code == "N18.3"
    assert ontology.get("") is None


def test_path_runs_from_the_chapter(ontology):
    assert [node.code for node in ontology["I12.9"].path] == ["9", "I10-I1A", "I12", "I12.9"]
    assert [node.kind for node in ontology["S72.001A"].path][::3] == ["chapter", "subcategory", "extension"]


def test_a_block_named_after_its_category_is_one_node(ontology):
    assert [node.code for node in ontology["B20"].path] == ["1", "B20"]
    assert ontology["B20"].billable


def test_an_empty_heading_is_no_node_but_its_notes_are_inherited(ontology):
    assert "T20-T32" not in ontology
    assert "T20-T32" in {note.source for note in ontology["T20.00XA"].instructions()}


def test_seventh_characters_are_padded_and_only_possible_ones_exist(ontology):
    assert ontology["T07.XXXA"].title == "Unspecified multiple injuries, initial encounter"
    assert "S06.1X7A" in ontology
    assert "S06.1X7D" not in ontology


def test_instructions_are_inherited_and_inclusion_terms_are_not(ontology):
    assert "E11" in {note.source for note in ontology["E11.22"].instructions("use_additional")}
    assert {note.source for note in ontology["J45.909"].instructions("inclusion")} <= {"J45.909"}


def test_tabular_order_is_not_string_order(ontology):
    assert ontology["C43"].index < ontology["C4A"].index < ontology["C44"].index


@given(st.integers(1, 98_000))
def test_every_node_lies_in_its_parent_and_is_found_by_name(ontology, index):
    node = ontology.at(index)
    assert node in node.parent.children
    assert node in node.parent
    assert node.parent not in node
    assert ontology[node.code.lower().replace(".", "")] is node


@given(st.text(max_size=12))
def test_any_text_can_be_looked_up(ontology, text):
    node = ontology.get(text)
    assert node is None or node.code in (text, normalise_code(text))


def test_references_cover_ranges():
    named = references("hypertensive disease complicating pregnancy (O10-O11, O13-O16)")
    assert "O14.90" in named
    assert "O12.00" not in named


def test_stems_are_those_of_the_leaves(ontology):
    assert list(ontology.root.stems()) == list(dict.fromkeys(leaf.stem for leaf in ontology.root.leaves()))
