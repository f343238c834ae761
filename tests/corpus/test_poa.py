import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecoder.corpus.codes import CodeTable
from treecoder.corpus.poa import read_poa
from treecoder.errors import InputError


def read(path, content):
    path.write_text(content, "utf-8")
    found = read_poa(CodeTable(path))
    return {id: {code: poa for code, poa in own.items() if poa} for id, own in found.items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("long.csv", "id,code,poa\na,J18.9,Y\na,l89153,n\na,Z79.4,1\n"),
        ("words.csv", "id;code;Present on admission\na;J18.9;Yes\na;L89.153;No\na;Z79.4;\n"),
        ("list.csv", "id,codes,poa\na,J18.9; Z79.4; L89.153,Y;;N\n"),
        ("wide.csv", "id,dx1,poa1,dx2,poa2,dx3,poa3\na,J18.9,Y,L89.153,N,,\n"),
        ("claim.csv", "id,DX01,DX02,DX_POA2,DX_POA1\na,J189,L89153,N,Y\n"),
        ("lists.jsonl", '{"id": "a", "codes": ["J18.9", "Z79.4", "L89.153"], "poa": ["Y", null, "N"]}\n'),
    ],
)
def test_each_layout_gives_the_same_indicators(tmp_path, name, content):
    assert read(tmp_path / name, content) == {"a": {"J18.9": "Y", "L89.153": "N"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,code,poa\na,J18.9,later\n", "line 2: Present on admission must be"),
        ("id,codes,poa\na,J18.9 L89.153,N\n", "2 codes, but 1"),
        ("id,dx1,dx2,poa\na,J18.9,L89.153,N\n", "for each column of codes"),
    ],
)
def test_an_indicator_is_never_guessed(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "codes.csv", content)


@given(st.text("YNUW1ne ;|[]'x", max_size=8))
def test_any_cell_is_read_or_refused(tmp_path_factory, cell):
    try:
        found = read(tmp_path_factory.getbasetemp() / "poa.csv", f'id,codes,poa\na,J18.9 I10,"{cell}"\n')
    except InputError as error:
        assert "line 2" in str(error)
    else:
        assert set(found["a"].values()) <= set("YNUW")
