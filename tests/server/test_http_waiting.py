"""Long polls for locks, and the server's two ways to end."""

import http.client
import resource
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest

from serving import Reply, eventually, run


def test_a_wait_ends_with_the_grant_or_its_time(serve, store):
    server = serve("--stall-timeout", "1s")
    held, waiting = server.lock("a.b"), server.lock("a.b")
    assert server.call("check_lock", lock_id=waiting, wait_ms=1500)["state"] == "waiting"
    with server.start_waiting(waiting) as waiter:
        eventually(lambda: server.metric("waiting_clients") == 1)
        store.ops.unlock(lock_id=held)
        assert Reply.read(waiter).json == {"lock_id": waiting, "state": "acquired"}


def test_a_thousand_waiters_keep_nobody_out_and_are_all_woken(server):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    held = server.lock("a.b")
    with ThreadPoolExecutor(16) as pool:
        locks = list(pool.map(lambda _: server.lock("a.b", "shared_read"), range(1000)))
    with ExitStack() as stack:
        waiters = [stack.enter_context(server.start_waiting(lock)) for lock in locks]
        eventually(lambda: server.metric("waiting_clients") == 1000)

        [txn] = server.call("open_txns")
        server.lock("a.other", txn_id=txn)
        server.call("commit_txn", txn_id=txn)
        assert server.metric("waiting_clients") == 1000

        server.call("unlock", lock_id=held)
        assert {Reply.read(waiter).json["state"] for waiter in waiters} == {"acquired"}


def test_a_waiter_that_goes_makes_room_and_keeps_its_place(serve):
    server = serve("--max-waiters", 1)
    _, waiting = server.lock("a.b"), server.lock("a.b")
    with server.start_waiting(waiting):
        eventually(lambda: server.metric("waiting_clients") == 1)
        assert server.post("check_lock", lock_id=waiting, wait_ms=1).refusal == (503, "unavailable")
    eventually(lambda: server.metric("waiting_clients") == 0)
    assert server.call("check_lock", lock_id=waiting, wait_ms=1)["state"] == "waiting"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_clean_stop_answers_everyone_and_ends_nothing_of_theirs(serve, stop):
    server = serve()
    txn = server.call("begin", scope=1)["txn_id"]
    server.lock("a.b", txn_id=txn)
    waiting = server.lock("a.b", scope=2)
    half_sent = server.send("POST", "/v1/open_txns", b"{", {"Content-Length": "2"})
    with half_sent, server.connect(), server.start_waiting(waiting) as waiter:
        eventually(lambda: server.metric("waiting_clients") == 1)
        server.process.send_signal(stop)
        assert Reply.read(waiter).refusal == (503, "unavailable")
        half_sent.sendall(b"}")
        assert Reply.read(half_sent).json == [txn + 1]
        assert server.process.wait() == 0
    assert "cutting off" not in server.log()

    again = serve(port=server.port)
    again.call("perform_time_outs")
    again.call("commit_txn", txn_id=txn)
    assert again.call("check_lock", lock_id=waiting)["state"] == "acquired"


@pytest.mark.parametrize("options", [[], ["--exclusive"]], ids=["shared", "exclusive"])
def test_kill_9_under_load_loses_nothing_and_repeats_nothing(serve, lake, options):
    """Each client adds one to a count of its own, in a transaction that insists on the last value acknowledged."""
    server, enough, counts = serve(*options), Event(), [0] * 8
    server.call("create_table", table="t")

    def call(operation, **arguments):
        request_id = uuid.uuid4().hex

        def attempt():
            try:
                return [server.call(operation, request_id=request_id, **arguments)]
            except (OSError, http.client.HTTPException):
                return None

        return eventually(attempt)[0]

    def count(client):
        name = f"custom-{client}"
        while not enough.is_set():
            txn, last = call("begin", scope=client)["txn_id"], counts[client]
            call("lock", txn_id=txn, components=[{"type": "shared_write", "table": "t"}])
            call("update_statistics", txn_id=txn, table="t", values={name: last + 1}, expect={name: last or None})
            call("commit_txn", txn_id=txn)
            counts[client] += 1

    def await_progress():
        before = list(counts)
        eventually(lambda: all(map(int.__gt__, counts, before)) or any(client.done() for client in clients))

    with ThreadPoolExecutor(len(counts)) as pool:
        clients = [pool.submit(count, client) for client in range(len(counts))]
        try:
            for round in range(5):
                await_progress()
                time.sleep(0.013 * round)
                server.process.kill()
                server.process.wait()
                server = serve(*options, port=server.port)
            await_progress()
        finally:
            enough.set()
        for client in clients:
            client.result()

    stored = server.call("list_statistics", table="t")
    assert [stored[f"custom-{client}"]["value"] for client in range(len(counts))] == counts
    txns = server.call("get_open_txns")
    assert (txns["high_water_mark"], txns["open"], txns["aborted"]) == (sum(counts), [], [])
    server.process.terminate()
    assert (server.process.wait(), run("check", lake).returncode) == (0, 0)
