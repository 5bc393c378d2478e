"""Erasing reaches the values that no committed row holds."""

import pyarrow.parquet as pq
import pytest

from support import column, rows
from txnstore._testing import open_with_clock

WHO = "ada-lovelace"

# A key holds each byte of a text plus one.
SPELLINGS = [WHO.encode(), bytes(byte + 1 for byte in WHO.encode())]


def holders(lake):
    def holds(path):
        return WHO in path.name or (path.is_file() and any(text in path.read_bytes() for text in SPELLINGS))

    return [path.name for path in lake.rglob("*") if holds(path)]


def create_visits(store):
    table = store.create_table("visits", partition_keys=["who", "day"])
    table.append(rows(who=[WHO, "bo"], day=[1, 1], n=[1, 2]))
    return table


def erase(store, table):
    table.delete({"who": WHO, "day": [1, 2]})
    assert store.maintain(retention_ms=0).failures == []


def abort_an_append(store):
    with store.transaction() as txn:
        txn.append("visits", rows(who=[WHO], day=[2], n=[3]))
        txn.abort()


def leave_a_directory_empty(store):
    with store.transaction() as txn:
        txn.write_dir("visits", {"who": WHO, "day": 1})


def write_a_file_of_no_rows(store):
    with store.transaction() as txn:
        pq.write_table(rows(n=[3]).slice(0, 0), txn.write_dir("visits", {"who": WHO, "day": 2}) + "/a.parquet")


def erase_it_before(store):
    erase(store, store.table("visits"))


@pytest.mark.parametrize("first", [abort_an_append, leave_a_directory_empty, write_a_file_of_no_rows, erase_it_before])
def test_a_partitions_name_goes(store, lake, first):
    visits = create_visits(store)
    first(store)
    erase(store, visits)
    assert (holders(lake), column(visits)) == ([], [2])


def test_an_aborted_write_that_was_cleaned_long_before_leaves_no_answer(lake):
    store, clock = open_with_clock(lake)
    store.create_table("visits", partition_keys=["who"])
    write = store.call("begin_write", {"table": "visits", "partitions": [f"who={WHO}"], "request_id": "once"})
    store.ops.abort_txn(write["txn_id"])
    for _ in range(2):
        store.maintain()
        clock.advance(600_000)
    store.maintain(retention_ms=0)
    assert holders(lake) == []


@pytest.mark.parametrize("of_a_partition", [False, True])
def test_statistics_that_are_dropped_afterwards_go(store, lake, of_a_partition):
    visits, partition = create_visits(store), f"who={WHO}/day=1"
    if of_a_partition:
        visits.update_partition_statistics({partition: {"custom-seen": 1}})
    else:
        visits.update_statistics({"custom-last": WHO})
    erase(store, visits)
    assert holders(lake)
    assert visits.drop_partition_statistics({partition: ["custom-seen"]}) or visits.drop_statistics(["custom-last"])
    store.maintain(retention_ms=0)
    assert holders(lake) == []
