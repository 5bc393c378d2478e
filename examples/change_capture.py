"""Change data capture: a loader applies a log to a keyed table, and a consumer keeps a summary from that table's feed.

Either can be killed at any moment and started again, and each event still counts once. The log is that of
``order_log.py``, which is derived from TPC-H.

    python change_capture.py                     all of it, in a temporary directory
    python change_capture.py prepare DIRECTORY   the log and the tables
    python change_capture.py load DIRECTORY      the loader
    python change_capture.py follow DIRECTORY    the consumer
"""

from __future__ import annotations

import multiprocessing
import sys
import tempfile
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

import order_log
import txnstore

ORDERS, REVENUE = "shop.orders", "shop.revenue"
LOADED, PLACE, TAG = "custom-batches-loaded", "custom-place", "revenue-consumer"

# An update takes its old row out of one group, and puts its new row into the same or another.
DIFFERENCE = """
    select date_trunc('month', o_orderdate)::date as month, o_orderstatus as status,
        sum(sign)::bigint as orders, sum(sign * o_totalprice) as total
    from (select *, if(_change in ('insert', 'update_after'), 1, -1) as sign from changes)
    group by month, status
    """


def prepare(directory: Path) -> None:
    order_log.write(directory / "log")
    with txnstore.open(directory / "lake") as store:
        orders = store.create_table(
            ORDERS,
            # The log brings the other columns. A merge would not add `lsn`, which its options only read.
            schema={"o_orderkey": "int64", "lsn": "int64"},
            primary_key="o_orderkey",
            sort_by="o_orderkey",
            # With no retention, only the consumer's tag keeps the changes that it has yet to read.
            properties={"retention_ms": "0"},
        )
        orders.update_statistics({LOADED: 0})
        schema = {"month": "date", "status": "string", "orders": "int64", "total": "decimal(24,4)"}
        revenue = store.create_table(REVENUE, schema=schema, primary_key=["month", "status"])
        revenue.update_statistics({PLACE: store.tag(TAG, tables=[ORDERS], hold_history=True)})


def load(directory: Path) -> None:
    with txnstore.open(directory / "lake", maintain=True) as store:
        for batch in range(store.table(ORDERS).list_statistics()[LOADED].value, order_log.BATCHES):
            events = pq.read_table(directory / "log" / f"{batch:03}.parquet")
            with store.transaction(label=f"batch {batch}") as txn:
                txn.merge(ORDERS, events, delete_if="source.op = 'D'", latest_by="lsn", add_columns=True, widen=True)
                txn.update_statistics(ORDERS, {LOADED: batch + 1}, expect={LOADED: batch})
            print(f"loaded batch {batch}", flush=True)


def add_changes(store: txnstore.Store, since: int, until: int) -> None:
    """The rows and the place commit together, or not at all."""
    changes = store.table(ORDERS).changes(since, until, columns=["o_orderdate", "o_orderstatus", "o_totalprice"])
    with duckdb.connect() as duck, store.transaction() as txn:
        duck.register("changes", changes)
        txn.merge(
            REVENUE,
            duck.sql(DIFFERENCE),
            update={"orders": "target.orders + source.orders", "total": "target.total + source.total"},
            delete_if="coalesce(target.orders, 0) + source.orders = 0",
        )
        txn.update_statistics(REVENUE, {PLACE: until}, expect={PLACE: since})


def follow(directory: Path) -> None:
    with txnstore.open(directory / "lake", maintain=True) as store:
        place = store.table(REVENUE).list_statistics()[PLACE].value
        while True:
            # A real log has no end. This one's is looked for first, so that the wait then finds its last commit.
            has_ended = store.table(ORDERS).list_statistics()[LOADED].value == order_log.BATCHES
            latest = store.wait_for_commit(place, [ORDERS], timeout=0 if has_ended else None)
            if latest is not None:
                add_changes(store, place, latest)
                place = latest
                print(f"followed to commit {place}", flush=True)
            # The tag moves second. After a crash in between, it only keeps more than is needed.
            store.tag(TAG, as_of=place, tables=[ORDERS], hold_history=True, replace=True)
            if has_ended:
                return


def main(directory: Path) -> None:
    prepare(directory)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        consumer = pool.apply_async(follow, [directory])
        load(directory)
        consumer.get()
    with txnstore.open(directory / "lake", read_only=True) as store:
        store.sql(f"select status, sum(orders) as orders, sum(total) as total from {REVENUE} group by 1").show()


if __name__ == "__main__":
    if sys.argv[1:]:
        {"prepare": prepare, "load": load, "follow": follow}[sys.argv[1]](Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
