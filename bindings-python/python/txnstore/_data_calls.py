"""Generated from the table of data calls by `make generate`. Do not edit."""

# ruff: noqa: E501
# fmt: off
from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from . import _native as native
from ._arrow import source_of
from ._results import Commit, Progress, Record, reporter
from ._scan import Scan
from ._types import AsOf, Data, Partition, Partitions, Replace, checked_fallback, listed


class Maintenance(Record):
    """What a round of maintenance, or a compaction, did."""

    timed_out: int
    """Transactions and locks that were ended, having timed out or lost their process."""
    compactions: int
    files_compacted: int
    """The files that those compactions replaced."""
    files_written: int
    files_deleted: int
    bytes_deleted: int
    failures: list[str]
    """What could not be compacted or deleted, and why. The rest was still done."""


class Analysis(Record):
    """What :meth:`Table.analyze` read."""

    partitions: int
    files: int
    rows: int


class Claim(Record):
    """What :meth:`Store.claim` took over."""

    tables: list[str]
    """The tables that could only be read before."""
    left: list[str]
    """The directories in their locations that this store has no record of. It never reads or deletes them."""


class Backup(Record):
    """What :meth:`Store.backup` copied."""

    commit_number: int
    """The last commit that it holds."""
    files: int
    bytes: int


class Store:
    _native: native.Store

    def maintain(self, *, retention_ms: int | None = None, progress: Callable[[Progress], object] | None = None) -> Maintenance:
        """One round of time-outs, compaction by Hive's thresholds, cleaning and pruning.

        Any number of processes may run it at once.

        Args:
            retention_ms: How long replaced data is kept; by default the store's setting. With 0,
                every data file that no open snapshot needs is deleted.
            progress: Called at each step. An exception from it stops the round.
        """
        result = self._native.data_call("maintain", [retention_ms, reporter(progress)])
        return Maintenance(result)

    def check(self) -> list[str]:
        """What is wrong with the records or the live data files; nothing if the store is sound."""
        result: list[str] = self._native.data_call("check", [])
        return result

    def claim(self) -> Claim:
        """Takes over the locations that this store can only read. Their former owner can then only read them.

        That is needed after a move that cannot be told from a copy, and after older records were put back.
        """
        result = self._native.data_call("claim", [])
        return Claim(result)

    def backup(self, path: str | os.PathLike[str], *, progress: Callable[[Progress], object] | None = None) -> Backup:
        """Copies the store, while it is in use, into a new or empty directory, which then opens as a store.

        The copy holds every managed table's live files, and no open transaction, lock or past snapshot.
        """
        result = self._native.data_call("backup", [path, reporter(progress)])
        return Backup(result)


class Table:
    _native: native.Table

    def append(self, data: Data, *, add_columns: bool = False) -> Commit:
        """Adds rows, as :meth:`Transaction.append` does, and commits. Appends never conflict over rows."""
        return Commit(**self._native.data_call("append", [source_of(data), add_columns]))

    def overwrite(self, data: Data, *, partitions: Replace | None = None, add_columns: bool = False) -> Commit:
        """Replaces rows, as :meth:`Transaction.overwrite` does, and commits."""
        return Commit(**self._native.data_call("overwrite", [source_of(data), partitions, add_columns]))

    def delete(self, where: Mapping[str, Any]) -> Commit:
        """Removes rows, as :meth:`Transaction.delete` does, and commits. ``rows`` counts those removed."""
        return Commit(**self._native.data_call("delete", [where]))

    def upsert(self, data: Data, *, on: Iterable[str]) -> Commit:
        """Replaces and adds rows by key, as :meth:`Transaction.upsert` does, and commits."""
        return Commit(**self._native.data_call("upsert", [source_of(data), listed(on)]))

    def restore(self, as_of: AsOf) -> Commit:
        """Brings back the rows that it had at a commit number or a time, in a new commit that can be undone too.

        The custom statistics that were committed with rows go back with them.
        """
        return Commit(**self._native.data_call("restore", [as_of]))

    def scan(self, *, columns: Iterable[str] | None = None, partitions: Partitions | None = None) -> Scan:
        """As :meth:`Snapshot.scan`, with a snapshot that lasts as long as the scan."""
        return Scan(self._native.data_call("scan", [listed(columns), partitions]))

    def aggregate(self, expressions: Iterable[str], *, partitions: Partitions | None = None, fallback: Literal["scan"] | None = None) -> dict[str, Any]:
        """As :meth:`Snapshot.aggregate`. An answer from statistics reads no file and writes nothing."""
        return dict(self._native.data_call("aggregate", [listed(expressions), partitions, checked_fallback(fallback)]))

    def compact(self, type: Literal["major", "minor"] = "major", *, partitions: Partitions | None = None, progress: Callable[[Progress], object] | None = None) -> Maintenance:
        """Merges small files now, blocking no reader and no writer. :meth:`Store.maintain` deletes the old ones.

        Args:
            type: ``"major"`` rewrites a partition whole; ``"minor"`` leaves its base as it is.
        """
        result = self._native.data_call("compact", [type, partitions, reporter(progress)])
        return Maintenance(result)

    def analyze(self, *, partitions: Partitions | None = None, progress: Callable[[Progress], object] | None = None) -> Analysis:
        """Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody."""
        result = self._native.data_call("analyze", [partitions, reporter(progress)])
        return Analysis(result)


