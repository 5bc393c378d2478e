"""Writes the change log of an orders database, as a change-data-capture tool would: a Parquet file for each batch.

The first batch has every order of TPC-H at scale factor 0.01, from ``tpchgen-cli``. The later ones are made up here.
This workload is derived from the TPC-H Benchmark and is not comparable to published TPC-H Benchmark results, as it does
not comply with the TPC-H Specification. TPC-H is a trademark of the Transaction Processing Performance Council.
"""

from __future__ import annotations

import itertools
import random
import subprocess
import sys
import sysconfig
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

BATCHES = 24
EVENTS_PER_BATCH = 200
# The batches in which the source's schema drifts.
GAINS_CHANNEL = 8
GAINS_DIGITS = 16

Order = dict[str, Any]


def tpch_orders(scale: float = 0.01) -> pa.Table:
    generator = Path(sysconfig.get_path("scripts"), "tpchgen-cli")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [generator, "parquet", "-s", str(scale), "--tables", "orders", "--output-dir", scratch], check=True
        )
        return pq.read_table(Path(scratch, "orders.parquet"))


def schema_of(batch: int, orders: pa.Schema) -> pa.Schema:
    types: dict[str, pa.DataType] = {field.name: field.type for field in orders}
    types.update(lsn=pa.int64(), op=pa.string())
    if batch >= GAINS_CHANNEL:
        types["o_channel"] = pa.string()
    if batch >= GAINS_DIGITS:
        types["o_totalprice"] = pa.decimal128(18, 4)
    return pa.schema(types)


def change_one(orders: list[Order], batch: int, new_key: int, dice: random.Random) -> Order:
    """Changes the source, and gives the event. Half of the events are of recent orders, so keys repeat in a batch."""
    place = -dice.randint(1, dice.choice([50, len(orders)]))
    op = dice.choice("IIUUUD")
    if op == "D":
        return orders.pop(place) | {"op": op}
    order: Order = orders[place] | {"o_orderstatus": dice.choice("OPF")}
    order["o_totalprice"] += Decimal(dice.randrange(10_000)).scaleb(-4 if batch >= GAINS_DIGITS else -2)
    if batch >= GAINS_CHANNEL:
        order["o_channel"] = dice.choice(["web", "phone", "shop"])
    if op == "U":
        orders[place] = order
    else:
        order["o_orderkey"] = new_key
        orders.append(order)
    return order | {"op": op}


def write(directory: Path) -> None:
    directory.mkdir()
    first, dice, lsns = tpch_orders(), random.Random(0), itertools.count(1)
    orders = first.to_pylist()
    new_keys = itertools.count(orders[-1]["o_orderkey"] + 1)
    for batch in range(BATCHES):
        if batch == 0:
            events = [order | {"op": "I"} for order in orders]
        else:
            events = [change_one(orders, batch, next(new_keys), dice) for _ in range(EVENTS_PER_BATCH)]
        events = [event | {"lsn": next(lsns)} for event in events]
        dice.shuffle(events)
        pq.write_table(pa.Table.from_pylist(events, schema_of(batch, first.schema)), directory / f"{batch:03}.parquet")


if __name__ == "__main__":
    write(Path(sys.argv[1] if sys.argv[1:] else "order-log"))
