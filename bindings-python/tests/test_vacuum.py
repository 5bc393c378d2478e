"""Erasing reaches every byte of the records' file."""

import threading

import pytest

import txnstore
from serving import Server
from support import column, in_thread, rows

ERASED = b".erase@"


def create_users(store):
    """The lowest and the highest address are in the records, as the bounds of their files."""
    table = store.create_table("users")
    for number in range(3):
        table.append(rows(n=[0, 1, 0], email=[f"aaa{number}.erase@x.no", "bo@x.no", f"zzz{number}.erase@x.no"]))
    return table


def holders(directory):
    return [path.name for path in directory.rglob("*") if path.is_file() and ERASED in path.read_bytes()]


@pytest.mark.parametrize("exclusive", [False, True])
def test_erased_values_are_in_no_byte(lake, exclusive):
    with txnstore.open(lake, exclusive=exclusive) as store:
        create_users(store)
    (lake / "txnstore.redb").chmod(0o640)
    before = (lake / "txnstore.redb").stat()
    with txnstore.open(lake, exclusive=exclusive) as store:
        users = store.table("users")
        users.append(rows(n=[0], email=["in.the.journal.erase@x.no"]))
        users.delete({"n": 0})
        assert "txnstore.redb" in holders(lake)
        assert (store.maintain(retention_ms=0).failures, holders(lake)) == ([], [])
        users.append(rows(n=[2], email=["cy@x.no"]))
        assert (column(users), store.check()) == ([1, 1, 1, 2], [])
    after = (lake / "txnstore.redb").stat()
    assert (holders(lake), after.st_ino, after.st_mode) == ([], before.st_ino, before.st_mode)


def test_through_a_server_while_others_read_and_write(store, lake):
    users, other, stop = create_users(store), store.create_table("other"), threading.Event()

    def keep_appending():
        count = 0
        while not stop.is_set():
            other.append(rows(n=[count]))
            count += 1
            assert column(other) == list(range(count))

    with Server(lake, "--no-maintenance") as server, txnstore.open(server.url) as client:
        appending = in_thread(keep_appending)
        try:
            for _ in range(3):
                users.append(rows(n=[0], email=["more.erase@x.no"]))
                client.table("users").delete({"n": 0})
                assert client.maintain(retention_ms=0).failures == []
                assert ERASED not in (lake / "txnstore.redb").read_bytes()
        finally:
            stop.set()
            appending.result()


def test_what_an_earlier_cleaning_left_is_vacuumed_and_then_nothing_is(store, lake):
    users = create_users(store)
    users.delete({"n": 0})
    store.ops.set_conf(settings={"retention_ms": 0})
    assert store.maintain().files_deleted == 3
    assert holders(lake) == ["txnstore.redb"]
    store.maintain(retention_ms=0)
    assert holders(lake) == []

    users.update_statistics({"custom-n": 1})
    pages = (lake / "txnstore.redb").read_bytes()[512 << 10 :]
    store.maintain(retention_ms=0)
    assert (lake / "txnstore.redb").read_bytes()[512 << 10 :] == pages


def test_a_dropped_table_and_an_aborted_write_are_vacuumed(store, lake):
    create_users(store)
    store.drop_table("users")
    store.maintain(retention_ms=0)
    assert holders(lake) == []

    store.create_table("t")
    with store.transaction() as txn:
        txn.append("t", rows(email=["aborted.erase@x.no"]))
        assert txn.txn_id and "txnstore.redb" in holders(lake)
        txn.abort()
    store.maintain(retention_ms=0)
    assert holders(lake) == []


def test_a_backup_made_after_the_delete_has_none_of_it(store, tmp_path):
    create_users(store).delete({"n": 0})
    store.backup(tmp_path / "copy")
    assert holders(tmp_path / "copy") == []
