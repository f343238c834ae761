"""Results as a pandas data frame (extra `pandas`)."""

from collections.abc import Iterable
from io import BytesIO
from typing import TYPE_CHECKING

from treecoder.errors import needs_extra
from treecoder.result import Result
from treecoder.runs.formats import WRITERS

if TYPE_CHECKING:
    from pandas import DataFrame


def to_pandas(results: Result | Iterable[Result]) -> "DataFrame":
    """The rows and columns of a Parquet output: a row for each code, and one for a note that has none or failed."""
    with needs_extra("pandas"):
        import pandas

    WRITERS["parquet"]([results] if isinstance(results, Result) else results, table := BytesIO())
    return pandas.read_parquet(table, dtype_backend="numpy_nullable")
