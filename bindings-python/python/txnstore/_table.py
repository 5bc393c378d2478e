from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _data_calls, _native
from ._arrow import to_schema
from ._dataset import to_dataset
from ._file_reader import Listing
from ._preview import Preview
from ._results import Statistic, to_statistics
from ._types import Partitions, Where, listed
from ._writer import Writer
from .operations import HistoryEntry

if TYPE_CHECKING:
    import duckdb
    import pandas
    import polars
    import pyarrow
    import pyarrow.dataset

    from ._snapshot import Snapshot
    from ._store import Store


class Table(_data_calls.Table):
    """Whichever table has a name. Each call is a transaction or a snapshot of its own."""

    def __init__(self, store: Store, native: _native.Table) -> None:
        self._store = store
        self._native = native

    @property
    def name(self) -> str:
        """``[catalog.]database.table``."""
        return self._native.name()

    @property
    def location(self) -> str:
        """The absolute path of its directory."""
        return self._native.location()

    @property
    def partition_keys(self) -> list[str]:
        """The columns that it is partitioned by."""
        return self._store.ops.table(self.name).partition_keys

    @property
    def primary_key(self) -> list[str]:
        """The columns whose values no two rows may share."""
        return self._store.ops.table(self.name).primary_key

    @property
    def not_null(self) -> list[str]:
        """The columns that may hold no NULL, with those of the primary key."""
        return self._store.ops.table(self.name).not_null

    @property
    def sort_by(self) -> list[str]:
        """The columns that the rows of each file are sorted by."""
        return self._store.ops.table(self.name).sort_by

    @property
    def merge_on_read(self) -> bool:
        """Whether an edit marks rows as deleted, and rewrites no file."""
        return self._store.ops.table(self.name).merge_on_read

    @property
    def schema(self) -> pyarrow.Schema:
        """Its columns, partition keys included; none before its first write, unless it was given some."""
        return to_schema(self._native.schema())

    @property
    def properties(self) -> dict[str, str]:
        """Its properties."""
        return self._store.ops.table(self.name).properties

    def writer(self, *, max_rows: int | None = None, max_delay: float | None = None) -> Writer:
        """A way to gather many callers' small writes into shared appends.

        Args:
            max_rows: It commits once so many rows wait, and further writes wait for room; by default 10,000.
            max_delay: It commits once a write has waited for so many seconds; by default 0.01.
        """
        return Writer(self.name, self._native.writer(max_rows, max_delay))

    def history(self, limit: int | None = None) -> list[HistoryEntry]:
        """Its commits within the retention, newest first."""
        return self._store.ops.history(self.name, limit=limit)

    def scan_duckdb(
        self,
        connection: duckdb.DuckDBPyConnection | None = None,
        *,
        columns: Iterable[str] | None = None,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> duckdb.DuckDBPyRelation:
        """As :meth:`Snapshot.scan_duckdb`, with a snapshot that lasts as long as the relation."""
        return self._snapshot().scan_duckdb(
            self.name, connection, columns=columns, partitions=partitions, where=where, params=params
        )

    def scan_polars(
        self,
        *,
        columns: Iterable[str] | None = None,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> polars.LazyFrame:
        """As :meth:`Snapshot.scan_polars`, with a snapshot that lasts as long as the frame."""
        return self._snapshot().scan_polars(
            self.name, columns=columns, partitions=partitions, where=where, params=params
        )

    def to_arrow(self) -> pyarrow.Table:
        """All its rows, as a PyArrow table."""
        return self.scan().to_arrow()

    def to_pandas(self) -> pandas.DataFrame:
        """All its rows, as :meth:`Scan.to_pandas` gives them."""
        return self.scan().to_pandas()

    def to_polars(self) -> polars.DataFrame:
        """All its rows, as a Polars frame."""
        return self.scan().to_polars()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def dataset(
        self,
        *,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> pyarrow.dataset.FileSystemDataset:
        """As :meth:`Snapshot.dataset`. It stays readable for the retention period."""
        facts = self._native.file_facts(partitions, where, params)
        return to_dataset(Listing.of(facts, where, params), self._store._native)

    def partitions(self) -> list[str]:
        """The names of the partitions that hold files, in order."""
        return self._store.ops.partitions(self.name)

    def list_statistics(self) -> dict[str, Statistic]:
        """The reserved ``row_count``, ``file_count`` and ``total_size``, and the custom statistics."""
        return to_statistics(self._call("list_statistics"))

    def update_statistics(self, values: Mapping[str, Any]) -> None:
        """Sets custom statistics, and leaves the others.

        Args:
            values: By names that begin with ``custom-``: booleans, integers, finite floats, text,
                and lists of one type or dicts of those.
        """
        self._call("update_statistics", values=values)

    def drop_statistics(self, names: Iterable[str]) -> bool:
        """Removes custom statistics, and tells whether any existed."""
        return bool(self._call("drop_statistics", names=listed(names)))

    def list_partition_statistics(
        self,
        start: str | None = None,
        end: str | None = None,
        *,
        start_inclusive: bool = True,
        end_inclusive: bool = False,
        partitions: Partitions | None = None,
    ) -> dict[str, dict[str, Statistic]]:
        """The statistics of the partitions in a range of names, which compare as plain text.

        Args:
            partitions: Only these, chosen by the typed values of their keys.
        """
        bounds = {"start": start, "end": end, "start_inclusive": start_inclusive, "end_inclusive": end_inclusive}
        listing = self._call("list_partition_statistics", **bounds, partitions=partitions)
        return {name: to_statistics(found) for name, found in listing.items()}

    def update_partition_statistics(self, values: Mapping[str, Mapping[str, Any]]) -> None:
        """Sets custom statistics by partition, all or none. The partitions' names are the caller's own."""
        self._call("update_partition_statistics", values=values)

    def drop_partition_statistics(self, names: Mapping[str, Iterable[str]]) -> bool:
        """Removes custom statistics by partition, and tells whether any existed."""
        if isinstance(names, Mapping):
            names = {partition: listed(its) or () for partition, its in names.items()}
        return bool(self._call("drop_partition_statistics", names=names))

    def _snapshot(self) -> Snapshot:
        return self._store.read([self.name])

    def _call(self, operation: str, **arguments: Any) -> Any:
        return self._store.call(operation, {"table": self.name, **arguments})

    def __reduce__(self) -> Any:
        return type(self._store).table, (self._store, self.name)

    def __repr__(self) -> str:
        return Preview.of(self).text()

    def _repr_html_(self) -> str:
        return Preview.of(self).html()

    def _title(self) -> str:
        return f"<txnstore.Table {self.name} in {self._store._origin.target!r}>"
