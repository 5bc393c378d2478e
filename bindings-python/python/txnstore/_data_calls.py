"""Generated from the table of data calls by `make generate`. Do not edit."""

# ruff: noqa: E501
# fmt: off
from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from . import _native as native
from ._arrow import filter_or_source, source_of, types_of
from ._results import Commit, Progress, Record, reporter
from ._scan import Scan
from ._types import AsOf, Data, Partition, Partitions, Replace, Types, Where, checked_fallback, listed
from .operations import HeldBack


class Export(Record):
    """What ``export`` wrote."""

    commit_number: int
    """The last commit that it holds."""
    rows: int
    files: int
    bytes: int
    partition_keys: list[str]
    """The columns that are in the directories' names, and not in the files."""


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
    held_back: list[HeldBack]
    """The snapshots and tags that keep files which are past their retention."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(fields)
        self["held_back"] = [HeldBack(item) for item in self["held_back"]]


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

    def maintain(self, *, retention_ms: int | None = None, tables: Iterable[str] | None = None, progress: Callable[[Progress], object] | None = None) -> Maintenance:
        """One round of time-outs, compaction by Hive's thresholds, cleaning and pruning.

        Any number of processes may run it at once.

        Args:
            retention_ms: How long replaced data is kept; by default each table's retention. With 0,
                every data file that no open snapshot or tag needs is deleted.
            tables: Only these tables. Every other keeps its past.
            progress: Called at each step. An exception from it stops the round.
        """
        result = self._native.data_call("maintain", [retention_ms, listed(tables), reporter(progress)])
        return Maintenance(result)

    def check(self, *, deep: bool = False) -> list[str]:
        """What is wrong with the records or the live data files; nothing if the store is sound.

        Args:
            deep: Also reads every byte of the live files.
        """
        result: list[str] = self._native.data_call("check", [deep])
        return result

    def claim(self) -> Claim:
        """Takes over the locations that this store can only read. Their former owner can then only read them.

        That is needed after a move that cannot be told from a copy, and after older records were put back.
        """
        result = self._native.data_call("claim", [])
        return Claim(result)

    def backup(self, path: str | os.PathLike[str], *, progress: Callable[[Progress], object] | None = None) -> Backup:
        """Copies the store, while it is in use, into a new or empty directory, which then opens as a store.

        The copy holds every managed table's live files and what tags keep, and no open transaction or lock.
        """
        result = self._native.data_call("backup", [path, reporter(progress)])
        return Backup(result)


class Table:
    _native: native.Table

    def append(self, data: Data, *, add_columns: bool = False, widen: bool = False, label: str | None = None, timeout: float | None = None) -> Commit:
        """Adds rows, as :meth:`Transaction.append` does, and commits. Appends never conflict over rows.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("append", [source_of(data), add_columns, widen, label, timeout]))

    def overwrite(self, data: Data, *, partitions: Replace | None = None, add_columns: bool = False, widen: bool = False, replace_schema: bool = False, label: str | None = None, timeout: float | None = None) -> Commit:
        """Replaces rows, as :meth:`Transaction.overwrite` does, and commits.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("overwrite", [source_of(data), partitions, add_columns, widen, replace_schema, label, timeout]))

    def delete(self, where: Where | Data, *, params: Mapping[str, Any] | None = None, label: str | None = None, timeout: float | None = None) -> Commit:
        """Removes rows, as :meth:`Transaction.delete` does, and commits. ``rows`` counts those removed.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("delete", [filter_or_source(where), params, label, timeout]))

    def update(self, values: Mapping[str, Any] | None = None, *, expressions: Mapping[str, str] | None = None, where: Where, params: Mapping[str, Any] | None = None, label: str | None = None, timeout: float | None = None) -> Commit:
        """Changes rows, as :meth:`Transaction.update` does, and commits.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("update", [values, expressions, where, params, label, timeout]))

    def upsert(self, data: Data, on: Iterable[str] | None = None, *, add_columns: bool = False, widen: bool = False, label: str | None = None, timeout: float | None = None) -> Commit:
        """Replaces and adds rows by key, as :meth:`Transaction.upsert` does, and commits.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("upsert", [source_of(data), listed(on), add_columns, widen, label, timeout]))

    def merge(self, data: Data, on: Iterable[str] | None = None, *, update: bool | Sequence[str] | Mapping[str, str] = True, insert: bool = True, update_if: str | None = None, delete_if: str | None = None, latest_by: str | None = None, add_columns: bool = False, widen: bool = False, params: Mapping[str, Any] | None = None, label: str | None = None, timeout: float | None = None) -> Commit:
        """Applies the data by key, as :meth:`Transaction.merge` does, and commits.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("merge", [source_of(data), listed(on), update, insert, update_if, delete_if, latest_by, add_columns, widen, params, label, timeout]))

    def alter(self, *, add: Types | None = None, rename: Mapping[str, str] | None = None, drop: Iterable[str] | None = None, cast: Types | None = None, not_null: Iterable[str] | None = None, sort_by: Iterable[str] | None = None, primary_key: Iterable[str] | None = None, merge_on_read: bool | None = None, properties: Mapping[str, str | None] | None = None, label: str | None = None, timeout: float | None = None) -> Commit:
        """Changes its columns, rules or properties, as :meth:`Transaction.alter` does, in one commit.

        Args:
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("alter", [types_of(add), rename, listed(drop), types_of(cast), listed(not_null), listed(sort_by), listed(primary_key), merge_on_read, properties, label, timeout]))

    def restore(self, as_of: AsOf | None = None, *, tag: str | None = None, schema: bool = False, label: str | None = None, timeout: float | None = None) -> Commit:
        """Brings back the rows that it had at a commit number, a time or a tag, in a new commit that can be undone too.

        The custom statistics that were committed with rows go back with them.

        Args:
            tag: In place of a commit number or a time.
            schema: Also brings back the columns, the key and the other rules of that moment.
            label: Shown with its locks, and kept with its commit.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
        """
        return Commit(**self._native.data_call("restore", [as_of, tag, schema, label, timeout]))

    def scan(self, *, columns: Iterable[str] | None = None, partitions: Partitions | None = None, where: Where | None = None, params: Mapping[str, Any] | None = None, limit: int | None = None) -> Scan:
        """As :meth:`Snapshot.scan`, with a snapshot that lasts as long as the scan."""
        return Scan(self._native.data_call("scan", [listed(columns), partitions, where, params, limit]))

    def head(self, n: int = 10) -> Scan:
        """A scan of its first rows."""
        return Scan(self._native.data_call("head", [n]))

    def changes(self, since: AsOf, until: AsOf | None = None, *, columns: Iterable[str] | None = None) -> Scan:
        """A scan of what the commits after ``since`` did, as :meth:`Snapshot.changes` gives that."""
        return Scan(self._native.data_call("changes", [since, until, listed(columns)]))

    def aggregate(self, expressions: Iterable[str], *, partitions: Partitions | None = None, where: Where | None = None, params: Mapping[str, Any] | None = None, fallback: Literal["scan"] | None = None) -> dict[str, Any]:
        """As :meth:`Snapshot.aggregate`. An answer from statistics reads no file."""
        return dict(self._native.data_call("aggregate", [listed(expressions), partitions, where, params, checked_fallback(fallback)]))

    def export(self, directory: str | os.PathLike[str], *, where: Where | None = None, params: Mapping[str, Any] | None = None) -> Export:
        """Copies its rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once."""
        result = self._native.data_call("export", [directory, where, params])
        return Export(result)

    def export_iceberg(self) -> str:
        """The path or URL of Iceberg metadata for its latest commit, over its own files.

        It stays for the retention after the table's next change, or while a tag holds it.
        """
        result: str = self._native.data_call("export_iceberg", [])
        return result

    def compact(self, type: Literal["major", "minor"] = "major", *, partitions: Partitions | None = None, progress: Callable[[Progress], object] | None = None) -> Maintenance:
        """Merges small files and purges deleted rows now, beside readers and writers. :meth:`Store.maintain` deletes the old files.

        Args:
            type: ``"major"`` leaves a partition one directory; ``"minor"`` leaves its base as it is.
        """
        result = self._native.data_call("compact", [type, partitions, reporter(progress)])
        return Maintenance(result)

    def analyze(self, *, partitions: Partitions | None = None, progress: Callable[[Progress], object] | None = None) -> Analysis:
        """Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody."""
        result = self._native.data_call("analyze", [partitions, reporter(progress)])
        return Analysis(result)


