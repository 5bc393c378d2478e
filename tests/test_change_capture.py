"""The change-data-capture example, killed at random, ends with what DuckDB makes of the same log."""

import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb

import change_capture
import txnstore
from change_capture import ORDERS, PLACE, REVENUE, TAG

KILLS = 7


def kill_at_work(process, dice):
    """It times one step, so that the kill can fall anywhere in the next, on a machine of any speed."""
    process.stdout.readline()
    started = time.monotonic()
    process.stdout.readline()
    time.sleep(dice.choice([0, dice.random(), dice.random()]) * (time.monotonic() - started))
    process.kill()


def run_with_kills(step, directory, dice):
    command, kills = [sys.executable, change_capture.__file__, step, directory], 0
    while True:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            # The consumer would wait for ever for a loader that has failed.
            watchdog = threading.Timer(120, process.terminate)
            watchdog.start()
            if kills < KILLS:
                kill_at_work(process, dice)
            process.communicate()
            watchdog.cancel()
        if process.returncode == 0:
            return kills
        assert process.returncode == -signal.SIGKILL
        kills += 1


def test_it_ends_equal_to_duckdbs_answer_however_it_is_killed(tmp_path):
    change_capture.prepare(tmp_path)
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(run_with_kills, step, tmp_path, random.Random(step)) for step in ("load", "follow")]
    assert min(run.result() for run in runs) > 0

    duck = duckdb.connect()
    duck.read_parquet(f"{tmp_path}/log/*.parquet", union_by_name=True).create("log")
    duck.sql("""create table orders as select * exclude (op) from log
        qualify row_number() over (partition by o_orderkey order by lsn desc) = 1 and op != 'D'""")
    orders = duck.sql("select o_orderkey, lsn, * exclude (o_orderkey, lsn) from orders order by o_orderkey")
    revenue = duck.sql("""select date_trunc('month', o_orderdate)::date, o_orderstatus, count(*), sum(o_totalprice)
        from orders group by all order by all""")

    with txnstore.open(tmp_path / "lake") as store:
        found = store.sql(f"from {ORDERS} order by o_orderkey")
        assert (found.columns, found.fetchall()) == (orders.columns, orders.fetchall())
        assert store.sql(f"from {REVENUE} order by all").fetchall() == revenue.fetchall()
        table = store.table(ORDERS)
        assert (table.schema.names[-1], table.schema.field("o_totalprice").type.scale) == ("o_channel", 4)
        assert store.tags() == {TAG: store.table(REVENUE).list_statistics()[PLACE].value}
        report = store.maintain()
        assert (report.failures, store.check(deep=True)) == ([], [])
        # The tag keeps what was compacted after it. No snapshot of a killed process keeps anything.
        assert [held for held in report.held_back if held.tag != TAG] == []
