from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._arrow import require_pyarrow, to_schema

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

# Above this, a float no longer holds every integer.
_EXACT_IN_A_FLOAT = 2**53


class Scan:
    """A table's rows at one snapshot: a lazy Arrow stream that can be read more than once.

    DuckDB reads it by its variable's name, and Polars with ``polars.DataFrame(scan)``. It keeps its
    snapshot from being collected, and fails once that snapshot has been closed.
    """

    def __init__(self, native: _native.Scan) -> None:
        self._native = native

    def __arrow_c_schema__(self) -> object:
        return self._native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    @property
    def schema(self) -> pyarrow.Schema:
        """The columns that it reads."""
        return to_schema(self)

    def to_arrow(self) -> pyarrow.Table:
        """All the rows, as a PyArrow table."""
        reader = require_pyarrow("to_arrow").RecordBatchReader.from_stream(self._native.collect())
        table: pyarrow.Table = reader.read_all()
        return table

    def to_pandas(self) -> pandas.DataFrame:
        """All the rows, as a pandas frame.

        As usual in pandas, integers with NULLs become floats, unless that would change a value:
        such a column gets pandas' nullable integer type.
        """
        import pandas

        table = self.to_arrow()
        frame: pandas.DataFrame = table.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if _would_be_rounded(column):
                nullable: Any = pandas.UInt64Dtype() if str(column.type) == "uint64" else pandas.Int64Dtype()
                frame[name] = nullable.__from_arrow__(column)
        return frame

    def to_polars(self) -> polars.DataFrame:
        """All the rows, as a Polars frame."""
        import polars

        return polars.DataFrame(self._native.collect())

    def __repr__(self) -> str:
        table, columns, files = self._native.summary()
        return f"<txnstore.Scan of {table}: {columns} columns in {files} files>"


def _would_be_rounded(column: Any) -> bool:
    from pyarrow import compute

    if str(column.type) not in ("int64", "uint64") or column.null_count in (0, len(column)):
        return False
    bounds: Any = compute.min_max(column).as_py()
    return bool(max(-bounds["min"], bounds["max"]) > _EXACT_IN_A_FLOAT)