class Snapshot:
    _native: native.Snapshot

    def scan(self, table: str, *, columns: Iterable[str] | None = None, partitions: Partitions | None = None, where: Where | None = None, params: Mapping[str, Any] | None = None, limit: int | None = None) -> Scan:
        """The table's rows as a lazy Arrow stream, which needs no PyArrow.

        Args:
            where: Only the rows that match: SQL text, or values for some columns.
            params: The values of each ``$name`` in the SQL.
            limit: Only the first so many rows.
        """
        return Scan(self._native.data_call("scan", table, [listed(columns), partitions, where, params, limit]))

    def head(self, table: str, n: int = 10) -> Scan:
        """A scan of the first rows."""
        return Scan(self._native.data_call("head", table, [n]))

    def changes(self, table: str, since: AsOf, until: AsOf | None = None, *, columns: Iterable[str] | None = None) -> Scan:
        """A scan of what the commits after ``since`` did, in their order, up to this snapshot.

        Each row also has its ``_commit``, and a ``_change`` of ``"insert"``, ``"delete"``, ``"update_before"``
        or ``"update_after"``.

        Args:
            since: A commit number or a time. The changes of that commit itself are left out.
            until: The last commit that counts; by default the latest. The rows have the columns of that moment.
            columns: These of the table's columns, in this order; by default all.

        Raises:
            NotFoundError: Those changes are past the retention.
        """
        return Scan(self._native.data_call("changes", table, [since, until, listed(columns)]))

    def aggregate(self, table: str, expressions: Iterable[str], *, partitions: Partitions | None = None, where: Where | None = None, params: Mapping[str, Any] | None = None, fallback: Literal["scan"] | None = None) -> dict[str, Any]:
        """Exact aggregates from statistics, by expression, with ``None`` where SQL gives NULL.

        Args:
            expressions: ``count(*)``, ``count(c)``, ``min(c)``, ``max(c)``, and ``sum(c)`` of
                integers and decimals. ``"`` quotes a name.
            where: Only the rows that match. Statistics answer for the files that match wholly or not at all.
            params: The values of each ``$name`` in the SQL.
            fallback: With ``"scan"``, reads the files and columns whose figures fall short.

        Raises:
            StatsUnavailableError: The statistics cannot answer exactly.
        """
        return dict(self._native.data_call("aggregate", table, [listed(expressions), partitions, where, params, checked_fallback(fallback)]))

    def files(self, table: str, *, partitions: Partitions | None = None) -> list[str]:
        """The absolute paths or URLs of the visible data files. Partition columns are in the paths.

        It fails while they hold deleted rows or earlier names of columns, which ``compact`` takes out.
        """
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

    def export(self, table: str, directory: str | os.PathLike[str], *, where: Where | None = None, params: Mapping[str, Any] | None = None) -> Export:
        """Copies the table's rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once.

        Args:
            directory: A new or empty directory of this machine.
            where: Only the rows that match: SQL text, or values for some columns.
            params: The values of each ``$name`` in the SQL.
        """
        result = self._native.data_call("export", table, [directory, where, params])
        return Export(result)

    def export_iceberg(self, table: str) -> str:
        """The path or URL of Iceberg metadata for the table, over its own files.

        It stays for as long as this snapshot could be opened again: for the retention, or while a tag holds it.
        """
        result: str = self._native.data_call("export_iceberg", table, [])
        return result


