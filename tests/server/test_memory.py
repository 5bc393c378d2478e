"""What clients can make a server hold. `bench/server_memory.py` has the same bodies at full size."""

import json
import select
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from hive_clients import Metastore
from large_bodies import SHAPES, TABLE, Clients, peak_mib
from serving import Reply, eventually

MIB = 1 << 20
SMALL_LIMITS = ("--max-body-mib", 2, "--max-call-mib", 16, "--no-maintenance")
PARTITION_STATISTICS = f"/api/metalakes/txnstore/objects/table/hive.{TABLE}/statistics/partitions?from=p"


def padded(size, **arguments):
    return json.dumps(arguments).encode().ljust(size)


def announce(server, size, token=""):
    """A request whose body the server has taken room for, and is waiting for."""
    headers = {"Content-Length": size, "Expect": "100-continue", "Authorization": token and f"Bearer {token}"}
    connection = server.send("POST", "/v1/open_txns", b"", headers)
    assert b" 100 " in connection.recv(100)
    return connection


def test_bodies_of_every_shape_from_eight_clients(store, lake):
    store.create_table(TABLE)
    with Metastore(lake, *Clients.OPTIONS, "--max-body-mib", 1, "--max-call-mib", 16) as server:
        clients = Clients(store, server)
        server.call("tables", clients.tokens[0])
        before = peak_mib(server)
        statuses = dict(zip(SHAPES, clients.send([shape(MIB) for shape in SHAPES.values()]), strict=True))
        assert set(statuses.values()) <= {"200", "400", "404", "422", "reply", "exception"}
        assert statuses["statistics of text, which are stored"] == "200"
        for shape in [
            "statistics of tiny objects",
            "files with one empty figure",
            "statistics of partitions with long names",
        ]:
            assert statuses[shape] == "422"
        # Six calls of medium size and a large one, with as much again for the bodies and the records.
        assert peak_mib(server) - before < 2 * 7 * 16
        assert server.call("tables", clients.tokens[0]) == [TABLE]


def test_a_list_is_refused_where_it_passes_its_limit(server):
    assert server.post("abort_txns", txn_ids=[1] * 100_000).status == 200
    refused = server.post("abort_txns", txn_ids=[1] * 100_001 + ["never read"])
    assert (refused.refusal, refused.json["context"]) == ((422, "limit_exceeded"), {"limit": 100_000})
    assert "txn_ids" in refused.json["message"]


def test_a_statistic_and_a_bound_may_be_longer_than_other_lists_and_texts(server, store):
    table = store.create_table(TABLE, schema={"s": "string"}, managed=False)
    server.call("update_statistics", table=TABLE, values={"custom-n": [7] * 100_001})
    assert table.list_statistics()["custom-n"].value == [7] * 100_001
    long = "x" * (4 * MIB + 1)
    assert "the limit is 4194304" in server.post("hive_partitions", table=TABLE, filter=long).json["message"]
    [txn] = server.call("open_txns")
    server.call("set_table_statistics", txn_id=txn, table=TABLE, mode="merge", columns={"s": {"max": long}})


def test_a_slow_body_holds_up_no_smaller_call_and_no_other_user(serve, token_for):
    slow, other = token_for("slow"), token_for("other")
    server = serve("--auth", *SMALL_LIMITS)
    with announce(server, 2 * MIB, slow) as connection:
        for token, size in [(slow, 2), (slow, MIB), (other, 2 * MIB)]:
            reply = server.request("POST", "/v1/open_txns", padded(size), {"Authorization": f"Bearer {token}"})
            assert reply.status == 200
        connection.sendall(padded(2 * MIB))
        assert Reply.read(connection).json == [4]


