from __future__ import annotations

from collections.abc import Awaitable
from typing import TYPE_CHECKING

import txnstore as blocking

from .._types import Partition
from ..operations import LockType
from . import _data_calls
from ._calls import run
from ._operations import Operations
from ._wrapping import Handle, Pinning, Scope, awaited, giving, opened, opening, writing
from ._writer import Writer

if TYPE_CHECKING:
    import pyarrow


class Snapshot(Scope[blocking.Snapshot], Pinning[blocking.Snapshot], _data_calls.Snapshot):
    """As :class:`txnstore.Snapshot`."""

    @property
    def txn_id(self) -> Awaitable[int]:
        """The transaction that holds it, which then counts as having read every table."""
        return run(lambda: self._blocking.txn_id)

    @property
    def commit_number(self) -> Awaitable[int]:
        """The last commit that it sees."""
        return run(lambda: self._blocking.commit_number)

    scan_duckdb = awaited(blocking.Snapshot.scan_duckdb)
    scan_polars = awaited(blocking.Snapshot.scan_polars)
    sql = awaited(blocking.Snapshot.sql)
    to_arrow = awaited(blocking.Snapshot.to_arrow)
    to_pandas = awaited(blocking.Snapshot.to_pandas)
    to_polars = awaited(blocking.Snapshot.to_polars)
    dataset = awaited(blocking.Snapshot.dataset)
    schema = awaited(blocking.Snapshot.schema)
    list_statistics = awaited(blocking.Snapshot.list_statistics)
    close = awaited(blocking.Snapshot.close)


class Transaction(Snapshot, _data_calls.Transaction):
    """As :class:`txnstore.Transaction`. A cancellation in its ``async with`` block aborts it."""

    update_statistics = writing(blocking.Transaction.update_statistics)
    update_partition_statistics = writing(blocking.Transaction.update_partition_statistics)
    commit = awaited(blocking.Transaction.commit)
    abort = awaited(blocking.Transaction.abort)
    close = awaited(blocking.Transaction.close)


class Table(Handle[blocking.Table], _data_calls.Table):
    """As :class:`txnstore.Table`. The attributes that come from the store are awaited."""

    @property
    def name(self) -> str:
        """``[catalog.]database.table``."""
        return self._blocking.name

    @property
    def location(self) -> Awaitable[str]:
        """The absolute path of its directory."""
        return run(lambda: self._blocking.location)

    @property
    def partition_keys(self) -> Awaitable[list[str]]:
        """The columns that it is partitioned by."""
        return run(lambda: self._blocking.partition_keys)

    @property
    def primary_key(self) -> Awaitable[list[str]]:
        """The columns whose values no two rows may share."""
        return run(lambda: self._blocking.primary_key)

    @property
    def not_null(self) -> Awaitable[list[str]]:
        """The columns that may hold no NULL, with those of the primary key."""
        return run(lambda: self._blocking.not_null)

    @property
    def sort_by(self) -> Awaitable[list[str]]:
        """The columns that the rows of each file are sorted by."""
        return run(lambda: self._blocking.sort_by)

    @property
    def merge_on_read(self) -> Awaitable[bool]:
        """Whether an edit marks rows as deleted, and rewrites no file."""
        return run(lambda: self._blocking.merge_on_read)

    @property
    def schema(self) -> Awaitable[pyarrow.Schema]:
        """Its columns, partition keys included."""
        return run(lambda: self._blocking.schema)

    @property
    def properties(self) -> Awaitable[dict[str, str]]:
        """The properties that it was created with."""
        return run(lambda: self._blocking.properties)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """An engine that reads it blocks its own thread."""
        return self._blocking.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        """Without its rows, which the event loop would have to wait for."""
        return self._blocking._title().replace("<txnstore.", "<txnstore.aio.", 1)

    writer = opening(Writer, blocking.Table.writer)
    history = awaited(blocking.Table.history)
    scan_duckdb = awaited(blocking.Table.scan_duckdb)
    scan_polars = awaited(blocking.Table.scan_polars)
    to_arrow = awaited(blocking.Table.to_arrow)
    to_pandas = awaited(blocking.Table.to_pandas)
    to_polars = awaited(blocking.Table.to_polars)
    dataset = awaited(blocking.Table.dataset)
    partitions = awaited(blocking.Table.partitions)
    list_statistics = awaited(blocking.Table.list_statistics)
    update_statistics = awaited(blocking.Table.update_statistics)
    drop_statistics = awaited(blocking.Table.drop_statistics)
    list_partition_statistics = awaited(blocking.Table.list_partition_statistics)
    update_partition_statistics = awaited(blocking.Table.update_partition_statistics)
    drop_partition_statistics = awaited(blocking.Table.drop_partition_statistics)


class Lock(Scope[blocking.Lock]):
    """As :class:`txnstore.Lock`. A task that would wait for itself gets :class:`txnstore.DeadlockError`."""

    @property
    def lock_id(self) -> int | None:
        """Its id while it is held."""
        return self._blocking.lock_id

    check = awaited(blocking.Lock.check)

    async def __aenter__(self) -> Lock:
        await run(self._blocking.__enter__, undo=blocking.Lock.__exit__)
        return self


class Store(Scope[blocking.Store], _data_calls.Store):
    """As :class:`txnstore.Store`, from :func:`open`. Any number of tasks and event loops may share it."""

    @property
    def ops(self) -> Operations:
        """Every operation, as a typed method."""
        return Operations(self._blocking.ops)

    def locked(
        self,
        table: str,
        type: LockType = "exclusive",
        *,
        partition: Partition | None = None,
        timeout: float | None = None,
        label: str | None = None,
    ) -> Lock:
        """A lock on a table or one partition, for an ``async with`` block. The table need not exist."""
        return Lock(self._blocking.locked(table, type, partition=partition, timeout=timeout, label=label))

    def mutex(self, key: str, *, timeout: float | None = None, label: str | None = None) -> Lock:
        """A mutex that all the store's processes share, for an ``async with`` block."""
        return Lock(self._blocking.mutex(key, timeout=timeout, label=label))

    async def acting_as(self, user: str) -> Store:
        """The same store, with only that user's rights."""
        return Store(await run(lambda: self._blocking.acting_as(user)))

    create_table = giving(Table, blocking.Store.create_table)
    table = giving(Table, blocking.Store.table)
    tables = awaited(blocking.Store.tables)
    rename_table = awaited(blocking.Store.rename_table)
    drop_table = awaited(blocking.Store.drop_table)
    transaction = opening(Transaction, blocking.Store.transaction)
    read = opening(Snapshot, blocking.Store.read)
    tag = awaited(blocking.Store.tag)
    tags = awaited(blocking.Store.tags)
    drop_tag = awaited(blocking.Store.drop_tag)
    wait_for_commit = awaited(blocking.Store.wait_for_commit)
    sql = awaited(blocking.Store.sql)
    call = awaited(blocking.Store.call)
    close = awaited(blocking.Store.close)


open = opened(Store, blocking.open)
