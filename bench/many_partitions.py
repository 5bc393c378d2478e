"""What statistics cost in a table of very many partitions beside one of few, and how near distinct counts come."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa
from pyarrow import compute

import flights
import txnstore
from measure import elapsed_ms, heading, median_ms, ms, require_equal, row, run_in_scratch

MANY = 100_000
BATCH = 10_000


def name(number: int) -> str:
    return f"p={number + MANY}"


def table_of(store: txnstore.Store, count: int) -> txnstore.Table:
    """With files of one byte, since nothing here reads one."""
    table = store.create_table(f"t{count}", schema={"p": "int64", "n": "int64"}, partition_keys=["p"])
    table_id, names = store.ops.table(table.name).id, list(map(name, range(count)))
    for some in (names[start : start + BATCH] for start in range(0, count, BATCH)):
        write = store.ops.begin_write(table.name, partitions=some)
        assert write.write_id
        for directory in write.directories:
            path = Path(table.location, directory.path)
            path.mkdir(parents=True)
            (path / "f").write_bytes(b"0")
        store.ops.add_files(
            write.txn_id, table_id, write.write_id, {p: [{"name": "f", "size": 1, "row_count": 1}] for p in some}
        )
        store.ops.commit_txn(write.txn_id)
    require_equal("count(*)", table.aggregate(["count(*)"]), {"count(*)": count})
    return table


def distinct_error(store: txnstore.Store) -> float:
    rows: pa.Table = flights.load()
    table = store.create_table("flights", partition_keys=["month"])
    table.append(rows)
    table.analyze()
    columns = store.ops.get_table_statistics("flights").columns
    return max(
        abs((columns[name].distinct_count or 0) / compute.count_distinct(rows[name]).as_py() - 1) for name in columns
    )


def main(scratch: Path) -> None:
    store = txnstore.open(scratch)
    ten, hundred, many = (table_of(store, count) for count in (10, 100, MANY))
    heading("Work", "Few partitions", f"{MANY:,} partitions")

    # In turns, since the machine's speed drifts by more than the difference.
    counts = [[elapsed_ms(partial(table.aggregate, ["count(*)"])) for table in (ten, many)] for _ in range(5000)]
    row("`count(*)`; few is 10", *(ms(median(times)) for times in zip(*counts, strict=True)))

    def plan(table: txnstore.Table) -> str:
        return ms(median_ms(lambda: store.ops.list_files(table.name, partitions=[name(5)]), 1000))

    row("List one partition's files; few is 10", plan(ten), plan(many))

    def update(table: txnstore.Table, numbers: range) -> float:
        values = {name(number): {"custom-n": number} for number in numbers}
        return elapsed_ms(lambda: table.update_partition_statistics(values))

    def listing(table: txnstore.Table, start: int) -> str:
        require_equal("the listing", len(table.list_partition_statistics(name(start), name(start + 100))), 100)
        return ms(median_ms(lambda: table.list_partition_statistics(name(start), name(start + 100)), 100))

    update(hundred, range(100))
    batches = sorted(update(many, range(start, start + BATCH)) for start in range(0, MANY, BATCH))
    row(f"Set {BATCH:,} partition statistics, in one commit", "", ms(batches[len(batches) // 2]))
    row("List the statistics of 100; few is 100", listing(hundred, 0), listing(many, MANY // 2))
    print(f"\nThe worst distinct count of the flights' columns is off by {distinct_error(store):.2%} (target 2%).")


if __name__ == "__main__":
    run_in_scratch(main)