def test_a_slow_body_gives_way_to_one_that_waits_for_its_room(serve):
    server = serve("--stall-timeout", "1s", *SMALL_LIMITS)
    with (
        announce(server, 2 * MIB) as slow,
        server.send("POST", "/v1/open_txns", b"", {"Content-Length": 2 * MIB}) as next_one,
    ):
        # Fast enough while nobody waits.
        while not select.select([slow], [], [], 0.05)[0]:
            slow.sendall(b" " * 2048)
        assert Reply.read(slow).refusal == (408, "unavailable")
        next_one.sendall(padded(2 * MIB))
        assert Reply.read(next_one).json == [1]


@pytest.fixture
def long_statistics(store):
    """Twenty partitions with a megabyte each."""
    store.create_table(TABLE)
    values = {f"p{number:02}": {"custom-a": "x" * 10**6} for number in range(20)}
    store.ops.update_partition_statistics(table=TABLE, values=values)


def test_an_answer_past_the_limit_is_refused(serve, long_statistics):
    server = serve("--max-call-mib", 32)
    assert server.post("list_partition_statistics", table=TABLE).refusal == (422, "limit_exceeded")
    assert "--max-call-mib" in server.request("GET", PARTITION_STATISTICS).json["message"]
    assert list(server.call("list_partition_statistics", table=TABLE, limit=2)) == ["p00", "p01"]


def test_an_unread_answer_gives_way_to_one_that_waits_for_its_room(serve, long_statistics):
    server = serve("--stall-timeout", "500ms", "--max-body-mib", 2)
    with server.send("POST", "/v1/list_partition_statistics", {"table": TABLE, "limit": 12}) as unread:
        assert unread.recv(12) == b"HTTP/1.1 200"
        assert len(server.call("list_partition_statistics", table=TABLE, limit=2)) == 2
        assert len(unread.makefile("rb").read()) < 12 * 10**6


def test_downloads_that_are_not_read_take_little_and_stop_no_other(serve, store, lake):
    store.create_table(TABLE)
    content = bytes(range(256)) * (8 * MIB // 256)
    with store.transaction() as txn:
        directory = txn.write_dir(TABLE)
        Path(directory, "f").write_bytes(content)
        txn.add_files(TABLE, [{"name": "f", "size": len(content), "row_count": 1}])
    server = serve("--no-maintenance")
    route = "/v1/files/store/" + str(next(lake.rglob("f")).relative_to(lake))
    before = peak_mib(server)
    with ExitStack() as connections:
        for _ in range(100):
            assert connections.enter_context(server.send("GET", route)).recv(12) == b"HTTP/1.1 200"
        assert server.request("GET", route, b"", {"Range": f"bytes=0-{MIB}"}).body == content[: MIB + 1]
        assert peak_mib(server) - before < 130


def test_one_user_has_at_most_half_of_the_long_polls(serve, token_for):
    tokens = [token_for(user, "modify") for user in ["ada", "bo"]]
    server = serve("--auth", "--max-waiters", 2)
    components = [{"type": "exclusive", "table": TABLE}]
    _, ada, bo = [server.call("lock", token, components=components)["lock_id"] for token in [tokens[0], *tokens]]
    headers = {"Authorization": f"Bearer {tokens[0]}"}
    with server.send("POST", "/v1/check_lock", {"lock_id": ada, "wait_ms": 600_000}, headers):
        eventually(lambda: b"txnstore_waiting_clients 1" in server.request("GET", "/metrics", b"", headers).body)
        assert server.post("check_lock", tokens[0], lock_id=ada, wait_ms=1).refusal == (503, "unavailable")
        assert server.call("check_lock", tokens[1], lock_id=bo, wait_ms=1)["state"] == "waiting"


def test_a_connection_past_the_limit_waits_for_another_to_close(serve):
    server = serve("--max-connections", 1)
    with server.send("GET", "/health") as first, server.send("GET", "/health") as second:
        assert Reply.read(first).status == 200
        assert not select.select([second], [], [], 0.2)[0]
        first.shutdown(socket.SHUT_WR)
        assert Reply.read(second).status == 200
