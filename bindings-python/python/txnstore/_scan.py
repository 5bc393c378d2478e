from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._arrow import require_pyarrow, to_schema

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Scan:
    """A table's rows at one snapshot: a lazy Arrow stream that can be read more than once.

    It keeps its snapshot from being collected, and fails once that snapshot has been closed.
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

        Columns get PyArrow's usual dtypes, unless that would change a value: such a column gets a
        nullable or an Arrow-backed dtype. So the frame can be written back unchanged.

        Raises:
            InvalidArgumentError: pandas has no exact form for a value.
        """
        from . import _pandas

        return _pandas.to_frame(self.to_arrow())

    def to_polars(self) -> polars.DataFrame:
        """All the rows, as a Polars frame.

        Raises:
            InvalidArgumentError: Polars has no type for a column.
        """
        from . import _polars

        return _polars.to_frame(self._native.collect())

    def __repr__(self) -> str:
        table, columns, files = self._native.summary()
        return f"<txnstore.Scan of {table}: {columns} columns in {files} files>"
