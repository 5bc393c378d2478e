"""A table's files, read by txnstore's own reader and so exactly as a scan reads them."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

import pyarrow as pa

from . import _native

# PyArrow's default.
BATCH_ROWS = 1 << 17


class File(NamedTuple):
    path: str
    size: int
    rows: int | None
    partition: str
    #: By their places, if not all are to be read.
    row_groups: tuple[int, ...] | None = None


def files_in(facts: Any) -> list[File]:
    return list(map(File, *(facts[name].to_pylist() for name in ["path", "size", "rows", "partition"])))


class FileReader:
    """It needs the store only for files that are behind a server or in a bucket. Without one it can be pickled."""

    def __init__(self, definition: str, store: _native.Store | None) -> None:
        self.definition, self.store = definition, store
        self._native = _native.FileReader(definition, store)
        self._irregular: dict[File, list[str] | None] = {}

    def read(self, files: Sequence[File], columns: list[str], batch_rows: int = BATCH_ROWS) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_stream(_Stream(self._native.stream(files, columns, batch_rows)))

    def row_group_facts(self, files: Sequence[File], columns: list[str]) -> pa.RecordBatch:
        return pa.RecordBatchReader.from_stream(self._native.row_group_facts(files, columns)).read_next_batch()

    def pyarrow_can_read(self, files: Sequence[File], columns: Set[str]) -> bool:
        """Whether PyArrow's own reader is sure to give the same rows for these columns. It looks at the footers."""
        unseen = [file for file in files if file not in self._irregular]
        self._irregular.update(zip(unseen, self._native.irregular_columns(unseen), strict=True))
        found = (self._irregular[file] for file in files)
        return all(irregular is not None and columns.isdisjoint(irregular) for irregular in found)

    def __reduce__(self) -> Any:
        if self.store is not None:
            raise TypeError("a dataset behind a server or in a bucket cannot be pickled; pickle the Store instead")
        return FileReader, (self.definition, None)


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule
