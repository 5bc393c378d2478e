"""A table as a PyArrow dataset that has the rows of a scan.

Each query is planned on its own: the files that can match are chosen, and then a reader. That is PyArrow's where the
files are on this machine and it is sure to read them rightly. Otherwise it is txnstore's, as a native stream.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import dataset, fs

from . import _native
from ._errors import InvalidArgumentError
from ._file_copies import file_system_of_copies
from ._file_reader import BATCH_ROWS, Definition, File, FileReader
from ._pruning import Pruner, mentioned, narrowed

_PARQUET = dataset.ParquetFileFormat()

# PyArrow adds these columns only to rows that it reads from files itself.
_ABOUT_FRAGMENTS = ["__filename", "__fragment_index", "__batch_index", "__last_in_fragment"]

_POSITIONAL_OPTIONS = ["batch_size", "batch_readahead", "fragment_readahead", "fragment_scan_options", "use_threads"]


class TableDataset(dataset.FileSystemDataset):
    _scan_options: dict[str, Any]

    def __init__(
        self,
        schema: pa.Schema,
        definition: Definition,
        files: list[File],
        facts: Any,
        store: _native.Store | None,
        snapshot: _native.Snapshot | None = None,
    ) -> None:
        self._facts, self._files = facts, files
        self._is_local = all(file.path.startswith("/") for file in self._files)
        self._reader = FileReader(definition, None if self._is_local else store, snapshot=snapshot)
        self._pruner = Pruner(schema, definition.partition_keys, facts)
        self._copies = file_system_of_copies(self._reader, self._files, schema)
        self._system = fs.LocalFileSystem() if self._is_local else self._copies
        self._is_vetted = not self._is_local
        # Copies are right for any file, and PyArrow may take these fragments without asking, as older ones' unions do.
        fragments = [self._fragment(file, self._copies) for file in range(len(self._files))]
        super().__init__(fragments, schema, _PARQUET, self._system)

    def scanner(self, columns: Any = None, filter: Any = None, *more: Any, **options: Any) -> Any:
        options.update(zip(_POSITIONAL_OPTIONS[: len(more)], more, strict=True))
        wanted = self._with_own_filter(filter)
        chosen = self._pruner.matching(wanted)
        files = [self._files[file] for file in chosen]
        self._reader.explain_missing(file.path for file in files)
        needed = _needed([*self.schema.names, *_ABOUT_FRAGMENTS], columns, wanted)
        if not files or (self._is_local and self._reader.pyarrow_can_read(files, set(needed))):
            fragments = [self._fragment(file, self._system) for file in chosen]
        elif isinstance(columns, list | dict) and mentioned(_ABOUT_FRAGMENTS, str(columns)):
            fragments = list(self._vetted_fragments(chosen))
        else:
            stored = [name for name in needed if name not in _ABOUT_FRAGMENTS]
            files = narrowed(files, wanted, self.schema, self._reader)
            rows = self._reader.read(files, stored, options.get("batch_size", BATCH_ROWS))
            return dataset.Scanner.from_batches(rows, columns=columns, filter=wanted, **options)
        part = dataset.FileSystemDataset(fragments, self.schema, _PARQUET, self._system)
        return part.scanner(columns=columns, filter=wanted, **options)

    @property
    def files(self) -> list[str]:
        if not all(file.is_plain for file in self._files):
            raise InvalidArgumentError(
                "the table's files still hold rows that were deleted, or columns that were renamed or dropped, "
                "so they cannot be read by themselves; compact it first"
            )
        return [file.path for file in self._files]

    def count_rows(self, filter: Any = None, *more: Any, **options: Any) -> int:
        count: int = self.scanner([], filter, *more, **options).count_rows()
        return count

    def get_fragments(self, filter: Any = None) -> Iterator[Any]:
        # This refuses a filtered dataset, as PyArrow does.
        super().get_fragments()
        chosen = self._pruner.matching(filter)
        self._reader.explain_missing(self._files[file].path for file in chosen)
        return self._vetted_fragments(chosen)

    def filter(self, expression: Any) -> Any:
        filtered = super().filter(expression)
        vars(filtered).update(vars(self))
        return filtered

    def replace_schema(self, schema: pa.Schema) -> Any:
        self._vet()
        return super().replace_schema(schema)

    def _scanner_options(self, options: dict[str, Any]) -> Any:
        """PyArrow calls this before it scans the fragments itself: in `Scanner.from_dataset`, a join or a sort."""
        self._vet()
        return super()._scanner_options(options)  # type: ignore[misc]

    def _with_filter_attached(self) -> Any:
        """And this before it makes a union."""
        self._vet()
        return super()._with_filter_attached()  # type: ignore[misc]

    def __reduce__(self) -> Any:
        return _unpickle, (self.schema, self._reader, self._files, self._facts, self._with_own_filter(None))

    def _with_own_filter(self, wanted: Any) -> Any:
        return super()._scanner_options({"filter": wanted})["filter"]  # type: ignore[misc]

    def _fragment(self, file: int, system: Any) -> Any:
        return _PARQUET.make_fragment(self._files[file].path, system, self._pruner.partitions[file])

    def _vetted_fragments(self, chosen: Sequence[int]) -> Iterator[Any]:
        """Fragments that PyArrow's reader gets the table's rows from, if need be by way of a copy."""
        columns = set(self.schema.names)
        for file in chosen:
            is_direct = self._is_local and self._reader.pyarrow_can_read([self._files[file]], columns)
            yield self._fragment(file, self._system if is_direct else self._copies)

    def _vet(self) -> None:
        """Lets PyArrow at the files that need no copy. That opens every file, so it waits until it is of use."""
        self._reader.explain_missing(file.path for file in self._files)
        if not self._is_vetted:
            fragments, options = list(self._vetted_fragments(range(len(self._files)))), self._scan_options
            super().__init__(fragments, self.schema, _PARQUET, self._system)
            self._scan_options, self._is_vetted = options, True


def _needed(names: list[str], columns: Any, wanted: Any) -> list[str]:
    """Of these columns, at least those that a projection and a filter read."""
    if isinstance(columns, dict):
        plain, expressions = set(), list(columns.values())
    elif isinstance(columns, list):
        # Any other name is the path of a struct's field, or a mistake that PyArrow will report.
        plain = set(columns).intersection(names)
        expressions = [name for name in columns if name not in plain]
    else:
        return names
    used = plain.union(mentioned(names, " ".join(map(str, [*expressions, wanted]))))
    return [name for name in names if name in used]


def _unpickle(schema: pa.Schema, reader: FileReader, files: list[File], facts: Any, wanted: Any) -> Any:
    whole = TableDataset(schema, reader.definition, files, facts, None)
    return whole if wanted is None else whole.filter(wanted)
