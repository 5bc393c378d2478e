"""The way to a PyArrow dataset, which can be imported without PyArrow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._arrow import require_pyarrow

if TYPE_CHECKING:
    import pyarrow.dataset


def to_dataset(
    facts: tuple[_native.Rows, str, _native.Rows], store: _native.Store
) -> pyarrow.dataset.FileSystemDataset:
    pa = require_pyarrow("a dataset")
    from ._table_dataset import TableDataset

    schema, definition, files = facts
    return TableDataset(pa.schema(schema), definition, pa.RecordBatchReader.from_stream(files).read_next_batch(), store)
