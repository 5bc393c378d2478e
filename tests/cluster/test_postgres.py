"""Servers that share one PostgreSQL database."""

import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import txnstore
from postgres import PASSWORD, free_port
from serving import Reply, eventually, run
from support import SOAK, column, rows


def refusal(*arguments):
    finished = run(*arguments, "--json", timeout=60)
    assert finished.returncode != 0
    assert PASSWORD not in finished.stderr + finished.stdout
    return finished.stderr


def serving(url):
    return refusal("serve", url, "--http", "127.0.0.1:0")


def test_a_wrong_url_or_password_fails_at_the_start_and_says_which(postgres, database):
    assert "password authentication failed" in serving(database.replace("txnstore:", "txnstore:x"))
    assert 'database \\"absent\\" does not exist' in serving(database.rpartition("/")[0] + "/absent")
    port = free_port()
    assert f"127.0.0.1:{port}" in serving(database.replace(str(postgres.port), str(port)))
    for malformed in [database.replace("@", "@@"), database + "?wrong=1"]:
        assert "URL is malformed" in serving(malformed)
    assert "sslmode is" in serving(database + "?sslmode=always")
    assert "there is no store" in refusal("show", "tables", database)
    with pytest.raises(txnstore.InvalidArgumentError, match="txnstore serve") as failure:
        txnstore.open(database)
    assert PASSWORD not in str(failure.value)


def test_tls_is_used_and_verified_as_sslmode_says(postgres, database, certificate, serve):
    def encrypted():
        sessions = "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid)"
        return postgres.sql(f"{sessions} where datname = current_database() and usename = 'txnstore'", database)

    for query, expected in [
        ("", "t"),
        ("sslmode=disable", "f"),
        (f"sslmode=verify-full&sslrootcert={certificate[0]}", "t"),
    ]:
        server = serve(f"{database}?{query}")
        eventually(lambda: encrypted() == expected)  # noqa: B023
        server.process.kill()
    assert "certificate" in serving(database + "?sslmode=verify-full")


def test_servers_that_start_together_make_one_store(database, serve):
    with ThreadPoolExecutor() as pool:
        servers = list(pool.map(lambda _: serve(database), range(3)))
    assert [server.call("open_txns") for server in servers] == [[1], [2], [3]]
    assert [server.call("count_open_txns") for server in servers] == [3, 3, 3]


def test_a_release_on_one_server_is_announced_to_a_waiter_on_another(postgres, database, serve):
    first, second = serve(database), serve(database)
    held, wanted = first.lock("t"), second.lock("t")
    waiting = second.start_waiting(wanted)
    eventually(lambda: second.metric("waiting_clients") == 1)
    before = postgres.sql("select now()")
    first.call("unlock", lock_id=held)
    assert Reply.read(waiting).json["state"] == "acquired"
    notified = f"select count(*) from pg_stat_activity where query ~ '^select pg_notify' and query_start > '{before}'"
    eventually(lambda: postgres.sql(notified, database) == "1")


def test_times_are_those_of_the_database(postgres, database, serve):
    postgres.sql(
        f"""
        create function public.clock_timestamp() returns timestamptz return timestamptz '2001-09-09 01:46:40Z';
        alter database {database.rpartition("/")[2]} set search_path = public, pg_catalog""",
        database,
    )
    server = serve(database)
    server.call("open_txns")
    assert server.call("get_open_txns_info")[0]["started_ms"] == pytest.approx(10**12, abs=600_000)


def test_a_round_of_maintenance_runs_on_one_server(database, serve, tmp_path):
    with txnstore.open(serve(database, "--no-maintenance", "--directory", tmp_path).url) as store:
        table = store.create_table("t")
        for round_ in [1, 2, 3]:
            for n in range(12):
                table.append(rows(n=[n]))
            server = serve(database, "--maintain-every", "1h")
            if round_ == 1:
                eventually(lambda: len(store.ops.list_files("t").directories) == 1)
                # The later ones would have done theirs as soon.
                eventually(lambda: "maintained" in server.log())  # noqa: B023
        assert len(store.ops.list_files("t").directories) == 25


def test_tables_need_a_place_for_their_files(database, serve, tmp_path):
    with txnstore.open(serve(database).url) as store:
        with pytest.raises(txnstore.InvalidArgumentError, match="set `warehouse`"):
            store.create_table("lost").append(rows(n=[1]))
        store.ops.set_conf(settings={"warehouse": str(tmp_path)})
        store.create_table("kept").append(rows(n=[1]))
        store.drop_table("lost")
        assert store.maintain(retention_ms=0).failures == []
        assert column(store.table("kept")) == [1]
    assert len(list(tmp_path.rglob("*.parquet"))) == 1


def test_the_log_is_folded_and_a_server_that_fell_behind_it_starts_afresh(postgres, database, serve):
    busy, stopped = serve(database), serve(database)
    stopped.process.send_signal(signal.SIGSTOP)
    with txnstore.open(busy.url) as store:
        for _ in range(550):
            store.ops.commit_txn(store.ops.open_txns(count=2)[0])
    folded = eventually(lambda: int(postgres.sql("select folded from txnstore_state", database)))
    last_changes = """
        select distinct on (key) key, value from txnstore_log, unnest(keys, vals) as change (key, value)
        where version <= (select folded from txnstore_state) order by key, version desc"""
    compared = f"""
        select count(*) > 400 and bool_and(kept.value is not distinct from last.value)
        from txnstore_records as kept full join ({last_changes}) as last using (key)"""
    assert postgres.sql(compared, database) == "t"
    # As a later fold would.
    postgres.sql(f"delete from txnstore_log where version < {folded}", database)
    stopped.process.send_signal(signal.SIGCONT)
    for server in [stopped, serve(database)]:
        assert (server.call("count_open_txns"), server.call("check_records")) == (550, [])
    assert "loading the records again" in stopped.log()


