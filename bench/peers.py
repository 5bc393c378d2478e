"""txnstore and the table formats that it is measured beside, each at its defaults, behind one interface."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import deltalake
import duckdb
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pyiceberg
from duckdb_extensions import import_extension
from pyiceberg.catalog.sql import SqlCatalog

import txnstore
from measure import against_target, heading, ms, row

# It logs each retry of a commit.
logging.getLogger("pyiceberg").setLevel(logging.ERROR)

Rows = pa.Table | pa.RecordBatchReader


class Peer(Protocol):
    """A table that is kept open, which is each one's fastest use. Its answers are those of the latest commit."""

    name: ClassVar[str]

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = "month") -> None:
        """Makes the table, or with no schema opens it."""

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        """A new table with no partitions and a file for each of these, made the quickest way."""

    def append(self, rows: Rows) -> None: ...
    def count(self) -> int: ...
    def scan(self) -> pa.Table: ...
    def compact(self) -> None: ...


def appended_one_by_one(peer: type[Peer], directory: Path, files: Sequence[pa.Table]) -> Peer:
    table = peer(directory, files[0].schema, None)
    for rows in files:
        table.append(rows)
    return table


def plain_files(directory: Path, files: Sequence[pa.Table]) -> list[str]:
    directory.mkdir(parents=True)
    paths = [str(directory / f"{number:05}.parquet") for number in range(len(files))]
    for rows, path in zip(files, paths, strict=True):
        pq.write_table(rows, path)
    return paths


class Txnstore:
    name: ClassVar = "txnstore"

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = "month") -> None:
        self.store = txnstore.open(directory)
        keys = [key] if key else []
        self.table = (
            self.store.create_table("t", schema=schema, partition_keys=keys) if schema else self.store.table("t")
        )

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        return appended_one_by_one(cls, directory, files)

    def append(self, rows: Rows) -> None:
        self.table.append(rows)

    def count(self) -> int:
        return int(self.table.aggregate(["count(*)"])["count(*)"])

    def scan(self) -> pa.Table:
        return self.table.scan().to_arrow()

    def compact(self) -> None:
        self.table.compact()


class Delta:
    name: ClassVar = f"deltalake {deltalake.__version__}"

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = "month") -> None:
        self.table = (
            deltalake.DeltaTable.create(directory, schema, partition_by=key)
            if schema
            else deltalake.DeltaTable(directory)
        )

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        plain_files(directory, files)
        deltalake.convert_to_deltalake(directory)
        return cls(directory)

    def append(self, rows: Rows) -> None:
        deltalake.write_deltalake(self.table, rows, mode="append")

    def count(self) -> int:
        self.table.update_incremental()
        return self.table.count()

    def scan(self) -> pa.Table:
        return self.table.to_pyarrow_dataset().to_table()

    def compact(self) -> None:
        self.table.optimize.compact()


class Iceberg:
    name: ClassVar = f"PyIceberg {pyiceberg.__version__}"

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = "month") -> None:
        directory.mkdir(parents=True, exist_ok=True)
        catalog = SqlCatalog("bench", uri=f"sqlite:///{directory}/catalog.db", warehouse=f"file://{directory}")
        if schema:
            catalog.create_namespace("db")
            with catalog.create_table_transaction("db.t", schema) as creation, creation.update_spec() as spec:
                if key:
                    spec.add_identity(key)
        self.table = catalog.load_table("db.t")

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        made = cls(directory, files[0].schema, None)
        made.table.add_files(plain_files(directory / "plain", files))
        return made

    def append(self, rows: Rows) -> None:
        self.table.append(rows if isinstance(rows, pa.Table) else rows.read_all())

    def count(self) -> int:
        return int(self.table.refresh().current_snapshot().summary["total-records"])

    def scan(self) -> Any:
        return self.table.scan().to_arrow()

    def compact(self) -> None:
        # It has no compaction of its own.
        self.table.overwrite(self.scan())


class DuckLake:
    """On SQLite, the catalog that lets processes share it without a server."""

    name: ClassVar = f"DuckLake on DuckDB {duckdb.__version__}"

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = "month") -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.duck = duckdb.connect()
        self.duck.sql("set enable_progress_bar = false")
        self.duck.sql(f"attach 'ducklake:sqlite:{directory}/catalog.sqlite' as lake (data_path '{directory}/data')")
        if schema:
            self.duck.register("rows", schema.empty_table())
            self.duck.sql("create table lake.t as from rows")
            if key:
                self.duck.sql(f"alter table lake.t set partitioned by ({key})")

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        return appended_one_by_one(cls, directory, files)

    def append(self, rows: Rows) -> None:
        self.duck.register("rows", rows)
        self.duck.sql("insert into lake.t from rows")

    def count(self) -> int:
        return int(self.duck.sql("select count(*) from lake.t").fetchall()[0][0])

    def scan(self) -> pa.Table:
        rows: pa.Table = self.duck.sql("from lake.t").to_arrow_table()
        return rows

    def compact(self) -> None:
        self.duck.sql("call ducklake_merge_adjacent_files('lake')").fetchall()


class Lance:
    """It has no partitions."""

    name: ClassVar = f"Lance {lance.__version__}"

    def __init__(self, directory: Path, schema: pa.Schema | None = None, key: str | None = None) -> None:
        self.dataset = lance.write_dataset(schema.empty_table(), directory) if schema else lance.dataset(directory)

    @classmethod
    def of_files(cls, directory: Path, files: Sequence[pa.Table]) -> Peer:
        made = cls(directory, files[0].schema)
        rows = pa.concat_tables(files)
        made.dataset = lance.write_dataset(rows, directory, mode="append", max_rows_per_file=len(files[0]))
        return made

    def append(self, rows: Rows) -> None:
        self.dataset.insert(rows)

    def count(self) -> int:
        self.dataset.checkout_latest()
        return int(self.dataset.count_rows())

    def scan(self) -> pa.Table:
        rows: pa.Table = self.dataset.to_table()
        return rows

    def compact(self) -> None:
        self.dataset.optimize.compact_files()


PEERS: list[type[Peer]] = [Txnstore, Delta, Iceberg, DuckLake, Lance]


def begin_comparison(peers: Sequence[type[Peer]] = PEERS) -> None:
    for extension in ["ducklake", "sqlite_scanner"]:
        import_extension(extension)
    heading("Work", *(peer.name for peer in peers), "Beside deltalake", "Beside the best")


def compare(work: str, times: Sequence[float], target: float, notes: Sequence[str] = ()) -> None:
    cells = (ms(time) + note for time, note in zip(times, notes or [""] * len(times), strict=True))
    row(work, *cells, f"{times[1] / times[0]:,.1f}x", against_target(min(times[1:]) / times[0], target))