class Transaction:
    _txn: native.Transaction

    def append(self, table: str, data: Data, *, add_columns: bool = False, widen: bool = False) -> None:
        """Adds rows from pandas, Polars, PyArrow, DuckDB or any Arrow stream.

        Columns match by name. A missing one is NULL, a lossless cast is made, and anything else is
        refused. A named pandas index becomes a column; an unnamed one is left out if it is integers,
        and refused otherwise.

        Args:
            add_columns: Adds the data's unknown columns and nested fields to the table.
            widen: Widens a column's type where the data needs it, and no value is lost.
        """
        self._txn.data_call("append", table, [source_of(data), add_columns, widen])

    def overwrite(self, table: str, data: Data, *, partitions: Replace | None = None, add_columns: bool = False, widen: bool = False, replace_schema: bool = False) -> None:
        """Replaces rows with those of ``data``.

        Args:
            partitions: A partitioned table must say which: a selection (rows outside it are
                refused), ``"dynamic"`` for those in the data, or ``"all"``.
            replace_schema: With every row replaced, the data's schema becomes the table's.
        """
        self._txn.data_call("overwrite", table, [source_of(data), partitions, add_columns, widen, replace_schema])

    def delete(self, table: str, where: Where | Data, *, params: Mapping[str, Any] | None = None) -> None:
        """Removes the rows that match.

        Args:
            where: SQL text; or for each column a value, or a list or a column of values, all of which must
                match, where ``None`` matches NULL; or a frame whose rows are the keys to delete.
            params: The values of each ``$name`` in the SQL.
        """
        self._txn.data_call("delete", table, [filter_or_source(where), params])

    def update(self, table: str, values: Mapping[str, Any] | None = None, *, expressions: Mapping[str, str] | None = None, where: Where, params: Mapping[str, Any] | None = None) -> None:
        """Sets some columns of the rows that match. A row moves to the partition that its new values call for.

        Args:
            values: Plain values, by column. ``"a.b"`` is a field of a struct.
            expressions: SQL over the old row, by column. Its result must fit the column exactly.
            where: SQL text, or values for some columns. ``"true"`` is every row.
            params: The values of each ``$name`` in any of the SQL.
        """
        self._txn.data_call("update", table, [values, expressions, where, params])

    def upsert(self, table: str, data: Data, on: Iterable[str] | None = None, *, add_columns: bool = False, widen: bool = False) -> None:
        """Adds rows, and removes those, in any partition, that have the same values in the ``on`` columns.

        Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.

        Args:
            on: The key columns; by default those of the primary key.
            add_columns: Adds the data's unknown columns and nested fields to the table.
            widen: Widens a column's type where the data needs it, and no value is lost.
        """
        self._txn.data_call("upsert", table, [source_of(data), listed(on), add_columns, widen])

    def merge(self, table: str, data: Data, on: Iterable[str] | None = None, *, update: bool | Sequence[str] | Mapping[str, str] = True, insert: bool = True, update_if: str | None = None, delete_if: str | None = None, latest_by: str | None = None, add_columns: bool = False, widen: bool = False, params: Mapping[str, Any] | None = None) -> None:
        """Updates or deletes the rows that have the same key as a row of the data, and inserts its other rows.

        A match keeps the columns that the data lacks. SQL calls the data's columns ``source.c``, and the
        table's ``target.c``. The data may be larger than memory.

        Args:
            on: The key columns; by default those of the primary key.
            update: What a match gets: the data's columns, nothing, some of those columns, or a
                mapping of columns to SQL.
            insert: Whether a row with no match is added.
            update_if: SQL: a match is updated only if this holds.
            delete_if: SQL: a row for which this holds deletes its match, and is never inserted.
            latest_by: Of the rows with one key, the one with the greatest value in this column counts.
                If the table has the column, a row that is no newer than its match changes nothing.
            add_columns: Adds the data's unknown columns to the table, but for those that only these arguments read.
            widen: Widens a column's type where the data needs it, and no value is lost.
            params: The values of each ``$name`` in any of the SQL.
        """
        self._txn.data_call("merge", table, [source_of(data), listed(on), update, insert, update_if, delete_if, latest_by, add_columns, widen, params])

    def alter(self, table: str, *, add: Types | None = None, rename: Mapping[str, str] | None = None, drop: Iterable[str] | None = None, cast: Types | None = None, not_null: Iterable[str] | None = None, sort_by: Iterable[str] | None = None, primary_key: Iterable[str] | None = None, merge_on_read: bool | None = None, properties: Mapping[str, str | None] | None = None) -> None:
        """Changes the table's columns, rules or properties. A change that would lose a value is refused.

        ``"a.b"`` is a nested field, unless a column has that name.

        Args:
            add: New columns or nested fields, with their types. They are NULL in the rows that are there.
            rename: Old names, each with its new one. Renames come first.
            cast: Columns or nested fields, with their new types.
            not_null: All the columns that are to hold no NULL.
            primary_key: An empty list removes the key.
            properties: One that is set to ``None`` is removed.
        """
        self._txn.data_call("alter", table, [types_of(add), rename, listed(drop), types_of(cast), listed(not_null), listed(sort_by), listed(primary_key), merge_on_read, properties])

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
