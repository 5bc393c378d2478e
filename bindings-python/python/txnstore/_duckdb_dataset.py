"""The files that txnstore reads for DuckDB, as a PyArrow dataset, so that a query still skips files and columns."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyarrow import dataset

from . import _native
from ._arrow import to_schema
from ._dataset import to_dataset
from ._engine_files import EngineFiles


class DatasetForDuckDB(dataset.InMemoryDataset):
    def __init__(self, files: EngineFiles, types: dict[str, str]) -> None:
        """It has these columns, cast to these types."""
        self._files = files
        self._whole: Any = to_dataset(files.listing, files.snapshot._store._native, files.rest, files.snapshot._native)
        self._casts = {name for name, type_name in types.items() if type_name != files.types[name]}
        super().__init__(pa.Table.from_batches([], to_schema(_native.Rows(types))))  # type: ignore[call-arg]

    def scanner(self, columns: Any = None, filter: Any = None, *more: Any, **options: Any) -> Any:
        names = self.schema.names if columns is None else columns
        return self._whole.scanner({name: self._column(name) for name in names}, filter, *more, **options)

    def _column(self, name: str) -> Any:
        column = dataset.field((name,))
        return column.cast(self.schema.field(name).type) if name in self._casts else column
