from __future__ import annotations

import atexit
import dataclasses
import functools
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _data_calls, _native
from ._arrow import types_of
from ._errors import Error, InvalidArgumentError, NoSuchLockError
from ._file_reader import Doubts
from ._snapshot import Snapshot
from ._table import Table
from ._transaction import Transaction
from ._types import AsOf, Partition, Partitions, Types, listed
from .operations import LockType, Operations

if TYPE_CHECKING:
    import duckdb

_MEMORY = ":memory:"
_open_stores: weakref.WeakSet[_native.Store] = weakref.WeakSet()


def open(
    target: str | os.PathLike[str],
    *,
    exclusive: bool = False,
    create: bool = True,
    read_only: bool = False,
    maintain: bool = False,
    user: str | None = None,
    token: str | None = None,
    storage_options: Mapping[str, str] | None = None,
) -> Store:
    """Opens a store, which any number of processes on this machine may do at once.

    Args:
        target: A directory; ``":memory:"`` for a store that keeps nothing; or a server's URL, or
            several with commas between them.
        exclusive: Keeps every other opener out, which makes commits a little faster.
        create: Makes the store if it is missing.
        read_only: Needs no right to write, and writes nothing. Its snapshots then hold no cleaner back.
        maintain: Keeps the store compacted and cleaned in the background. Of many such openers, one
            at a time works. Its failures are logged as warnings.
        user: The label on its transactions, locks and commits; by default the login name.
        token: Limits it to the rights of this token's user.
        storage_options: How to reach S3, such as ``endpoint`` or ``access_key_id``, in place of the
            ``AWS_`` variables. They are never stored.
    """
    options = _as_text(storage_options)
    native = _native.Store(target, exclusive, create, read_only, maintain, user, token, options, None)
    root = _MEMORY if target == _MEMORY else native.root()
    return Store(native, Origin(root, exclusive, user, token, options, read_only=read_only))


def _as_text(options: object) -> dict[str, str]:
    # The error shows no value, since it may be a secret.
    if not isinstance(options, Mapping | None):
        raise InvalidArgumentError("storage_options must be a mapping of names to values")
    given = ((name, value) for name, value in (options or {}).items() if value is not None)
    return {str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in given}


@dataclasses.dataclass(frozen=True, repr=False)
class Origin:
    """How a store was opened, so that another process can do the same."""

    target: str
    exclusive: bool = False
    user: str | None = None
    token: str | None = None
    storage_options: Mapping[str, str] | None = None
    acting_as: tuple[str, ...] = ()
    read_only: bool = False

    def open(self) -> Store:
        store = open(
            self.target,
            create=False,
            read_only=self.read_only,
            user=self.user,
            token=self.token,
            storage_options=self.storage_options,
        )
        return functools.reduce(Store.acting_as, self.acting_as, store)


@atexit.register
def _close_all() -> None:
    """Python may never collect them, and then their locks would wait to be found dead."""
    for store in list(_open_stores):
        store.close()


