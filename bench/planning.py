"""Finding the files of one partition among 100,000, on an open table, beside the table formats.

Planning reads no data, so the files are only recorded. DuckLake has no call for either, so it writes them, and
its time includes reading one row.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from deltalake.transaction import AddAction
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

import txnstore
from many_partitions import BATCH, MANY, name, table_of
from measure import median_ms, require_equal, run_in_scratch
from peers import Delta, DuckLake, Iceberg, Txnstore, begin_comparison, compare

SCHEMA = pa.schema({"p": pa.int64(), "n": pa.int64()})
COMMITS = [range(start, start + BATCH) for start in range(0, MANY, BATCH)]
WANTED = 54_321

# Gives the number of files found.
Plan = Callable[[], int]


def ours(directory: Path) -> Plan:
    store = txnstore.open(directory)
    table = table_of(store, MANY).name

    def plan() -> int:
        with store.read() as snapshot:
            return len(snapshot.files(table, partitions=[name(WANTED)]))

    return plan


def delta(directory: Path) -> Plan:
    table = Delta(directory, SCHEMA, "p").table
    for values in COMMITS:
        actions = [AddAction(f"p={p}/f.parquet", 1, {"p": str(p)}, 0, True, '{"numRecords": 1}') for p in values]
        table.create_write_transaction([*actions], "append", SCHEMA, ["p"])
        table.update_incremental()
    return lambda: len(table.file_uris(file_pruning_predicate=[("p", "=", str(WANTED))]))


def iceberg(directory: Path) -> Plan:
    table = Iceberg(directory, SCHEMA, "p").table
    alike = {"content": DataFileContent.DATA, "file_format": FileFormat.PARQUET, "record_count": 1}
    for values in COMMITS:
        with table.transaction() as txn, txn.update_snapshot().fast_append() as append:
            for p in values:
                file = DataFile.from_args(file_path=f"{p}.parquet", partition=Record(p), file_size_in_bytes=1, **alike)
                file.spec_id = table.spec().spec_id
                append.append_data_file(file)
    return lambda: len(list(table.scan(f"p = {WANTED}").plan_files()))


def ducklake(directory: Path) -> Plan:
    table = DuckLake(directory, SCHEMA, "p")
    for values in COMMITS:
        table.append(pa.table({"p": values, "n": values}))
    return lambda: len(table.duck.sql(f"select n from lake.t where p = {WANTED}").fetchall())


def main(scratch: Path) -> None:
    begin_comparison([Txnstore, Delta, Iceberg, DuckLake])
    plans = [make(scratch / make.__name__) for make in (ours, delta, iceberg, ducklake)]
    require_equal("the files found", [plan() for plan in plans], [1] * len(plans))
    compare(f"Plan one partition among {MANY:,}", [median_ms(plan, 15) for plan in plans], 10)


if __name__ == "__main__":
    run_in_scratch(main)
