"""`txnstore.open("http://…")`: the same handles through a server, data files included."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from serving import eventually

ODD = "a b/%2F?#é"


def values(source):
    return sorted(source.scan().to_arrow()["n"].to_pylist())


@pytest.fixture
def remote(server, store):
    with txnstore.open(server.url, user="bo") as remote:
        yield remote
        assert remote.check() == store.check() == []


def test_a_relative_location_is_inside_the_servers_store(remote, store, lake):
    remote.create_table("t", location="some/where")
    assert store.table("t").location == str(lake / "some/where")


def test_the_main_job(remote, store, tmp_path):
    table = remote.create_table("app.events", partition_keys=["p"])
    first = table.append(pa.table({"p": [ODD, ODD, None], "n": [1, 2, 3]}))
    with remote.transaction() as txn:
        txn.append("app.events", pa.table({"p": ["b"], "n": [4]}))
        pq.write_table(pa.table({"n": [5]}), os.path.join(txn.write_dir("app.events", {"p": ODD}), "own.parquet"))
    with remote.read() as snapshot:
        rows = snapshot.dataset("app.events")
        assert duckdb.execute("select sum(n) from rows where p = ?", [ODD]).fetchall() == [(8,)]
        assert pl.scan_pyarrow_dataset(rows).filter(pl.col("n") > 3).collect().height == 2
        for url in snapshot.files("app.events"):
            assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read().startswith(b"PAR1")
    assert table.aggregate(["sum(n)"], fallback="scan") == {"sum(n)": 15}

    table.delete({"n": [1, 4]})
    table.upsert(pa.table({"p": ["c"], "n": [3]}), on="n")
    # The server's own worker may be the one to run the job.
    table.compact()
    assert (len(table.dataset().files), table.analyze().rows, values(table)) == (2, 3, [2, 3, 5])
    table.restore(first.commit_number)
    assert remote.maintain(retention_ms=0).files_deleted > 0
    assert values(table) == values(store.table("app.events")) == [1, 2, 3]
    assert table.history()[0].user == "bo"
    remote.backup(tmp_path / "copy")
    assert values(txnstore.open(tmp_path / "copy").table("app.events")) == [1, 2, 3]


def test_a_large_file_goes_both_ways_in_pieces(remote):
    data = pa.table({"n": range(3000), "blob": [os.urandom(4000) for _ in range(3000)]})
    table = remote.create_table("t")
    table.append(data)
    assert table.scan().to_arrow() == table.dataset().to_table() == data


def test_a_location_is_on_the_servers_disk(remote, tmp_path):
    (tmp_path / "old/k=1").mkdir(parents=True)
    pq.write_table(pa.table({"n": [1]}), tmp_path / "old/k=1/f.parquet")
    with pytest.raises(txnstore.InvalidArgumentError, match="not empty"):
        remote.create_table("t", location=tmp_path / "old")
    table = remote.create_table("t", location=tmp_path / "old", adopt=True)
    table.append(pa.table({"k": ["1"], "n": [2]}))
    assert (values(table), table.location.startswith("http://")) == ([1, 2], True)


def test_locks_wait_time_out_and_are_not_re_entrant(remote, server):
    other = txnstore.open(server.url)
    with ThreadPoolExecutor() as pool:
        with remote.locked("t"):
            with pytest.raises(txnstore.DeadlockError), remote.locked("t"):
                pass
            with pytest.raises(txnstore.LockTimeoutError, match='user "bo"'), other.locked("t", timeout=0.3):
                pass
            waiter = pool.submit(lambda: other.locked("t").__enter__().lock_id)
            eventually(lambda: len(remote.ops.show_locks()) == 2)
        assert waiter.result() == 3


def append_one(table):
    return table.append(pa.table({"n": [1]})).rows


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_survives_fork_and_pickling(remote):
    table = remote.create_table("t")
    append_one(table)
    children = [multiprocessing.get_context("fork").Process(target=append_one, args=[table]) for _ in range(4)]
    for child in children:
        child.start()
    append_one(pickle.loads(pickle.dumps(table)))
    for child in children:
        child.join()
    assert values(table) == [1] * 6


def test_clients_carry_on_across_kills_of_the_server_and_add_no_row_twice(serve):
    server, stop = serve(), threading.Event()
    table = txnstore.open(server.url).create_table("t", schema={"n": "int64"})

    def load(first):
        acknowledged = []
        while not stop.is_set():
            table.append(pa.table({"n": [first + len(acknowledged)]}))
            acknowledged.append(first + len(acknowledged))
        return acknowledged

    with ThreadPoolExecutor() as pool:
        loaders = [pool.submit(load, first * 10**6) for first in range(4)]
        try:
            for _ in range(5):
                enough = table.aggregate("count(*)")["count(*)"] + 10
                eventually(lambda enough=enough: table.aggregate("count(*)")["count(*)"] > enough)
                server.process.kill()
                server.process.wait()
                server = serve(port=server.port)
        finally:
            stop.set()
    assert values(table) == [n for loader in loaders for n in loader.result()]


def test_a_transaction_goes_on_at_the_next_server(serve):
    first, second = serve(), serve()
    remote = txnstore.open(f"{first.url},{second.url}")
    table = remote.create_table("t")
    with remote.transaction() as txn:
        txn.append("t", pa.table({"n": [1]}))
        first.process.kill()
        txn.append("t", pa.table({"n": [2]}))
    assert values(table) == [1, 2]


def test_a_wrong_url_or_token_fails_at_once(serve):
    server = serve("--auth")
    for token in [None, "guess", "line\nbreak"]:
        with pytest.raises(txnstore.UnauthenticatedError):
            txnstore.open(server.url, token=token)
    server.process.kill()
    server.process.wait()
    with pytest.raises(txnstore.UnavailableError, match=f"cannot reach {server.url}"):
        txnstore.open(server.url)
    with pytest.raises(txnstore.InvalidArgumentError, match="not a server's URL"):
        txnstore.open(f"{server.url},elsewhere")


def test_rights_hold_for_files_too(serve, store, token_for, lake, tmp_path):
    server = serve("--auth")
    for name in ["db.open", "db.secret"]:
        store.create_table(name).append(pa.table({"n": [1]}))
    reader, writer = token_for("reader", "read", table="db.open"), token_for("writer", "modify", table="db.open")
    admin = token_for("admin", "admin")
    table = txnstore.open(server.url, token=writer).table("db.open")
    table.append(pa.table({"n": [2]}))
    assert (table.delete({"n": 2}).rows, table.compact().failures) == (1, [])
    assert values(txnstore.open(server.url, token=admin).acting_as("reader").table("db.open")) == [1]
    with pytest.raises(txnstore.PermissionDeniedError):
        txnstore.open(server.url, token=writer).acting_as("admin").tables()

    (tmp_path / "private").write_text("private")
    os.symlink(tmp_path, lake / "db.db/open/link")
    committed = "store/db.db/open/delta_0000001_0000001_0000"
    begun = server.call("begin_write", admin, table="db.open")
    for token, method, path, status in [
        (reader, "GET", f"{committed}/part-00000.parquet", 200),
        (None, "GET", f"{committed}/part-00000.parquet", 401),
        (reader, "GET", "store/db.db/secret/delta_0000001_0000001_0000/part-00000.parquet", 403),
        (reader, "GET", "store/db.db/open/../secret/delta_0000001_0000001_0000/part-00000.parquet", 400),
        (reader, "GET", "store/db.db/open/%2e%2e/%2e%2e/txnstore.redb", 400),
        (reader, "GET", "store/db.db/open/link/private", 404),
        (admin, "GET", "store/txnstore.redb", 404),
        (admin, "GET", f"root{tmp_path}/private", 404),
        (admin, "GET", f"store/{tmp_path}/private", 400),
        (admin, "PUT", f"{committed}/part-00000.parquet", 400),
        (writer, "PUT", f"store/db.db/open/{begun['directories'][0]['path']}/f", 403),
        (writer, "DELETE", committed, 403),
    ]:
        headers = {"Authorization": f"Bearer {token}" if token else ""}
        assert server.request(method, f"/v1/files/{path}", b"", headers).status == status, (method, path)
    assert server.request("GET", "/v1/backup/records", b"", {"Authorization": f"Bearer {writer}"}).status == 403


def test_ranges(server, store):
    store.create_table("t").append(pa.table({"n": [1]}))
    [url] = txnstore.open(server.url).read().files("t")
    path = url.removeprefix(server.url)
    whole = server.request("GET", path).body
    for asked, expected in [
        ("0-3", b"PAR1"),
        ("-4", b"PAR1"),
        ("4-", whole[4:]),
        ("-99999", whole),
        ("1-99999", whole[1:]),
    ]:
        reply = server.request("GET", path, headers={"Range": f"bytes={asked}"})
        assert (reply.status, reply.body, reply.headers["Content-Range"].split("/")[1]) == (
            206,
            expected,
            str(len(whole)),
        )
    assert server.request("GET", path, headers={"Range": "bytes=99999-"}).status == 416


def test_a_sum_beyond_64_bits_stays_an_integer(server):
    with txnstore.open(server.url) as store:
        table, rows = store.create_table("wide"), pa.table({"n": [2**63 - 1] * 3})
        table.append(rows)
        assert repr(table.aggregate(["sum(n)"])["sum(n)"]) == repr(3 * (2**63 - 1))
        with store.transaction() as txn:
            pq.write_table(rows, f"{txn.write_dir('wide')}/no-sum.parquet")
        assert repr(table.aggregate(["sum(n)"], fallback="scan")["sum(n)"]) == repr(6 * (2**63 - 1))


def test_background_upkeep_does_not_wait_for_a_server_that_hangs(server):
    store = txnstore.open(server.url, maintain=True)
    eventually(lambda: store.ops.show_locks(mutexes=True))
    server.process.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor() as threads:
            threads.submit(store.close).result(20)
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_read_only_client_ends_only_its_own_snapshots(store, server):
    table = store.create_table("t")
    with txnstore.open(server.url, read_only=True) as reader, store.mutex("m") as held:
        with store.transaction() as txn:
            txn.append("t", [{"n": 1}])
            own = reader.read()
            for operation, arguments in [
                ("abort_txn", {"txn_id": txn.txn_id}),
                ("commit", {"txn_id": txn.txn_id}),
                ("abort_txns", {"txn_ids": [own.txn_id, txn.txn_id]}),
                ("keep_alive", {"txn_ids": [txn.txn_id]}),
                ("keep_alive", {"lock_ids": [held.lock_id]}),
            ]:
                with pytest.raises(txnstore.UnmodifiableError, match="read_only"):
                    reader.call(operation, arguments)
            assert store.ops.count_open_txns() == 2
        own.close()
        assert store.ops.count_open_txns() == 0
        left_open = reader.read()
        assert left_open.to_arrow("t") == table.to_arrow() == pa.table({"n": [1]})
    assert store.ops.count_open_txns() == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_wait_for_a_commit_keeps_to_its_time_with_no_server(server, how):
    with txnstore.open(server.url) as client:
        server.process.send_signal(how)
        started = time.monotonic()
        with pytest.raises(txnstore.UnavailableError):
            client.wait_for_commit(100, timeout=0.5)
        # Any other call goes on for 30 seconds.
        assert 0.5 <= time.monotonic() - started < 25
        server.process.kill()
