"""``move`` in batches, and with a failure at each of its commits."""

import contextlib
import itertools
import subprocess
from contextlib import contextmanager

import pytest

import txnstore
from postgres import Postgres
from serving import COMMAND, eventually, run
from support import column, in_thread, no_commits, rows

# The commit with this number, counted from now on, first runs the statement.
AT_COMMIT = """
    drop sequence if exists commits;
    create sequence commits;
    grant all on commits to public;
    create or replace function fault() returns trigger language plpgsql as $$
        begin if nextval('commits') = {} then {}; end if; return new; end $$;
    create or replace trigger fault before insert on txnstore_log for each row execute function fault()"""
REFUSE = "raise 'the disk is full'"
# A small store's commits close the target, empty it, fill it, give it the identity and open it.
OPENING = 5


@pytest.fixture
def lake(tmp_path):
    with txnstore.open(tmp_path / "lake") as store:
        store.create_table("t").append(rows(n=[1]))
    return tmp_path / "lake"


def move(source, target):
    return run("move", source, target, timeout=120)


@contextmanager
def moving(source, target):
    with subprocess.Popen([COMMAND, "move", source, target], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def live(*stores):
    def is_live(store):
        shown = run("stats", store, "t", "count(*)", timeout=60)
        assert shown.returncode == 0 or "were moved" in shown.stderr or "no table" in shown.stderr, shown.stderr
        return shown.returncode == 0

    return [store for store in stores if is_live(store)]


def empty_store(postgres, serve):
    serve(database := postgres.new_database(), "--no-maintenance").process.kill()
    return database


def test_a_store_moves_in_batches_and_replaces_what_was_moved_away(postgres, database, lake):
    custom = {f"custom-{n}": str(n) * 1_000_000 for n in range(10)}
    with txnstore.open(lake) as store:
        store.table("t").update_statistics(custom)
        store.ops.grant(user="ada", privilege="read")
        before = store.table("t").list_statistics()
    assert move(lake, database).returncode == 0
    sizes = "select sum(length(value)) from txnstore_log, unnest(vals) as value group by version"
    sizes = [int(size) for size in postgres.sql(sizes, database).split()]
    assert (sum(sizes) > 10_000_000, max(sizes) < 5_300_000) == (True, True)
    assert move(database, lake).returncode == 0
    with txnstore.open(lake) as store:
        assert store.table("t").list_statistics() == before
        store.ops.revoke(user="ada", privilege="read")
    assert [move(lake, database).returncode, move(database, lake).returncode] == [0, 0]
    with txnstore.open(lake) as store:
        assert (store.ops.show_grants(), column(store.table("t")), store.check()) == ([], [1], [])


def test_a_tag_and_the_feed_survive_a_move_and_a_wait_crosses_servers(serve, database, lake):
    with txnstore.open(lake) as store:
        tagged = store.tag("v1", hold_history=True)
        last = store.table("t").overwrite(rows(n=[2])).commit_number
    assert move(lake, database).returncode == 0
    one, other = (serve(database, "--no-maintenance", "--directory", lake) for _ in range(2))
    with txnstore.open(one.url) as reader, txnstore.open(other.url) as writer:
        assert [held.tag for held in writer.maintain(retention_ms=0).held_back] == ["v1"]
        with reader.read(tag="v1") as then:
            assert (column(then.scan("t")), column(reader.table("t").changes(tagged))) == ([1], [1, 2])
        waiting = in_thread(lambda: reader.wait_for_commit(last, ["t"]))
        assert reader.wait_for_commit(last, timeout=0.2) is None
        assert writer.table("t").append(rows(n=[3])).commit_number == waiting.result(60)


def test_the_commands_that_only_look_read_postgres_and_end_their_snapshots(postgres, serve, lake):
    database = empty_store(postgres, serve)
    assert move(lake, database).returncode == 0
    assert run("scan", database, "t", "--format", "csv").stdout.split() == ["n", "1"]
    assert run("check", database).stdout == "The store is sound.\n"
    assert run("call", database, "count_open_txns").stdout.strip() == "0"


def test_a_refused_commit_leaves_the_source_live(postgres, serve, lake):
    database = empty_store(postgres, serve)
    for commit in itertools.count(1):
        postgres.sql(AT_COMMIT.format(commit, REFUSE), database)
        if (moved := move(lake, database)).returncode == 0:
            break
        assert "the source is still in use" in moved.stderr
        assert live(lake, database) == [lake]
    assert commit > OPENING
    postgres.sql(AT_COMMIT.format(1, REFUSE), database)
    assert "the source is still in use" in move(database, lake).stderr
    assert live(lake, database) == [database]


def test_a_commit_that_lands_unanswered_is_found(serve, lake):
    with Postgres(durable=False) as postgres:
        # A commit that waits for this standby has landed.
        postgres.configure(synchronous_standby_names="absent", synchronous_commit="local")
        postgres.restart()
        database = empty_store(postgres, serve)
        for source, target, commit in [(lake, database, OPENING), (database, lake, 1)]:
            postgres.sql(AT_COMMIT.format(commit, "set local synchronous_commit = on"), database)
            with moving(source, target) as process:
                drop = "select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'"
                eventually(lambda: postgres.sql(drop))  # noqa: B023
                assert process.wait(60) == 0
            assert live(lake, database) == [target]


def test_a_move_that_is_killed_is_finished_only_at_its_own_destination(postgres, serve, lake):
    abandoned, database = empty_store(postgres, serve), empty_store(postgres, serve)
    postgres.sql(AT_COMMIT.format(OPENING, REFUSE), abandoned)
    assert move(lake, abandoned).returncode != 0
    postgres.sql(AT_COMMIT.format(OPENING, "perform pg_sleep(60)"), database)
    sleeper = "from pg_stat_activity where wait_event = 'PgSleep'"
    with moving(lake, database):
        eventually(lambda: postgres.sql(f"select pid {sleeper}"))
    postgres.sql(f"select pg_terminate_backend(pid) {sleeper}")
    assert "run the move again" in move(lake, abandoned).stderr
    assert live(lake, abandoned, database) == []
    assert move(lake, database).returncode == 0
    assert live(lake, abandoned, database) == [database]
    with txnstore.open(serve(database).url) as store:
        store.table("t").append(rows(n=[2]))
        assert (column(store.table("t")), store.check()) == ([1, 2], [])


def test_a_move_outlasts_the_limit_on_idle_transactions(postgres, database, lake):
    assert move(lake, database).returncode == 0
    with contextlib.ExitStack() as gate:
        gate.enter_context(no_commits(lake))
        with moving(database + "?options=-cidle_in_transaction_session_timeout%3D2s", lake) as process:
            eventually(lambda: postgres.sql("select 1 from pg_stat_activity where xact_start < now() - interval '3s'"))
            gate.close()
            assert process.wait(60) == 0
    assert live(lake, database) == [lake]
