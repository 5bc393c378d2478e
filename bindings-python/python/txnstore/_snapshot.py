from __future__ import annotations

from collections.abc import Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _native
from ._arrow import to_schema
from ._dataset import to_dataset
from ._results import Statistic, to_statistics
from ._scan import Scan
from ._types import Partitions, listed, may_scan

if TYPE_CHECKING:
    import pyarrow
    import pyarrow.dataset

    from ._store import Store

_Self = TypeVar("_Self", bound="Snapshot")


class Snapshot:
    """One consistent view of every table, from :meth:`Store.read`.

    Its files are kept until it is closed, its ``with`` block ends, or it is collected.
    """

    def __init__(self, native: _native.Snapshot, store: Store) -> None:
        self._store = store
        self._native = native

    @property
    def txn_id(self) -> int:
        """The transaction that holds it, which then counts as having read every table."""
        return self._native.txn_id()

    @property
    def commit_number(self) -> int:
        """The last commit that it sees."""
        return self._native.commit_number()

    def dataset(self, table: str, *, partitions: Partitions | None = None) -> pyarrow.dataset.FileSystemDataset:
        """The table as a PyArrow dataset, which DuckDB and Polars prune by partition and by each file's bounds.

        Use it while the snapshot is open: it pins nothing itself.
        """
        return to_dataset(self._native.file_facts(table, partitions), self._store._native)

    def scan(self, table: str, *, columns: Iterable[str] | None = None, partitions: Partitions | None = None) -> Scan:
        """The table's rows as a lazy Arrow stream, which needs no PyArrow."""
        return Scan(self._native.scan(table, listed(columns), partitions))

    def aggregate(
        self,
        table: str,
        expressions: Iterable[str],
        *,
        partitions: Partitions | None = None,
        fallback: Literal["scan"] | None = None,
    ) -> dict[str, Any]:
        """Exact aggregates from statistics, by expression, with ``None`` where SQL gives NULL.

        Args:
            expressions: ``count(*)``, ``count(c)``, ``min(c)``, ``max(c)``, and ``sum(c)`` of
                integers and decimals. ``"`` quotes a name.
            fallback: With ``"scan"``, reads the files and columns whose figures fall short.

        Raises:
            StatsUnavailableError: The statistics cannot answer exactly.
        """
        return self._native.aggregate(table, listed(expressions), partitions, may_scan(fallback))

    def files(self, table: str, *, partitions: Partitions | None = None) -> list[str]:
        """The absolute paths or URLs of the visible data files. Partition columns are in the paths."""
        return self._native.files(table, partitions)

    def partitions(self, table: str) -> list[str]:
        """The names of the partitions that hold files, in order."""
        return self._native.partitions(table)

    def schema(self, table: str) -> pyarrow.Schema:
        """The table's columns, partition keys included."""
        return to_schema(self._native.schema(table))

    def list_statistics(self, table: str) -> dict[str, Statistic]:
        """The table's reserved and custom statistics, as of this snapshot."""
        return to_statistics(self._native.list_statistics(table))

    def valid_write_ids(self, table: str) -> str:
        """The write ids that it sees of the table, in Hive's text form."""
        return self._native.valid_write_ids(table)

    def close(self) -> None:
        """Lets go of it. Its scans fail from now on."""
        self._native.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} belongs to one process; pickle the Store, and open another there")

    def __repr__(self) -> str:
        txn_id, has_ended = self._native.summary()
        state = "ended" if has_ended else "open" if txn_id else "not yet used"
        return f"<txnstore.{type(self).__name__}{f' txnid:{txn_id}' if txn_id else ''}, {state}>"
