"""Erasing reaches the values that no committed row holds, and says when it is not complete."""

import concurrent.futures
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, in_thread, rows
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


@pytest.fixture
def people(store):
    """One of its rows is marked as deleted, in a base."""
    table = store.create_table("people", primary_key=["n"])
    table.overwrite(rows(n=[1, 2], who=[WHO, "bo"]))
    for n in (3, 4):
        table.append(rows(n=[n], who=["cy"]))
    table.delete("n = 1")
    return table


def erase_wholly(lake, store):
    done = store.maintain(retention_ms=0)
    assert (done.failures, done.held_back, holders(lake)) == ([], [], [])


def test_a_queued_minor_compaction_does_not_take_the_purges_place(lake, store, people):
    store.ops.compact("people", type="minor")
    erase_wholly(lake, store)


def test_a_purge_that_has_failed_is_tried_again(lake, store, people):
    [base] = Path(people.location).glob("base_*/*.parquet")
    base.rename(away := lake.parent / "away")
    for _ in range(3):
        assert store.maintain(retention_ms=0).failures
    away.rename(base)
    erase_wholly(lake, store)


def test_it_waits_for_another_worker(lake, store, people):
    erasures = []

    def meanwhile(_):
        if not erasures:
            erasures.append(in_thread(lambda: other.maintain(retention_ms=0)))
            assert not concurrent.futures.wait(erasures, 0.5).done

    with txnstore.open(lake) as other:
        people.compact(progress=meanwhile)
        done = erasures[0].result(60)
    assert done.failures or done.held_back or holders(lake) == []


def test_a_write_that_keeps_a_purge_back_is_named(lake, store):
    table = store.create_table("t", schema={"n": "int64", "who": "string"}, merge_on_read=True)
    [txn] = store.ops.open_txns()
    store.ops.allocate_write_id(txn, "t")
    table.append(rows(n=[1, 2], who=[WHO, "bo"]))
    table.delete("n = 1")
    assert [held.txn_id for held in store.maintain(retention_ms=0).held_back] == [txn]
    store.ops.abort_txn(txn)
    erase_wholly(lake, store)


def test_a_table_that_is_never_cleaned_is_named(store, people):
    people.alter(properties={"no_cleanup": "true"})
    for tables in (None, ["people"]):
        [held] = store.maintain(retention_ms=0, tables=tables).held_back
        assert (held.table, held.label) == ("default.people", "no_cleanup")


@pytest.mark.parametrize("tables", [None, ["own"]])
def test_the_location_of_a_dropped_table_is_named_where_its_files_stay(store, tmp_path, tables):
    store.create_table("own", location=tmp_path / "own").append(rows(who=[WHO]))
    store.create_table("empty", location=tmp_path / "empty")
    store.create_table("usual").append(rows(who=[WHO]))
    for name in store.tables():
        store.drop_table(name)
    assert store.maintain().held_back == []
    [held] = store.maintain(retention_ms=0, tables=tables).held_back
    assert (held.table, held.location, held.tag, held.txn_id) == ("default.own", str(tmp_path / "own"), None, None)
    assert [pq.read_table(file)["who"].to_pylist() for file in Path(held.location).rglob("*.parquet")] == [[WHO]]
