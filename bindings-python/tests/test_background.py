"""Waiting for commits, and a store that looks after itself."""

import logging
import os
import time
from pathlib import Path

import pytest

import txnstore
from support import column, directories, in_thread, on_disk, output_of, python, rows, until


def fragment(table):
    for n in range(12):
        table.append(rows(n=[n]))


def workers(store):
    return {lock.state: lock.pid for lock in store.ops.show_locks(mutexes=True) if lock.mutex == "txnstore.maintain"}


def distinct(store, name="t"):
    return store.ops.get_table_statistics(name).columns["n"].get("distinct_count")


def test_a_wait_ends_with_another_processs_commit(lake, store):
    table, other = store.create_table("t"), store.create_table("other")
    after = table.append(rows(n=[1])).commit_number
    waiting = in_thread(lambda: store.wait_for_commit(after, ["t"]))
    other.append(rows(n=[1]))
    commit = output_of("print(store.table('t').append(pa.table({'n': [2]})).commit_number)", lake)
    assert waiting.result(60) == int(commit)


def test_a_compaction_ends_no_wait(store):
    table = store.create_table("t")
    fragment(table)
    last = table.history()[0].commit_number
    table.compact()
    for tables in (None, ["t"]):
        assert store.wait_for_commit(last, tables, timeout=0.05) is None
        assert store.wait_for_commit(0, tables) == last


def test_a_wait_ends_when_its_table_is_dropped_or_its_store_closed(lake):
    store = txnstore.open(lake)
    store.create_table("t")
    for tables, end, error in [(["t"], lambda: store.drop_table("t"), "no table"), (None, store.close, "closed")]:
        waiting = in_thread(lambda tables=tables: store.wait_for_commit(100, tables))
        time.sleep(0.05)
        end()
        with pytest.raises(txnstore.Error, match=error):
            waiting.result(60)


def test_it_compacts_and_cleans_by_itself(lake):
    with txnstore.open(lake, maintain=True) as store:
        table = store.create_table("t", properties={"retention_ms": "0"})
        fragment(table)
        until(lambda: len(on_disk(table)) < 11)
        assert column(table) == list(range(12))
    with txnstore.open(lake, exclusive=True) as store:
        assert workers(store) == {}


def test_another_takes_over_from_a_worker_that_dies(lake, store):
    with python("own = txnstore.open(sys.argv[1], maintain=True); input()", lake) as first:
        until(lambda: workers(store) == {"acquired": first.pid})
        with txnstore.open(lake, maintain=True):
            until(lambda: workers(store) == {"acquired": first.pid, "waiting": os.getpid()})
            first.kill()
            fragment(store.create_table("t"))
            until(lambda: len(directories(store, "t")) < 11)


def test_a_child_goes_on_after_its_parent_has_left(lake, store):
    code = """
        own = txnstore.open(sys.argv[1], maintain=True)
        if os.fork() == 0:
            own.tables()
            input()
        """
    with python(code, lake) as parent:
        assert parent.wait(60) == 0
        fragment(store.create_table("t"))
        until(lambda: len(directories(store, "t")) < 11)
        parent.stdin.write("\n")


def test_a_store_that_is_collected_stops(lake, store):
    own = txnstore.open(lake, maintain=True)
    until(lambda: workers(store))
    del own
    assert workers(store) == {}


def test_a_failure_is_logged(lake, store, caplog):
    table = store.create_table("t")
    fragment(table)
    damaged = Path(table.location, on_disk(table)[0])
    sound = damaged.read_bytes()
    damaged.write_bytes(b"")
    with caplog.at_level(logging.WARNING, "txnstore"), txnstore.open(lake, maintain=True) as own:
        until(lambda: own.tables() and "maintenance failed" in caplog.text)
    assert damaged.name in caplog.text
    damaged.write_bytes(sound)


def test_distinct_counts_follow_appends_without_a_look_at_the_old_files(store):
    table = store.create_table("t", partition_keys=["day"])
    table.append(rows(day=[1] * 100, n=range(100)))
    table.analyze()
    old = Path(table.location, on_disk(table)[0])
    sound = old.read_bytes()
    old.write_bytes(b"")
    table.append(rows(day=[1] * 50 + [2] * 50, n=range(75, 175)))
    assert distinct(store) is None
    assert store.maintain().failures == []
    assert distinct(store) == 175
    old.write_bytes(sound)
    table.delete("n < 25")
    store.maintain()
    assert distinct(store) == 150


def test_a_table_that_was_never_analyzed_is_not_read(store):
    store.create_table("t").append(rows(n=[1]))
    store.maintain()
    assert distinct(store) is None