def test_a_large_log_is_folded_in_steps(postgres, database, serve):
    serve(database).process.kill()
    # A move leaves such a log. These commits only remove a key that is not there.
    commits = """
        alter table txnstore_log alter keys set storage external;
        insert into txnstore_log (version, keys, vals)
        select (select max(version) from txnstore_log) + n, array[repeat('x', 20000)::bytea], array[null::bytea]
        from generate_series(1, 1200) as n"""
    postgres.sql(commits, database)
    server = serve(database)
    folded = eventually(lambda: int(postgres.sql("select folded from txnstore_state", database)))
    assert (800 < folded < 900, server.call("check_records")) == (True, [])


def test_a_server_follows_a_database_that_was_restored(postgres, database, serve):
    first, second = serve(database), serve(database)
    first.call("open_txns", user="kept")
    first.call("open_txns", user="lost")
    first.process.send_signal(signal.SIGSTOP)
    postgres.sql("delete from txnstore_log where version = (select max(version) from txnstore_log)", database)
    second.call("open_txns", user="new")
    first.process.send_signal(signal.SIGCONT)
    assert [txn["user"] for txn in first.call("get_open_txns_info")] == ["kept", "new"]


def test_records_move_to_the_database_and_back(database, serve, tmp_path):
    lake = tmp_path / "lake"

    def everything(store):
        reads = ["get_open_txns_info", "show_locks", "show_grants", "get_conf"]
        return [column(store.table("t")), store.call("history", {"table": "t"}), *map(store.call, reads), store.check()]

    with txnstore.open(lake) as store:
        store.create_table("t").append(rows(n=[1]))
        store.ops.grant(user="ada", privilege="read")
        store.ops.lock([{"type": "exclusive", "table": "u"}], txn_id=store.ops.open_txns()[0])
        before = everything(store)
        assert run("move", lake, database).returncode == 0
        with pytest.raises(txnstore.NotFoundError, match="moved"):
            store.ops.open_txns()
    assert "moved" in refusal("move", lake, database)

    with txnstore.open(serve(database).url) as store:
        assert everything(store) == before
        store.table("t").append(rows(n=[2]))
        before, highest = everything(store), store.ops.get_open_txns().high_water_mark
        assert f"inside {lake}" in refusal("move", database, tmp_path / "other")
        assert not (tmp_path / "other").exists()
        with txnstore.open(tmp_path / "used") as used:
            used.create_table("u")
        assert "has been used" in refusal("move", tmp_path / "used", database)
        assert run("move", database, lake).returncode == 0
        with pytest.raises(txnstore.NotFoundError, match="moved"):
            store.tables()

    with txnstore.open(lake) as store:
        assert store.ops.get_open_txns().high_water_mark == highest
        assert everything(store) == before


def test_three_servers_lose_nothing_while_they_are_killed_and_the_database_restarts(
    postgres, database, serve, tmp_path
):
    options = ["--directory", tmp_path, "--maintain-every", "1s"]
    servers, chance = [serve(database, *options) for _ in range(3)], random.Random(1)
    urls, is_over, numbers = [server.url for server in servers], threading.Event(), itertools.count()
    ids, appended, holders, held = [], [], [], []
    with txnstore.open(urls[0]) as store:
        store.create_table("t")

    def open_and_commit(store):
        ids.extend(opened := store.ops.open_txns())
        store.ops.commit_txn(opened[0])

    def append(store):
        store.table("t").append(rows(n=[n := next(numbers)]))
        appended.append(n)

    def hold(store):
        with store.locked("guarded") as lock:
            holders.append(lock)
            time.sleep(0.005)
            held.append(len(holders))
            holders.remove(lock)

    def repeat(place, work):
        with txnstore.open(",".join(urls[place:] + urls[:place])) as store:
            while not is_over.is_set():
                work(store)

    with ThreadPoolExecutor(9) as pool:
        clients = [pool.submit(repeat, place, work) for place in range(3) for work in [open_and_commit, append, hold]]

        def await_progress():
            before = [len(done) + 3 for done in (ids, appended, held)]
            eventually(
                lambda: (
                    [client.result() for client in clients if client.done()]
                    or all(len(done) > least for done, least in zip((ids, appended, held), before, strict=True))
                )
            )

        try:
            for fault in range(200 if SOAK else 8):
                await_progress()
                if fault % 4 == 3:
                    postgres.crash()
                    postgres.start()
                else:
                    victim = servers.pop(chance.randrange(3))
                    victim.process.kill()
                    victim.process.wait()
                    await_progress()
                    servers.append(serve(database, *options, port=victim.port))
            await_progress()
        finally:
            is_over.set()
    assert [client.result() for client in clients] == [None] * 9
    assert len(set(ids)) == len(ids)
    assert set(held) == {1}
    for server in servers:
        with txnstore.open(server.url) as store:
            assert column(store.table("t")) == sorted(appended)
            assert store.check() == []
        assert PASSWORD not in server.log()
    print(f"{len(ids)} ids, {len(appended)} appends, {len(held)} locks")
