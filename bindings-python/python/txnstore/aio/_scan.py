from __future__ import annotations

from typing import TYPE_CHECKING

import txnstore as blocking

from ._wrapping import Pinning, awaited

if TYPE_CHECKING:
    import pyarrow


class Scan(Pinning[blocking.Scan]):
    """As :class:`txnstore.Scan`. An engine that reads it as an Arrow stream blocks its own thread."""

    def __arrow_c_schema__(self) -> object:
        return self._blocking.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._blocking.__arrow_c_stream__(requested_schema)

    @property
    def schema(self) -> pyarrow.Schema:
        """The columns that it reads."""
        return self._blocking.schema

    to_arrow = awaited(blocking.Scan.to_arrow)
    to_pandas = awaited(blocking.Scan.to_pandas)
    to_polars = awaited(blocking.Scan.to_polars)
