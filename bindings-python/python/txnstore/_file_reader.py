"""A table's files, read by txnstore's own reader and so exactly as a scan reads them."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._arrow import require_pyarrow
from ._types import Where

if TYPE_CHECKING:
    import pyarrow

# PyArrow's default.
BATCH_ROWS = 1 << 17

_MOST_FILES_REMEMBERED = 100_000


class File(NamedTuple):
    path: str
    size: int
    rows: int | None
    partition: str
    #: Whether only the rows that match the filter count.
    is_partial: bool
    #: By their places, if not all are to be read.
    row_groups: tuple[int, ...] | None
    #: Its checksum, its deleted rows and the version of its schema, as JSON.
    state: str
    #: Whether it has no deleted rows and no earlier names of columns.
    is_plain: bool


#: Columns that another reader might misread, each with a reason. `None` if that goes for the whole file.
Doubts = Sequence[Sequence[str]] | None


class Definition(NamedTuple):
    """What it takes to read some files again, in any process."""

    #: As JSON.
    table: str
    where: Where | None
    params: Mapping[str, Any] | None
    now_ms: int

    @property
    def partition_keys(self) -> list[str]:
        return list(json.loads(self.table)["partition_keys"])

    @property
    def types(self) -> dict[str, str]:
        return dict(json.loads(self.table)["schema"])


class Listing(NamedTuple):
    """The files that may hold a row which a reader wants."""

    facts: _native.Facts
    definition: Definition
    files: list[File]

    @classmethod
    def of(cls, facts: _native.Facts, where: Where | None, params: Mapping[str, Any] | None) -> Listing:
        definition = Definition(facts.definition(), _copied(where), _copied(params), facts.now_ms())
        return cls(facts, definition, list(map(File._make, facts.files())))


def _copied(argument: Any) -> Any:
    """The filter is parsed again after pickling, by when the caller may have changed its values."""
    return copy.deepcopy(dict(argument)) if isinstance(argument, Mapping) else argument


class FileReader:
    """It needs the store only for files that are behind a server or in a bucket. Without one it can be pickled."""

    def __init__(
        self,
        definition: Definition,
        store: _native.Store | None,
        doubts: dict[Any, Doubts] | None = None,
        snapshot: _native.Snapshot | None = None,
    ) -> None:
        """Readers of one store may share `doubts`, since a file never changes."""
        self.definition, self.store = definition, store
        self._native = _native.FileReader(
            definition.table, store, definition.where, definition.params, definition.now_ms, snapshot
        )
        self._doubts = {} if doubts is None else doubts

    @property
    def is_watching(self) -> bool:
        """Whether its snapshot is a read-only opener's, whose files the cleaner may take."""
        return self._native.is_watching()

    def explain_missing(self, paths: Iterable[str]) -> None:
        """Raises if the cleaner has taken any of these local files, which an engine would only call missing."""
        if self.is_watching and not all(map(os.path.exists, paths)):
            self._native.require_whole()

    def read(
        self, files: Sequence[File], columns: list[str], batch_rows: int = BATCH_ROWS
    ) -> pyarrow.RecordBatchReader:
        return _reader_of(_Stream(self._native.stream(files, columns, batch_rows)))

    def batches(self, files: Sequence[File], columns: list[str]) -> Iterator[_native.Rows]:
        """It needs no PyArrow."""
        return iter(self._native.batches(files, columns, BATCH_ROWS).next, None)

    def row_group_facts(self, files: Sequence[File], columns: list[str]) -> pyarrow.RecordBatch:
        return only_batch(self._native.row_group_facts(files, columns))

    def doubts(self, files: Sequence[File]) -> list[Doubts]:
        """It looks at the footers."""
        keys = [(self.definition.table, file.path, file.size) for file in files]
        found = {key: self._doubts.get(key, _UNSEEN) for key in keys}
        unseen = {key: file for key, file in zip(keys, files, strict=True) if found[key] is _UNSEEN and file.is_plain}
        seen = dict(zip(unseen, self._native.irregular_columns(list(unseen.values())), strict=True))
        if len(self._doubts) > _MOST_FILES_REMEMBERED:
            self._doubts.clear()
        self._doubts.update(seen)
        found.update(seen)
        return [
            found[key] if file.is_plain and not file.is_partial else None for key, file in zip(keys, files, strict=True)
        ]

    def pyarrow_can_read(self, files: Sequence[File], columns: Set[str]) -> bool:
        """Whether PyArrow's own reader is sure to give the same rows for these columns."""
        return all(
            doubts is not None and all(why in ("missing", "key") for name, why in doubts if name in columns)
            for doubts in self.doubts(files)
        )

    def __reduce__(self) -> Any:
        if self.store is not None:
            raise TypeError("a dataset behind a server or in a bucket cannot be pickled; pickle the Store instead")
        return FileReader, (self.definition, None)


_UNSEEN: Doubts = [()]


def only_batch(rows: _native.Rows) -> pyarrow.RecordBatch:
    return _reader_of(rows).read_next_batch()


def _reader_of(stream: object) -> pyarrow.RecordBatchReader:
    reader: pyarrow.RecordBatchReader = require_pyarrow("reading these files").RecordBatchReader.from_stream(stream)
    return reader


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule
