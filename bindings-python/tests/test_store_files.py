"""The store's own files are deleted or replaced while it is in use."""

import os
import shutil
import threading

import pytest

import txnstore
from support import column, in_thread, python, rows


def delete(path):
    path.unlink(missing_ok=True)


def replace_with_copy(path):
    os.rename(shutil.copy(path, path.with_name("copy")), path)


@pytest.mark.parametrize("disturb", [delete, replace_with_copy])
def test_without_its_lock_file_a_holder_is_alive_and_a_waiter_is_woken(store, lake, disturb):
    with store.mutex("m"):
        disturb(lake / "txnstore.lock")
        other = txnstore.open(lake)
        assert other.maintain().timed_out == 0
        with pytest.raises(txnstore.LockTimeoutError), other.mutex("m", timeout=0.1):
            pass
        waiting = in_thread(lambda: other.mutex("m", timeout=60).__enter__())
    waiting.result()
    other.close()


def test_openers_and_writers_take_turns_while_all_but_the_records_is_deleted(lake):
    lake.mkdir()
    done = threading.Event()

    def keep_deleting():
        while not done.wait(0.001):
            for name in ["txnstore.lock", "txnstore.reserve"]:
                delete(lake / name)

    def write(writer):
        with txnstore.open(lake) as store:
            table = store.create_table("t", exist_ok=True)
            for number in range(50):
                table.update_statistics({f"custom-{writer}-{number}": number})

    deleting = in_thread(keep_deleting)
    try:
        for writing in [in_thread(lambda writer=writer: write(writer)) for writer in range(4)]:
            writing.result()
    finally:
        done.set()
        deleting.result()
    with txnstore.open(lake) as store:
        assert (sum(name.startswith("custom-") for name in store.table("t").list_statistics()), store.check()) == (
            200,
            [],
        )


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("disturb", [delete, replace_with_copy])
def test_nothing_is_acknowledged_once_the_records_have_lost_their_name(lake, disturb, exclusive):
    with txnstore.open(lake, exclusive=exclusive) as store:
        table = store.create_table("t")
        table.append(rows(n=[1]))
        txn = store.transaction()
        txn.append("t", rows(n=[2]))
        disturb(lake / "txnstore.redb")
        with txnstore.open(lake) as newcomer:
            for call in [txn.commit, lambda: table.append(rows(n=[3])), store.tables, store.maintain]:
                with pytest.raises(txnstore.IoError, match="deleted, moved or replaced"):
                    call()
            if disturb is replace_with_copy:
                assert column(newcomer.table("t")) == [1]


def test_nothing_is_acknowledged_once_an_older_state_is_copied_over_the_records(lake):
    with txnstore.open(lake) as store:
        table = store.create_table("t")
        older = (lake / "txnstore.redb").read_bytes()
        table.update_statistics({"custom-n": 1})
        (lake / "txnstore.redb").write_bytes(older)
        with pytest.raises(txnstore.CorruptedError, match="overwritten"):
            table.update_statistics({"custom-n": 2})


def test_a_store_that_is_moved_away_and_back_works_again(store, lake, events):
    away = lake.rename(lake.with_name("away"))
    with pytest.raises(txnstore.IoError, match="deleted, moved or replaced"):
        events.update_statistics({"custom-n": 1})
    away.rename(lake)
    events.append(rows(day=[1], n=[12]))
    assert column(events) == [10, 11, 12, 20]


def test_a_commit_that_is_under_way_is_in_the_file_that_was_moved_or_is_not_acknowledged(lake, tmp_path):
    count = """
        table = store.create_table("t")
        try:
            for number in range(10**6):
                table.update_statistics({"custom-n": number})
                print(number)
        except txnstore.Error:
            pass
    """
    with python(count, lake) as writer:
        for _ in range(20):
            writer.stdout.readline()
        os.rename(lake / "txnstore.redb", tmp_path / "away")
        # Whatever is written after this is lost.
        shutil.copy(tmp_path / "away", lake / "txnstore.redb")
        acknowledged = max(map(int, writer.stdout), default=19)
    with txnstore.open(lake) as store:
        assert store.table("t").list_statistics()["custom-n"].value >= acknowledged
