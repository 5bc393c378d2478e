"""A copy of a store that is in use."""

import os
import shutil
import stat
import threading

import pytest
from small_disk import on_a_small_disk

import txnstore
from support import column, create_events, in_thread, on_disk, python, rows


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


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("existing_mode", [None, 0o700, 0o775])
def test_a_backup_is_private_and_leaves_its_directorys_mode(store, events, tmp_path, existing_mode):
    target, seen = tmp_path / "backups" / "copy", set()
    if existing_mode:
        target.mkdir(parents=True)
        target.chmod(existing_mode)
    workplace = target if existing_mode else target.parent
    store.backup(target, progress=lambda _: seen.update(map(mode, workplace.iterdir())))
    assert (seen, mode(target)) == ({0o700}, existing_mode or 0o700)
    assert {(path.is_dir(), mode(path)) for path in target.rglob("*")} == {(True, 0o700), (False, 0o600)}


@on_a_small_disk("8m")
def test_a_backup_to_a_mount_point(disk):
    (disk / "lost+found").mkdir()
    with txnstore.open(disk.parent / "lake") as store:
        events = create_events(store)
        store.create_table("large").append(rows(payload=[os.urandom(8 << 20)]))
        parent_was_written = disk.parent.stat().st_mtime_ns
        with pytest.raises(txnstore.IoError, match="No space left"):
            store.backup(disk)
        assert os.listdir(disk) == ["lost+found"]
        store.drop_table("large")
        store.backup(disk)
        assert disk.parent.stat().st_mtime_ns == parent_was_written
        with txnstore.open(disk, create=False) as copy:
            copy.table("app.events").append(rows(day=[1], n=[12]))
            assert (column(copy.table("app.events")), column(events), copy.check()) == (
                [10, 11, 12, 20],
                [10, 11, 20],
                [],
            )


def test_a_killed_backup_is_no_store_and_the_next_takes_its_place(store, events, lake, tmp_path):
    target = tmp_path / "copy"
    target.mkdir()
    with python("store.backup(sys.argv[2], progress=lambda _: input('copying\\n'))", lake, target) as backing_up:
        backing_up.stdout.readline()
        with pytest.raises(txnstore.AlreadyExistsError):
            store.backup(target)
        backing_up.kill()
    with pytest.raises(txnstore.NotFoundError):
        txnstore.open(target, create=False)
    assert store.backup(target).files == 2
    assert not list(target.glob(".*"))


def test_a_backup_replaces_no_store_that_was_made_meanwhile(store, events, tmp_path):
    target = tmp_path / "copy"
    target.mkdir()
    with pytest.raises(txnstore.IoError, match="exists"):
        store.backup(target, progress=lambda _: txnstore.open(target).create_table("t", exist_ok=True))
    with txnstore.open(target) as other:
        assert (other.tables(), (target / "app.db").exists()) == (["default.t"], False)
