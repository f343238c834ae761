"""Notes, gold codes and predictions, read as their publishers and their users save them."""

from treecoder.corpus.files import is_text, read_text
from treecoder.corpus.gold import Gold, load_gold, read_gold
from treecoder.corpus.labels import Label
from treecoder.corpus.note import Note
from treecoder.corpus.notes import Notes, read_notes
from treecoder.corpus.predictions import Prediction, read_predictions
from treecoder.corpus.splits import read_split
from treecoder.corpus.tables import Table

__all__ = [
    "Gold",
    "Label",
    "Note",
    "Notes",
    "Prediction",
    "Table",
    "is_text",
    "load_gold",
    "read_gold",
    "read_notes",
    "read_predictions",
    "read_split",
    "read_text",
]
