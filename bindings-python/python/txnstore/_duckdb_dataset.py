"""The files that txnstore reads for DuckDB, as a PyArrow dataset, so that a query still skips files and columns."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyarrow import dataset

from ._dataset import to_dataset
from ._engine_files import EngineFiles

# DuckDB lacks the first, and would drop the nanoseconds of the second, where PyArrow's cast fails.
_GIVEN_AS: dict[Any, Any] = {pa.float16(): pa.float32(), pa.duration("ns"): pa.duration("us")}


class DatasetForDuckDB(dataset.InMemoryDataset):
    def __init__(self, files: EngineFiles, columns: list[str]) -> None:
        self._files = files
        self._whole = to_dataset(files.listing, files.snapshot._store._native, files.rest)
        fields = (self._whole.schema.field(column) for column in columns)
        schema = pa.schema(field.with_type(_GIVEN_AS[field.type]) if _is_changed(field.type) else field for field in fields)
        super().__init__(pa.Table.from_batches([], schema))

    def scanner(self, columns: Any = None, filter: Any = None, *more: Any, **options: Any) -> Any:
        names = self.schema.names if columns is None else columns
        stored = {name: (dataset.field((name,)), self._whole.schema.field(name).type) for name in names}
        given = {name: column.cast(_GIVEN_AS[own]) if _is_changed(own) else column for name, (column, own) in stored.items()}
        return self._whole.scanner(given, filter, *more, **options)


def _is_changed(data_type: Any) -> bool:
    """An extension type has no hash."""
    return any(data_type == own for own in _GIVEN_AS)