class Store(_data_calls.Store):
    """An open store, from :func:`open`. It is thread-safe, survives ``fork``, and pickles.

    Attributes:
        ops: Every operation, as a typed method.
    """

    def __init__(self, native: _native.Store, origin: Origin) -> None:
        self._native = native
        self._origin = origin
        self.ops = Operations(native.call)
        self._doubts: dict[Any, Doubts] = {}
        _open_stores.add(native)

    def create_table(
        self,
        name: str,
        *,
        schema: Types | None = None,
        partition_keys: Iterable[str] = (),
        primary_key: Iterable[str] = (),
        not_null: Iterable[str] = (),
        sort_by: Iterable[str] = (),
        merge_on_read: bool | None = None,
        location: str | os.PathLike[str] | None = None,
        properties: Mapping[str, str] | None = None,
        managed: bool = True,
        adopt: bool = False,
        exist_ok: bool = False,
    ) -> Table:
        """Makes a table.

        Args:
            name: ``[catalog.]database.table``.
            schema: An Arrow schema, or names and type names. With none, the first write sets it.
            primary_key: The columns whose values no two rows may share. They hold no NULL.
            not_null: The columns that may hold no NULL.
            sort_by: The columns that the rows of each file are sorted by.
            merge_on_read: Whether an edit marks rows as deleted, and rewrites no file. By default, if it has a key.
            location: An empty directory; by default ``<database>.db/<table>`` in the store.
            managed: If false, the caller keeps the files and drives Hive's operations itself.
            adopt: Takes over the Parquet files at ``location``, in place, by their footers. Keys
                that neither ``schema`` nor a file gives a type are strings.
            exist_ok: Gives the table if it exists and agrees with the other arguments.
        """
        lists = {"partition_keys": partition_keys, "primary_key": primary_key, "not_null": not_null, "sort_by": sort_by}
        definition = {
            "table": name,
            "schema": types_of(schema),
            **{option: () if names is None else listed(names) for option, names in lists.items()},
            "merge_on_read": merge_on_read,
            "location": location,
            "properties": properties or {},
            "managed": managed,
            "adopt": adopt,
            "exist_ok": exist_ok,
        }
        return Table(self, self._native.create_table(definition))

    def table(self, name: str) -> Table:
        """The table of this name."""
        return Table(self, self._native.table(name))

    def tables(self, database: str | None = None) -> list[str]:
        """The names of the tables, in one database or in all."""
        return self.ops.tables(database=database)

    def rename_table(self, name: str, new_name: str) -> None:
        """Renames a table once those who hold locks on it are done. It keeps its location."""
        self._native.rename_table(name, new_name)

    def drop_table(self, name: str) -> None:
        """Drops a table once those who hold locks on it are done.

        After the retention period :meth:`maintain` deletes its files, if txnstore chose their location.
        """
        self._native.drop_table(name)

    def transaction(
        self,
        tables: Iterable[str] | None = None,
        *,
        lock: LockType | None = None,
        partitions: Partitions | None = None,
        timeout: float | None = None,
        label: str | None = None,
    ) -> Transaction:
        """A transaction over any number of tables. It opens at its first use, or at once with ``lock``.

        Args:
            tables: Limits it to these, so that it holds back the cleaning of no others.
            lock: Taken on those tables before the snapshot, so that reading and then overwriting
                cannot conflict.
            partitions: Narrows that lock.
            timeout: Seconds to wait for each lock; by default the store's ``lock_timeout_ms``.
            label: Shown with its locks and kept with its commit.
        """
        return Transaction(self._native.transaction(listed(tables), lock, partitions, timeout, label), self)

    def read(
        self, tables: Iterable[str] | None = None, *, as_of: AsOf | None = None, tag: str | None = None
    ) -> Snapshot:
        """A snapshot of these tables or of all. It takes no lock and waits for no transaction.

        Args:
            as_of: A commit number or an aware datetime, in place of the present. Names, schemas and
                statistics are those of that moment.
            tag: In place of ``as_of``.

        Raises:
            NotFoundError: ``as_of`` is past the retention.
        """
        return Snapshot(self._native.read(listed(tables), as_of, tag), self)

    def tag(
        self,
        name: str,
        as_of: AsOf | None = None,
        tables: Iterable[str] | None = None,
        hold_history: bool = False,
        replace: bool = False,
    ) -> int:
        """Keeps a commit under a name, whatever the retention, and gives its number.

        Args:
            as_of: A commit number or an aware datetime; by default the latest commit.
            tables: By default all.
            hold_history: Also keeps all that comes after it, as a consumer of the change feed needs.
            replace: Moves a tag that has this name already.
        """
        what = {"as_of": as_of, "tables": listed(tables), "hold_history": hold_history, "replace": replace}
        commit: int = self.call("create_tag", {"name": name, **what})
        return commit

    def tags(self) -> dict[str, int]:
        """The commit number of each tag, by its name."""
        return {tag.name: tag.commit_number for tag in self.ops.list_tags()}

    def drop_tag(self, name: str) -> None:
        """Removes a tag. :meth:`maintain` then deletes what only it needed."""
        self.ops.drop_tag(name)

    def wait_for_commit(
        self, after: int, tables: Iterable[str] | None = None, timeout: float | None = None
    ) -> int | None:
        """Waits for a commit later than ``after``, and gives the latest. Compactions do not count.

        Args:
            tables: Counts only the commits that change one of these.
            timeout: Seconds after which it gives ``None``; by default it waits for ever.
        """
        return self._native.wait_for_commit(after, listed(tables), timeout)

    def sql(self, query: str, *, params: Mapping[str, Any] | None = None) -> duckdb.DuckDBPyRelation:
        """As :meth:`Snapshot.sql`, with a snapshot that lasts as long as the relation."""
        return self.read().sql(query, params=params)

    def locked(
        self,
        table: str,
        type: LockType = "exclusive",
        *,
        partition: Partition | None = None,
        timeout: float | None = None,
        label: str | None = None,
    ) -> Lock:
        """A lock on a table or one partition, for a ``with`` block. The table need not exist."""
        return Lock(self, f"{type} on {table}", lambda: self._native.locked(table, type, partition, timeout, label))

    def mutex(self, key: str, *, timeout: float | None = None, label: str | None = None) -> Lock:
        """A mutex that all the store's processes share, for a ``with`` block. ``label`` is shown to its waiters."""
        return Lock(self, f"mutex {key!r}", lambda: self._native.mutex(key, timeout, label))

    def acting_as(self, user: str) -> Store:
        """The same store, with only this user's rights. Closing it leaves this one open."""
        origin = dataclasses.replace(self._origin, acting_as=(*self._origin.acting_as, user))
        return Store(self._native.acting_as(user), origin)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """An operation by name, in plain dicts and lists."""
        return self._native.call(operation, arguments)

    def close(self) -> None:
        """Aborts its open transactions, releases its locks, and lets go of the store."""
        self._native.close()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shareable_origin(self) -> Origin:
        if self._origin.target == _MEMORY or self._origin.exclusive:
            raise TypeError("a store that is in memory or exclusive belongs to one process, and cannot be pickled")
        return self._origin

    def __reduce__(self) -> Any:
        return Origin.open, (self._shareable_origin(),)

    def __repr__(self) -> str:
        facts = [repr(self._origin.target), *(f"as {user!r}" for user in self._origin.acting_as[-1:])]
        facts += (
            ["exclusive"] * self._origin.exclusive
            + ["read_only"] * self._origin.read_only
            + ["closed"] * self._native.is_closed()
        )
        return f"<txnstore.Store {', '.join(facts)}>"


