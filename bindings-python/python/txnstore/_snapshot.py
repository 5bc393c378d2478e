from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar

from . import _data_calls, _native
from ._arrow import to_schema
from ._dataset import to_dataset
from ._engine_files import EngineFiles
from ._file_reader import Listing
from ._results import Statistic, to_statistics
from ._types import Partitions, Where

if TYPE_CHECKING:
    import duckdb
    import pandas
    import polars
    import pyarrow
    import pyarrow.dataset

    from ._store import Store

_Self = TypeVar("_Self", bound="Snapshot")


class Snapshot(_data_calls.Snapshot):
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

    def scan_duckdb(
        self,
        table: str,
        connection: duckdb.DuckDBPyConnection | None = None,
        *,
        columns: Iterable[str] | None = None,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> duckdb.DuckDBPyRelation:
        """The table as a relation of this connection, or of DuckDB's default one.

        DuckDB reads the files itself where it can. The relation, and any made from it, keep the snapshot from
        being collected; an Arrow stream from it does not. ``where`` also skips the files that DuckDB would have to
        open. The rows come in no particular order.
        """
        from . import _duckdb

        return _duckdb.to_relation(EngineFiles.choose(self, table, columns, partitions, where, params), connection)

    def scan_polars(
        self,
        table: str,
        *,
        columns: Iterable[str] | None = None,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> polars.LazyFrame:
        """The table as a Polars ``LazyFrame``, which is to Polars as :meth:`scan_duckdb` is to DuckDB."""
        from . import _polars_scan

        return _polars_scan.to_lazy_frame(EngineFiles.choose(self, table, columns, partitions, where, params))

    def sql(self, query: str, *, params: Mapping[str, Any] | None = None) -> duckdb.DuckDBPyRelation:
        """A DuckDB relation for one ``SELECT``, in which this snapshot's tables go by their names."""
        from . import _duckdb_queries

        return _duckdb_queries.run(self, query, params)

    def to_arrow(self, table: str) -> pyarrow.Table:
        """All the table's rows, as a PyArrow table."""
        return self.scan(table).to_arrow()

    def to_pandas(self, table: str) -> pandas.DataFrame:
        """All the table's rows, as :meth:`Scan.to_pandas` gives them."""
        return self.scan(table).to_pandas()

    def to_polars(self, table: str) -> polars.DataFrame:
        """All the table's rows, as a Polars frame."""
        return self.scan(table).to_polars()

    def dataset(
        self,
        table: str,
        *,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> pyarrow.dataset.FileSystemDataset:
        """The table as a PyArrow dataset, which PyArrow prunes by partition and by each file's bounds.

        Use it while the snapshot is open: it pins nothing itself.
        """
        facts = self._native.file_facts(table, partitions, where, params)
        return to_dataset(Listing.of(facts, where, params), self._store._native, snapshot=self._native)

    def schema(self, table: str) -> pyarrow.Schema:
        """The table's columns, partition keys included."""
        return to_schema(self._native.schema(table))

    def list_statistics(self, table: str) -> dict[str, Statistic]:
        """The table's reserved and custom statistics, as of this snapshot."""
        return to_statistics(self._native.list_statistics(table))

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
