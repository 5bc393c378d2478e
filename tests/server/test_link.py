"""A client whose link to the server goes through a proxy that fails, stalls, or answers by itself."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from faulty_proxy import Answer, faulty_proxy

import txnstore
from serving import PATIENCE_SECONDS, Reply, eventually
from support import column

ROW = pa.table({"n": [1]})
LOST = Answer(502, is_sent_on=True)
FOREIGN = [
    Answer(429),
    Answer(403, b'{"message": "Forbidden"}'),
    Answer(502),
    Answer(302, headers=(("Location", "/sign-in"),)),
    Answer(200),
    Answer(200, b'{"status": "ok"}'),
    Answer(200, b""),
    Answer(200, b"{}"),
    Answer(206, b"PAR1", (("Content-Range", "bytes 1-4/99"),)),
    "cut",
]


def refusal(kind, message="refused"):
    """As a server words it."""
    body = json.dumps({"kind": kind, "message": message, "retryable": False, "context": {}})
    return Answer(400, body.encode(), is_disguised=True)


class Link:
    """Gives each request the next of the faults that are planned for it. A function is called, and gives the fault."""

    def __init__(self):
        self.planned = {}

    def fault_for(self, method, path):
        faults = self.planned.get(method if path.startswith("/v1/files/") else path.removeprefix("/v1/"))
        fault = faults.pop(0) if faults else None
        return fault() if callable(fault) else fault

    @property
    def is_spent(self):
        return not any(self.planned.values())


@pytest.fixture
def server(serve):
    return serve("--no-maintenance")


@pytest.fixture
def link(server):
    link = Link()
    with faulty_proxy(server.port, link.fault_for) as link.url:
        yield link


@pytest.fixture
def remote(link):
    with txnstore.open(link.url) as remote:
        yield remote


@pytest.fixture
def table(store):
    return store.create_table("t", schema={"n": "int64"})


@pytest.fixture
def stall():
    """Holds a request up until the test is over."""
    is_over = threading.Event()

    def stall():
        is_over.wait(2 * PATIENCE_SECONDS)
        return "dropped"

    yield stall
    is_over.set()


@pytest.mark.parametrize("fault", FOREIGN, ids=str)
def test_an_answer_that_is_not_ours_is_no_answer(remote, link, store, table, tmp_path, fault):
    link.planned = {name: [fault] for name in ["table", "begin_write", "PUT", "GET", "DELETE", "backup/records"]}
    link.planned["commit"] = [LOST, fault]
    remote.table("t").append(ROW)
    remote.table("t").append(ROW)
    assert column(remote.table("t")) == [1, 1]

    table.overwrite(ROW)
    # The repeat of a deletion that got through finds nothing to count.
    assert remote.maintain(retention_ms=0).files_deleted == (1 if fault == "cut" else 2)
    if fault == "cut":
        with pytest.raises(txnstore.UnavailableError, match="cut short"):
            remote.backup(tmp_path / "cut")
    remote.backup(tmp_path / "copy")
    with txnstore.open(tmp_path / "copy") as copy:
        assert column(copy.table("t")) == [1]
    assert (link.is_spent, store.check()) == (True, [])


@pytest.mark.parametrize("headers", [(), (("Txnstore-Echoed", "another request's"),)], ids=["made up", "cached"])
def test_an_answer_that_fits_the_call_is_still_no_answer(remote, link, store, table, headers):
    def fitting(value):
        return Answer(200, json.dumps(value).encode(), headers)

    aborted = refusal("txn_aborted")._replace(headers=headers, is_disguised=False)
    link.planned = {"commit": [fitting({"txn_id": 1, "commit_number": 9, "rows": 1}), LOST, aborted]}
    remote.table("t").append(ROW)
    assert column(table) == [1]

    # An abort that seemed to work would have the committed files deleted.
    link.planned = {"commit": [LOST, refusal("io"), refusal("io")], "abort_txn": [fitting(None)]}
    with pytest.raises(txnstore.OutcomeUnknownError):
        remote.table("t").append(ROW)
    assert column(table) == [1, 1]

    with store.mutex("m") as held:
        link.planned = {"acquire_mutex": [fitting({"lock_id": held.lock_id, "state": "acquired", "blocked_by": []})]}
        assert remote.ops.acquire_mutex("m").state == "waiting"


def test_a_server_that_echoes_nothing_is_understood(server, table):
    """As one of 0.1.0, or one behind a proxy that passes on only the headers that it knows."""
    with faulty_proxy(server.port, Link().fault_for, ["txnstore-echoed"]) as url, txnstore.open(url) as remote:
        remote.table("t").append(ROW)
        assert column(remote.table("t")) == [1]
        with pytest.raises(txnstore.NotFoundError):
            remote.table("absent")


def test_opening_names_an_answer_that_is_not_ours(link):
    link.planned = {"get_timeouts": [Answer(403)]}
    with pytest.raises(txnstore.UnavailableError, match="403 Forbidden, and not from a txnstore server"):
        txnstore.open(link.url)


@pytest.mark.parametrize("has_write_dir", [False, True])
def test_a_commit_stays_unknown_while_its_repeats_are_refused(serve, store, table, token_for, has_write_dir):
    link, token = Link(), token_for("etl", "modify")

    def revoke():
        store.ops.revoke_token(token=token)

    link.planned = {"commit": [LOST, revoke]}
    with faulty_proxy(serve("--auth").port, link.fault_for) as url, txnstore.open(url, token=token) as remote:
        txn = remote.transaction()
        txn.append("t", ROW)
        if has_write_dir:
            txn.write_dir("t")
        for _ in range(2):
            with pytest.raises(txnstore.OutcomeUnknownError, match="token"):
                txn.commit()
    assert column(table) == [1]


def test_only_the_outcome_ends_the_doubt(remote, link, store, table):
    link.planned = {"commit": [LOST, refusal("io"), refusal("io")]}
    txn = remote.transaction()
    txn.append("t", ROW)
    with pytest.raises(txnstore.OutcomeUnknownError):
        txn.commit()
    assert (txn.commit().rows, column(table)) == (1, [1])

    [txn_id] = store.ops.open_txns()
    link.planned = {"commit_txn": [Answer(502), lambda: store.ops.abort_txn(txn_id)]}
    with pytest.raises(txnstore.TxnAbortedError):
        remote.ops.commit_txn(txn_id)


def test_a_transaction_whose_commit_may_still_arrive_takes_no_more_writes(remote, link, table):
    link.planned = {"commit": [Answer(504), refusal("io"), refusal("io")]}
    txn = remote.transaction()
    txn.append("t", ROW)
    with pytest.raises(txnstore.OutcomeUnknownError):
        txn.commit()
    for write in [txn.append, txn.overwrite]:
        with pytest.raises(txnstore.OutcomeUnknownError, match="takes no more writes"):
            write("t", pa.table({"n": [2]}))
    assert (txn.commit().rows, column(table)) == (1, [1])


@pytest.mark.parametrize("is_cleaned", [False, True])
@pytest.mark.parametrize("way", ["append", "write_dir"])
def test_a_transaction_that_is_aborted_during_an_upload_says_so(remote, link, store, table, is_cleaned, way):
    def abort():
        store.ops.abort_txns(store.ops.get_open_txns().open)
        if is_cleaned:
            store.maintain(retention_ms=0)

    link.planned = {"PUT": [abort]}
    with pytest.raises(txnstore.TxnAbortedError), remote.transaction() as txn:
        if way == "append":
            txn.append("t", ROW)
        else:
            pq.write_table(ROW, Path(txn.write_dir("t"), "own.parquet"))
    assert (link.is_spent, column(table)) == (True, [])


def test_a_slow_upload_hears_that_its_transaction_was_aborted(server, table):
    begun = server.call("begin_write", table="t")
    server.call("abort_txn", txn_id=begun["txn_id"])
    path, piece = f"/v1/files/store/{begun['location']}/{begun['directories'][0]['path']}/f", bytes(100_000)
    with server.send("PUT", path, b"", {"Content-Length": 30 * len(piece)}) as upload:
        # For longer than a server lingers over a connection that it is closing.
        for _ in range(30):
            time.sleep(0.1)
            upload.sendall(piece)
        assert Reply.read(upload).refusal == (409, "txn_aborted")


def outlasts_the_timeout(store, held):
    """Whether it is still there once a younger mutex, which gets no heartbeats, has timed out."""
    store.ops.acquire_mutex("silent")
    waiting = store.ops.acquire_mutex("silent").lock_id
    assert store.ops.check_lock(waiting, wait_ms=1000 * PATIENCE_SECONDS).state == "acquired"
    store.ops.perform_time_outs()
    return store.ops.peek_lock(held.lock_id).state == "acquired"


@pytest.mark.parametrize("operation", ["keep_alive", "get_timeouts"])
@pytest.mark.parametrize("fault", ["refusal", "stall"])
def test_heartbeats_outlast(remote, link, store, stall, operation, fault):
    store.ops.set_timeout(2000)
    link.planned = {operation: [stall if fault == "stall" else refusal("invalid_argument", "the store is closed")]}
    with remote.mutex("kept") as kept:
        assert outlasts_the_timeout(store, kept)
    assert link.is_spent


def test_heartbeats_do_not_wait_for_the_release_of_another_lock(remote, link, store, stall):
    store.ops.set_timeout(2000)
    with remote.mutex("kept") as kept:
        link.planned = {"unlock": [refusal("io"), stall]}
        with pytest.raises(txnstore.Error, match="refused"), remote.mutex("given up"):
            pass
        assert outlasts_the_timeout(store, kept)
    assert link.is_spent


def test_heartbeats_leave_a_frozen_server_for_the_next(link, server, store, stall):
    store.ops.set_timeout(2000)
    link.planned = {"keep_alive": [stall] * 100}
    with txnstore.open(f"{link.url},{server.url}") as remote, remote.mutex("kept") as kept:
        assert outlasts_the_timeout(store, kept)
    assert len(link.planned["keep_alive"]) < 100


def heartbeat_threads():
    found = set()
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            if name.read_text().startswith("txnstore-heart"):
                found.add(name)
    return found


@pytest.mark.parametrize("is_remote", [False, True])
def test_closing_a_store_ends_the_heartbeats_of_its_limited_views(store, remote, is_remote):
    store.ops.grant(user="bo", privilege="modify")
    opened, before = remote if is_remote else store, heartbeat_threads()
    snapshot = opened.acting_as("bo").read()
    started = eventually(lambda: heartbeat_threads() - before)
    opened.close()
    eventually(lambda: not started & heartbeat_threads())
    del snapshot


def test_a_release_whose_answer_was_lost_is_no_lost_lock(remote, link, store):
    link.planned = {"unlock": [LOST], "peek_lock": [LOST]}
    with remote.locked("t"):
        pass
    assert (link.is_spent, store.ops.show_locks()) == (True, [])