class Snapshot:
    _native: native.Snapshot

    def scan(self, table: str, *, columns: Iterable[str] | None = None, partitions: Partitions | None = None) -> Scan:
        """The table's rows as a lazy Arrow stream, which needs no PyArrow."""
        return Scan(self._native.data_call("scan", table, [listed(columns), partitions]))

    def aggregate(self, table: str, expressions: Iterable[str], *, partitions: Partitions | None = None, fallback: Literal["scan"] | None = None) -> dict[str, Any]:
        """Exact aggregates from statistics, by expression, with ``None`` where SQL gives NULL.

        Args:
            expressions: ``count(*)``, ``count(c)``, ``min(c)``, ``max(c)``, and ``sum(c)`` of
                integers and decimals. ``"`` quotes a name.
            fallback: With ``"scan"``, reads the files and columns whose figures fall short.

        Raises:
            StatsUnavailableError: The statistics cannot answer exactly.
        """
        return dict(self._native.data_call("aggregate", table, [listed(expressions), partitions, checked_fallback(fallback)]))

    def files(self, table: str, *, partitions: Partitions | None = None) -> list[str]:
        """The absolute paths or URLs of the visible data files. Partition columns are in the paths."""
        result: list[str] = self._native.data_call("files", table, [partitions])
        return result

    def partitions(self, table: str) -> list[str]:
        """The names of the partitions that hold files, in order."""
        result: list[str] = self._native.data_call("partitions", table, [])
        return result

    def valid_write_ids(self, table: str) -> str:
        """The write ids that it sees of the table, in Hive's text form."""
        result: str = self._native.data_call("valid_write_ids", table, [])
        return result


class Transaction:
    _txn: native.Transaction

    def append(self, table: str, data: Data, *, add_columns: bool = False) -> None:
        """Adds rows from pandas, Polars, PyArrow, DuckDB or any Arrow stream.

        Columns match by name. A missing one is NULL, a lossless cast is made, and anything else is
        refused. A named pandas index becomes a column; an unnamed one is left out if it is integers,
        and refused otherwise.

        Args:
            add_columns: Adds the data's unknown columns to the table.
        """
        self._txn.data_call("append", table, [source_of(data), add_columns])

    def overwrite(self, table: str, data: Data, *, partitions: Replace | None = None, add_columns: bool = False) -> None:
        """Replaces rows with those of ``data``.

        Args:
            partitions: A partitioned table must say which: a selection (rows outside it are
                refused), ``"dynamic"`` for those in the data, or ``"all"``.
        """
        self._txn.data_call("overwrite", table, [source_of(data), partitions, add_columns])

    def delete(self, table: str, where: Mapping[str, Any]) -> None:
        """Removes the rows that match. Only the files that hold one are written again.

        Args:
            where: For each column a value, or a list or a column of values, all of which must match.
                ``None`` matches NULL.
        """
        self._txn.data_call("delete", table, [where])

    def upsert(self, table: str, data: Data, *, on: Iterable[str]) -> None:
        """Adds rows, and removes those, in any partition, that have the same values in the ``on`` columns.

        Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.
        """
        self._txn.data_call("upsert", table, [source_of(data), listed(on)])

    def write_dir(self, table: str, partition: Partition | None = None, *, overwrite: bool = False) -> str:
        """A new directory for any Parquet writer.

        Its files are checked, synced and recorded at the commit, or when the transaction reads or
        edits that partition. Names that begin with ``_`` or ``.`` are passed over.
        """
        result: str = self._txn.data_call("write_dir", table, [partition, overwrite])
        return result

    def add_files(self, table: str, files: Iterable[Mapping[str, Any]], *, partition: Partition | None = None) -> None:
        """Records files in the partition's latest :meth:`write_dir`, with the caller's own figures.

        Args:
            files: Each is ``{name, size, row_count?, columns?}``. The directory's other files are
                no part of the table.
        """
        self._txn.data_call("add_files", table, [files, partition])
