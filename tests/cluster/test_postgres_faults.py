"""Standbys, hosts that are silent, and servers that freeze."""

import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import txnstore
from postgres import Postgres
from serving import Reply, eventually, run
from support import SOAK

SOON_STALLED = "?options=-cidle_in_transaction_session_timeout%3D2s"
TURN = "'txnstore_log'::regclass::oid::int, 0"
WAITERS = "select count(*) from pg_locks where not granted"


def test_a_standby_is_never_used(serve):
    with Postgres(durable=False) as primary:
        database = primary.new_database()
        serve(database).process.kill()
        with Postgres(durable=False, standby_of=primary) as standby:
            standby.sql("select pg_wal_replay_pause()")
            server = serve(database.replace("@", f"@127.0.0.1:{standby.port},"))
            assert server.call("open_txns") == [1]
            primary.restart()
            assert (server.call("count_open_txns"), server.call("open_txns")) == (1, [2])
            primary.crash()
            refused = server.post("count_open_txns")
            primary.start()
            assert refused.refusal == (503, "unavailable")
            assert "it is a standby" in refused.json["message"]
            # It connects for a moment each time that it asks what the host is.
            sessions = "select count(*) from pg_stat_activity where application_name = 'txnstore'"
            eventually(lambda: standby.sql(sessions) == "0")

            primary.crash()
            standby.sql("select pg_wal_replay_resume(); select pg_promote()")
            promoted = server.post("open_txns")
            primary.start()
            assert promoted.status == 200


def test_a_host_that_accepts_and_says_nothing_is_passed_over(database):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = database.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},") + "?connect_timeout=2"
        assert "there is no store" in run("show", "tables", url, timeout=60).stderr


def test_loading_the_records_may_take_any_time(postgres, database, serve):
    """In the soak it takes longer than any one statement may."""
    server = serve(database)
    server.call("create_table", table="t", managed=False, location="/elsewhere")
    server.process.kill()
    slow = f"""
        alter table txnstore_records rename to stored;
        create view txnstore_records as
            select '\\xfe'::bytea || int4send(n) as key, ''::bytea as value from generate_series(1, 3100) as n
            where pg_sleep({0.2 if SOAK else 0}) is not null
            union all table stored;
        grant select on txnstore_records to txnstore"""
    postgres.sql(slow, database)
    shown = run("call", database, "tables")
    assert "default.t" in shown.stdout, shown.stderr


def test_a_server_that_freezes_before_it_reads_the_news_loses_its_turn(postgres, database, serve, tmp_path):
    frozen, busy = (serve(database, "--directory", tmp_path, "--no-maintenance") for _ in range(2))
    with txnstore.open(busy.url) as store, ThreadPoolExecutor() as pool:
        table = store.create_table("t")
        frozen.call("open_txns")
        with postgres.holding(TURN, database):
            # More than the sockets' buffers hold.
            large = pool.submit(table.update_statistics, {f"custom-{n}": "x" * 1_000_000 for n in range(12)})
            eventually(lambda: postgres.sql(WAITERS) == "1")
            waiting = frozen.send("POST", "/v1/open_txns", {})
            eventually(lambda: postgres.sql(WAITERS) == "2")
            frozen.process.send_signal(signal.SIGSTOP)
        large.result()
    other = serve(database + SOON_STALLED, "--no-maintenance")
    opened = other.call("open_txns")
    assert "whose server has stalled" in other.log()
    frozen.process.send_signal(signal.SIGCONT)
    Reply.read(waiting)
    assert frozen.call("open_txns") > opened
    assert frozen.call("check_records") == []


def test_a_server_that_freezes_in_the_middle_of_a_statement_loses_its_turn(postgres, database, serve):
    def message(kind, body):
        return kind + struct.pack("!i", len(body) + 4) + body

    name = database.rpartition("/")[2]
    server = serve(database.replace("txnstore:", "hive:") + SOON_STALLED, "--no-maintenance")
    locks = f"select pg_advisory_lock_shared(hashtext('txnstore'), 2); begin; select pg_advisory_xact_lock({TURN})"
    with socket.create_connection(("127.0.0.1", postgres.port)) as frozen:
        frozen.sendall(message(b"", f"\0\3\0\0user\0hive\0database\0{name}\0\0".encode()))
        frozen.sendall(message(b"Q", f"{locks}\0".encode()) + message(b"P", b"\0select 'half'\0\0\0"))
        eventually(lambda: postgres.sql("select 1 from pg_stat_activity where query = 'select ''half'''"))
        assert server.call("open_txns") == [1]
    assert "whose server has stalled" in server.log()


def test_the_session_of_another_program_is_never_ended(postgres, database, serve):
    server = serve(database.replace("txnstore:", "hive:") + SOON_STALLED, "--no-maintenance")
    with postgres.holding(TURN, database):
        waiting = server.send("POST", "/v1/open_txns", {})
        eventually(lambda: postgres.sql("select 1 from pg_locks where waitstart < now() - interval '3.5 seconds'"))
    assert Reply.read(waiting).json == [1]
