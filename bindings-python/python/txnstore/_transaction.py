from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrow import source_of
from ._errors import Error
from ._results import Commit
from ._snapshot import Snapshot
from ._types import Data, Partition, Replace, listed

if TYPE_CHECKING:
    from ._store import Store


class Transaction(Snapshot):
    """A snapshot that sees its own writes, from :meth:`Store.transaction`.

    It commits when its ``with`` block ends, and aborts on an exception or when it is collected. A
    write that fails leaves it as it was. Calls that overlap act as if made one after another.
    """

    def __init__(self, native: _native.Transaction, store: Store) -> None:
        super().__init__(native.snapshot(), store)
        self._txn = native

    def append(self, table: str, data: Data, *, add_columns: bool = False) -> None:
        """Adds rows from pandas, Polars, PyArrow, DuckDB or any Arrow stream.

        Columns match by name. A missing one is NULL, a lossless cast is made, and anything else is
        refused. A named pandas index becomes a column; an unnamed one is left out if it is integers,
        and refused otherwise.

        Args:
            add_columns: Adds the data's unknown columns to the table.
        """
        self._txn.append(table, source_of(data), add_columns)

    def overwrite(
        self, table: str, data: Data, *, partitions: Replace | None = None, add_columns: bool = False
    ) -> None:
        """Replaces rows with those of ``data``.

        Args:
            partitions: A partitioned table must say which: a selection (rows outside it are
                refused), ``"dynamic"`` for those in the data, or ``"all"``.
        """
        self._txn.overwrite(table, source_of(data), partitions, add_columns)

    def delete(self, table: str, where: Mapping[str, Any]) -> None:
        """Removes the rows that match. Only the files that hold one are written again.

        Args:
            where: For each column a value, or a list or a column of values, all of which must match.
                ``None`` matches NULL.
        """
        self._txn.delete(table, where)

    def upsert(self, table: str, data: Data, *, on: Iterable[str]) -> None:
        """Adds rows, and removes those, in any partition, that have the same values in the ``on`` columns.

        Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.
        """
        self._txn.upsert(table, source_of(data), listed(on))

    def write_dir(self, table: str, partition: Partition | None = None, *, overwrite: bool = False) -> str:
        """A new directory for any Parquet writer.

        Its files are checked, synced and recorded at the commit, or when the transaction reads or
        edits that partition. Names that begin with ``_`` or ``.`` are passed over.
        """
        return self._txn.write_dir(table, partition, overwrite)

    def add_files(self, table: str, files: Iterable[Mapping[str, Any]], *, partition: Partition | None = None) -> None:
        """Records files in the partition's latest :meth:`write_dir`, with the caller's own figures.

        Args:
            files: Each is ``{name, size, row_count?, columns?}``. The directory's other files are
                no part of the table.
        """
        self._txn.add_files(table, files, partition)

    def update_statistics(
        self, table: str, values: Mapping[str, Any], *, expect: Mapping[str, Any] | None = None
    ) -> None:
        """Sets custom statistics that commit with the data.

        Args:
            expect: Makes the commit a write conflict unless these statistics then have these
                values, or with ``None`` are absent. That makes loading exactly-once.
        """
        self._txn.update_statistics(table, values, expect)

    def commit(self) -> Commit:
        """Commits every write, or none. Repeating it tells the outcome."""
        return Commit(**self._txn.commit())

    def abort(self) -> None:
        """Undoes every write, and releases the locks."""
        self._txn.abort()

    def close(self) -> None:
        """Aborts it, unless it has ended."""
        self._txn.close()

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if kind is None:
            self._txn.finish()
        else:
            # The block's own exception is the one to report. A failed abort is tried again in the background.
            with contextlib.suppress(Error):
                self.close()