class Lock:
    """A lock or a mutex that is held, and kept alive, for a ``with`` block.

    It is not re-entrant: a thread that would wait for itself gets :class:`DeadlockError` at once.
    If it was lost meanwhile, the block's end raises :class:`NoSuchLockError`, unless the block has raised.

    Attributes:
        lock_id: Its id while it is held.
    """

    def __init__(self, store: Store, description: str, acquire: Callable[[], _native.Held]) -> None:
        self._store = store
        self._description = description
        self._acquire = acquire
        self._held: list[_native.Held] = []

    @property
    def lock_id(self) -> int | None:
        return self._held[-1].lock_id if self._held else None

    def check(self) -> None:
        """Raises :class:`NoSuchLockError` unless it is held, as after a time-out or another's ``unlock``."""
        if (lock_id := self.lock_id) is None:
            raise NoSuchLockError(f"{self._description} is not held; take it with a with block")
        self._store._native.require_held(lock_id)

    def __enter__(self) -> Lock:
        self._held.append(self._acquire())
        return self

    def __exit__(self, raised: object = None, *_: object) -> None:
        try:
            self._held.pop().release()
        except Error:
            # The block's own exception is the one to report. What cannot be released now is, in the background.
            if raised is None:
                raise

    def __repr__(self) -> str:
        return f"<txnstore.Lock {self._description}, {f'held as lockid:{self.lock_id}' if self._held else 'not held'}>"
