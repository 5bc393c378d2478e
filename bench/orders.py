"""TPC-H's orders with a primary key: batches of changes beside DuckLake, and a look-up beside that and Lance.

The rows are from ``tpchgen-cli``. As `examples/order_log.py` says, these are no results of the TPC-H Benchmark.
"""

from __future__ import annotations

import random
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
from duckdb_extensions import import_extension

import txnstore
from keyed import bytes_in
from measure import against_target, elapsed_ms, heading, ms, require_equal, row, run_in_scratch
from order_log import tpch_orders
from peers import DuckLake, Lance

KEY = "o_orderkey"
BATCHES, UPDATES, DELETES, INSERTS = 5, 800, 100, 100
LOOKED_UP_AMONG, LOOK_UPS = 10_000_000, 41

MERGE = f"""merge into lake.t using (select * exclude (op) from changes where op <> 'D') using ({KEY})
    when matched then update when not matched then insert"""


def orders_at(scale: float) -> pa.Table:
    """With plain text for the generator's views, which PyArrow cannot take rows from."""
    orders = tpch_orders(scale)
    return orders.cast(
        pa.schema(
            (field.name, pa.string() if field.type == pa.string_view() else field.type) for field in orders.schema
        )
    )


def loaded(directory: Path, orders: pa.Table) -> tuple[txnstore.Table, DuckLake]:
    ours = txnstore.open(directory / "ours").create_table("t", schema=orders.schema, primary_key=KEY)
    lake = DuckLake(directory / "lake", orders.schema, None)
    ours.append(orders)
    lake.append(orders)
    return ours, lake


def batch_of(orders: pa.Table, number: int) -> pa.Table:
    """Scattered rows, of which some get another status, some go, and some come again under new keys."""
    places = random.Random(number).sample(range(number, len(orders), BATCHES), UPDATES + DELETES + INSERTS)
    rows = orders.take(places).to_pylist()
    for place, order in enumerate(rows):
        op = "U" if place < UPDATES else "D" if place < UPDATES + DELETES else "I"
        order.update(op=op, o_orderstatus="X", o_orderkey=-order[KEY] if op == "I" else order[KEY])
    return pa.Table.from_pylist(rows, orders.schema.append(pa.field("op", pa.string())))


def changes(scratch: Path) -> None:
    orders = orders_at(1)
    ours, lake = loaded(scratch, orders)

    def on_lake(batch: pa.Table) -> None:
        lake.duck.register("changes", batch)
        gone = f"delete from lake.t where {KEY} in (select {KEY} from changes where op = 'D')"
        lake.duck.sql(f"begin; {MERGE}; {gone}; commit")

    batches = [batch_of(orders, number) for number in range(BATCHES)]
    works: list[Callable[[pa.Table], object]] = [partial(ours.merge, delete_if="source.op = 'D'"), on_lake]
    times = [[elapsed_ms(partial(work, batch)) for work in works] for batch in batches]
    (own, theirs), sizes = map(sum, zip(*times, strict=True)), [bytes_in(scratch / name) for name in ["ours", "lake"]]
    left = ours.to_arrow().sort_by(KEY)
    require_equal("the orders", left.equals(lake.scan().cast(left.schema).sort_by(KEY)), True)
    heading(f"{len(orders):,} orders", "txnstore", DuckLake.name, "Ratio")
    row(f"{BATCHES} batches of {len(batches[0]):,} changes", ms(own), ms(theirs), against_target(theirs / own, 3))
    ratio = against_target(sizes[1] / sizes[0], round(1 / 1.2, 2))
    row("On the disk afterwards", *(f"{size / 1e6:.1f} MB" for size in sizes), ratio)


def look_ups(scratch: Path) -> None:
    orders = orders_at(LOOKED_UP_AMONG / 1_500_000)
    (ours, lake), dataset = loaded(scratch, orders), lance.write_dataset(orders, scratch / "lance")
    indexed = lance.write_dataset(orders, scratch / "indexed")
    indexed.create_scalar_index(KEY, "BTREE")
    finders: dict[str, Any] = {
        "txnstore": lambda where: ours.scan(where=where).to_arrow(),
        Lance.name: lambda where: dataset.to_table(filter=where),
        "Lance with an index": lambda where: indexed.to_table(filter=where),
        DuckLake.name: lambda where: lake.duck.sql(f"from lake.t where {where}").to_arrow_table(),
    }
    wanted = orders.take(random.Random(0).sample(range(len(orders)), LOOK_UPS)).to_pylist()
    times = [[elapsed_ms(partial(find, f"{KEY} = {one[KEY]}")) for find in finders.values()] for one in wanted]
    for name, find in finders.items():
        require_equal(name, [find(f"{KEY} = {one[KEY]}").to_pylist() for one in wanted], [[one] for one in wanted])
    own, *others = map(statistics.median, zip(*times, strict=True))
    heading(f"{len(orders):,} orders", *finders, "Beside the best")
    row("Look up one by its key", *map(ms, [own, *others]), against_target(min(others) / own, 2))


def main(scratch: Path) -> None:
    for extension in ["ducklake", "sqlite_scanner"]:
        import_extension(extension)
    changes(scratch / "changes")
    look_ups(scratch / "look-ups")


if __name__ == "__main__":
    run_in_scratch(main)
