import sys

import pytest

from treecoder.terminal import printable, progress


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_bar(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(progress(iter("abc"), "Reading", 3)) == ["a", "b", "c"]
    out, err = capsys.readouterr()
    assert not out and ("Reading" in err if terminal else not err)


def test_printable_text_is_one_line_without_commands():
    assert printable(" Sjögren\r\n\tsyndrome\x1b[2J\x9b\u202e\ud800") == "Sjögren syndrome?[2J???"
