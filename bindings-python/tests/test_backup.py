"""A copy of a store that is in use."""

import os
import shutil
import threading

import pytest

import txnstore
from support import column, in_thread, on_disk, rows


def test_the_copy_stands_alone(store, events, tmp_path):
    outside = store.create_table("outside", location=tmp_path / "outside")
    outside.append(rows(n=[1]))
    events.overwrite(rows(day=[2], n=[21]), partitions="dynamic")
    events.update_statistics({"custom-a": 1})
    store.create_table("dropped").append(rows(n=[1]))
    store.drop_table("dropped")
    with store.transaction() as txn, store.mutex("m"):
        txn.append("app.events", rows(day=[9], n=[90]))
        report = store.backup(tmp_path / "new/copy")
    assert report.files == 3 == len([path for path in on_disk(tmp_path / "new/copy") if path.endswith(".parquet")])

    with txnstore.open(shutil.move(tmp_path / "new/copy", tmp_path / "moved"), create=False) as copy:
        assert (copy.ops.count_open_txns(), copy.ops.show_locks(), copy.check()) == (0, [], [])
        assert (copy.tables(), column(copy.table("app.events"))) == (["app.events", "default.outside"], [10, 11, 21])
        assert copy.table("app.events").list_statistics()["custom-a"].value == 1
        with copy.mutex("m", timeout=0), pytest.raises(txnstore.NotFoundError, match="retention"):
            copy.read(as_of=events.history()[-1].commit_number)
        copy.table("outside").overwrite(rows(n=[2]))
        assert copy.maintain(retention_ms=0).files_deleted == 1
    assert column(outside) == [1]


def test_each_copy_is_consistent_beside_writers_and_a_cleaner(store, tmp_path):
    tables, stop = [store.create_table(name, schema={"n": "int64"}) for name in "ab"], threading.Event()

    def churn():
        while not stop.is_set():
            with store.transaction() as txn:
                for name in "ab":
                    txn.append(name, rows(n=[1]))
            tables[0].compact()
            store.maintain(retention_ms=0)

    churning = in_thread(churn)
    try:
        for number in range(8):
            store.backup(tmp_path / f"copy-{number}")
            with txnstore.open(tmp_path / f"copy-{number}") as copy:
                assert (column(copy.table("a")), copy.check()) == (column(copy.table("b")), [])
    finally:
        stop.set()
        churning.result()


def test_a_backup_that_fails_leaves_nothing(store, events, lake, tmp_path):
    with pytest.raises(txnstore.AlreadyExistsError, match="new or empty"):
        store.backup(lake)
    path = store.read().files("app.events")[1]
    os.rename(path, path + ".away")
    with pytest.raises(txnstore.CorruptedError, match=path):
        store.backup(tmp_path / "copy")
    os.rename(path + ".away", path)
    assert (os.listdir(tmp_path), store.ops.count_open_txns()) == (["lake"], 0)
