"""Changes and questions in SQL on a million flights, beside deltalake and DuckLake; and a large merge's memory."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import pyarrow as pa
from duckdb_extensions import import_extension

import flights
import txnstore
from measure import (
    against_target,
    elapsed_ms,
    elapsed_ms_and_growth_mib,
    heading,
    in_fresh_process,
    ms,
    require_equal,
    row,
    run_in_scratch,
)
from peers import Delta, DuckLake, Txnstore

COPIES = 3
ROUNDS = 15
APART = 60_000
MERGED = 1000
BATCH = 100_000

Work = Callable[[int], object]


def medians_ms(works: Sequence[Work]) -> list[float]:
    """They take turns, and each is told the number of the round."""
    times = [[elapsed_ms(partial(work, number)) for work in works] for number in range(ROUNDS)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def ask(sql: Callable[[str], Any], query: str, table: str, number: int) -> object:
    return sql(query.format(table, number * APART)).to_arrow_table()


def questions(ours: Txnstore, lake: DuckLake) -> None:
    heading("Through DuckDB", "store.sql", DuckLake.name, "Ratio")
    for work, query in [
        ("Look up one id", "select * from {} where id = {}"),
        ("`GROUP BY`", "select carrier, count(*), sum(distance) from {} group by carrier order by carrier"),
    ]:
        asks = [partial(ask, ours.store.sql, query, "t"), partial(ask, lake.duck.sql, query, "lake.t")]
        require_equal(work, asks[0](1), asks[1](1))
        our_ms, their_ms = medians_ms(asks)
        row(work, ms(our_ms), ms(their_ms), against_target(their_ms / our_ms, 1))


def changes(rows: pa.Table, ours: Txnstore, delta: Delta, lake: DuckLake) -> None:
    def compare(work: str, works: Sequence[Work], target: float | None) -> None:
        times = medians_ms(works)
        row(work, *map(ms, times), against_target(times[1] / times[0], target))

    def one_row(number: int, offset: int) -> str:
        return f"id = {number * APART + offset}"

    def changed(number: int) -> pa.Table:
        some = rows.slice(number * APART, MERGED)
        return some.set_column(some.schema.get_field_index("distance"), "distance", pa.array([-1] * MERGED))

    def merge_into_delta(number: int) -> None:
        merger = delta.table.merge(changed(number), "t.id = s.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def merge_into_lake(number: int) -> None:
        lake.duck.register("rows", changed(number))
        lake.duck.sql("merge into lake.t using rows using (id) when matched then update when not matched then insert")

    heading("Work", ours.name, delta.name, lake.name, "Beside deltalake")
    deletes: list[Work] = [
        lambda n: ours.table.delete(one_row(n, 5000)),
        lambda n: delta.table.delete(one_row(n, 5000)),
        lambda n: lake.duck.sql(f"delete from lake.t where {one_row(n, 5000)}"),
    ]
    updates: list[Work] = [
        lambda n: ours.table.update(expressions={"distance": "distance + 1"}, where=one_row(n, 6000)),
        lambda n: delta.table.update({"distance": "distance + 1"}, predicate=one_row(n, 6000)),
        lambda n: lake.duck.sql(f"update lake.t set distance = distance + 1 where {one_row(n, 6000)}"),
    ]
    merges: list[Work] = [lambda n: ours.table.merge(changed(n), on="id"), merge_into_delta, merge_into_lake]
    compare("Delete one row", deletes, 4)
    compare("Update one row", updates, None)
    compare(f"Merge {MERGED:,} rows", merges, 1.5)
    left = [peer.scan().select(["id", "distance"]).sort_by("id") for peer in (ours, delta, lake)]
    require_equal("the rows", [found.equals(left[0]) for found in left], [True] * 3)


def numbered(count: int, step: int) -> pa.RecordBatchReader:
    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, count, BATCH):
            ids = pa.array(numpy.arange(start, start + BATCH) * step)
            yield pa.record_batch([ids, ids.cast(pa.string()), pa.repeat(step, BATCH)], names=["id", "note", "step"])

    return pa.RecordBatchReader.from_batches(next(batches()).schema, batches())


def large_merge(directory: Path, count: int) -> tuple[float, float]:
    """Half of the source's rows have a match."""
    table = txnstore.open(directory).table("t")
    cost = elapsed_ms_and_growth_mib(lambda: table.merge(numbered(count, 2), on="id"))
    require_equal("the rows", table.aggregate(["count(*)"]), {"count(*)": count * 3 // 2})
    return cost


def main(scratch: Path) -> None:
    for extension in ["ducklake", "sqlite_scanner"]:
        import_extension(extension)
    rows = pa.concat_tables([flights.load()] * COPIES)
    rows = rows.append_column("id", pa.array(range(len(rows))))
    ours, delta, lake = (
        Txnstore(scratch / "ours", rows.schema, None),
        Delta(scratch / "delta", rows.schema, None),
        DuckLake(scratch / "lake", rows.schema, None),
    )
    for peer in (ours, delta, lake):
        peer.append(rows)
    questions(ours, lake)
    changes(rows, ours, delta, lake)

    heading("Rows in a merge's source, and in its table", "Time", "Memory")
    for count in (3_000_000, 30_000_000):
        with txnstore.open(scratch / str(count)) as store:
            store.create_table("t").append(numbered(count, 1))
        time, growth = in_fresh_process(large_merge, scratch / str(count), count)
        row(f"{count:,}", ms(time), f"{growth:,.0f} MiB")


if __name__ == "__main__":
    run_in_scratch(main)
