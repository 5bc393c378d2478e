from __future__ import annotations

import contextlib
from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _data_calls, _native
from ._errors import Error
from ._results import Commit
from ._snapshot import Snapshot

if TYPE_CHECKING:
    from ._store import Store


class Transaction(Snapshot, _data_calls.Transaction):
    """A snapshot that sees its own writes, from :meth:`Store.transaction`.

    It commits when its ``with`` block ends, and aborts on an exception or when it is collected. A
    write that fails leaves it as it was. Calls that overlap act as if made one after another.
    """

    def __init__(self, native: _native.Transaction, store: Store) -> None:
        super().__init__(native.snapshot(), store)
        self._txn = native

    def update_statistics(
        self, table: str, values: Mapping[str, Any], *, expect: Mapping[str, Any] | None = None
    ) -> None:
        """Sets custom statistics that commit with the data.

        Args:
            expect: Makes the commit a write conflict unless these statistics then have these
                values, or with ``None`` are absent. That makes loading exactly-once.
        """
        self._txn.update_statistics(table, values, expect)

    def update_partition_statistics(
        self,
        table: str,
        values: Mapping[str, Mapping[str, Any]],
        *,
        expect: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """As :meth:`update_statistics`, by partition. The partitions' names are the caller's own."""
        self._txn.update_partition_statistics(table, values, expect)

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
