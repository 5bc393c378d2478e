import asyncio
import datetime
import decimal
import functools
import inspect
import math
import pickle
import threading
import time

import duckdb
import pyarrow as pa
import pytest

import txnstore
from support import no_commits, output_of, rows
from txnstore import aio
from txnstore.aio import _threads


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


@pytest.fixture
def awaited(store, lake):
    """The same store as `store`, through another opener."""

    async def open_it():
        return await aio.open(lake)

    opened = asyncio.run(open_it())
    yield opened
    asyncio.run(opened.close())


async def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.002)


def waiting(store):
    return len({lock.lock_id for lock in store.ops.show_locks() if lock.state == "waiting"})


async def enter(scope):
    async with scope:
        pass


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_") or name.startswith("__arrow")}


def parameters(function):
    return [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]


def test_it_has_all_that_the_blocking_handles_have(store, awaited):
    assert parameters(aio.open) == parameters(txnstore.open)
    assert public(awaited) == public(store)
    pairs = [(getattr(txnstore, name), getattr(aio, name)) for name in aio.__all__ if name != "open"]
    for blocking, twin in [*pairs, (type(store.ops), type(awaited.ops))]:
        assert public(twin) - {"ops"} == public(blocking), f"add it to txnstore.aio.{twin.__name__}"
        assert hasattr(twin, "__aenter__") == hasattr(blocking, "__enter__")
        for name in public(blocking):
            ours, theirs = getattr(twin, name), getattr(blocking, name)
            assert (
                isinstance(ours, property) if isinstance(theirs, property) else parameters(ours) == parameters(theirs)
            )


@on_a_loop
async def test_the_main_job(lake):
    async with aio.open(lake) as store:
        events = await store.create_table("app.events", partition_keys=["day"])
        commits = await asyncio.gather(*(events.append(rows(day=[n % 2], n=[n])) for n in range(8)))
        assert len({commit.commit_number for commit in commits}) == 8
        async with store.transaction() as txn:
            await txn.overwrite("app.events", rows(day=[1], n=[100]), partitions={"day": 1})
            assert await txn.aggregate("app.events", ["count(*)"]) == {"count(*)": 5}
            assert await events.aggregate(["count(*)"]) == {"count(*)": 8}
            assert (await store.ops.get_open_txns()).open == [await txn.txn_id]
        async with store.read() as snap:
            scan = await snap.scan("app.events", columns=["n"])
            assert sorted((await scan.to_arrow())["n"].to_pylist()) == [0, 2, 4, 6, 100]
            assert duckdb.sql("select sum(n) from scan").fetchall() == [(112,)]
            assert await snap.commit_number > max(commit.commit_number for commit in commits)
        assert (events.name, await events.partition_keys, await events.properties) == ("app.events", ["day"], {})
        assert set((await events.schema).names) == {"day", "n"}
        assert await events.location == str(lake / "app.db" / "events")
        assert await pickle.loads(pickle.dumps(events)).partitions() == ["day=0", "day=1"]
        assert repr(events).startswith("<txnstore.aio.Table app.events")
    with pytest.raises(txnstore.InvalidArgumentError, match="closed"):
        await store.tables()


@on_a_loop
async def test_values_come_back_exact(awaited):
    moment = datetime.datetime(2013, 1, 1, 5, 0, 0, 1, tzinfo=datetime.timezone.utc)
    values = {"i": -(2**63), "d": decimal.Decimal("12345678901234567890.10"), "t": moment, "f": -math.inf}
    table = await awaited.create_table("app.awkward")
    await table.append(rows(u=pa.array([2**64 - 1], pa.uint64()), **{name: [one] for name, one in values.items()}))
    found = await table.aggregate([f"min({name})" for name in "uidtf"])
    assert list(found.values()) == [2**64 - 1, *values.values()]


@on_a_loop
async def test_errors_are_the_usual_ones(awaited, lake):
    with pytest.raises(txnstore.NoSuchTxnError, match="txnid:7"):
        await awaited.ops.commit_txn(7)
    with pytest.raises(txnstore.InvalidArgumentError, match="timeout"):
        await awaited.transaction(timeout="soon")
    with pytest.raises(txnstore.NotFoundError):
        await enter(aio.open(lake / "missing", create=False))


WAITS = {
    "lock": lambda store: enter(store.locked("app.events")),
    "transaction": lambda store: store.transaction(["app.events"], lock="exclusive"),
    "drop": lambda store: store.drop_table("app.events"),
    "append": lambda store: append(store),
}


async def append(store):
    return await (await store.table("app.events")).append(rows(day=[1], n=[12]))


@pytest.mark.parametrize("wait", WAITS)
@on_a_loop
async def test_cancelling_a_wait_withdraws_its_request(store, events, awaited, wait):
    with store.locked("app.events"):
        held = store.ops.show_locks()
        task = asyncio.create_task(WAITS[wait](awaited))
        await until(lambda: waiting(store))
        await cancel(task)
        assert [lock.lock_id for lock in store.ops.show_locks()] == [lock.lock_id for lock in held]
        assert store.ops.count_open_txns() == 0
    assert events.aggregate(["count(*)"]) == {"count(*)": 3}


@on_a_loop
async def test_a_block_whose_lock_was_lost_raises_unless_it_has_raised(store, awaited):
    with pytest.raises(txnstore.NoSuchLockError, match="was lost"):
        async with awaited.mutex("nightly") as held:
            store.ops.unlock(held.lock_id)
    with pytest.raises(KeyError):
        async with awaited.mutex("nightly") as held:
            store.ops.unlock(held.lock_id)
            raise KeyError


@on_a_loop
async def test_locks_take_labels_and_partition_statistics_commit(store, awaited):
    table = await awaited.create_table("t", schema={"day": "int64", "n": "int64"}, partition_keys=["day"])
    with pytest.raises(txnstore.NoSuchLockError, match="was lost"):
        async with awaited.mutex("m", label="one") as held, awaited.locked("u", label="two"):
            await held.check()
            assert sorted(lock.agent for lock in store.ops.show_locks(mutexes=True)) == ["one", "two"]
            store.ops.unlock(held.lock_id)
            with pytest.raises(txnstore.NoSuchLockError):
                await held.check()
    async with awaited.transaction() as txn:
        await txn.update_partition_statistics("t", {"day=1": {"custom-a": 1}, "day=2": {"custom-a": 2}})
    assert (await table.list_partition_statistics(partitions={"day": 2}))["day=2"]["custom-a"].value == 2


@on_a_loop
async def test_a_timeout_withdraws_a_request_for_a_mutex(store, awaited):
    async with awaited.mutex("nightly"):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.create_task(enter(awaited.mutex("nightly"))), 0.1)
    assert store.ops.acquire_mutex("nightly").state == "acquired"


@on_a_loop
async def test_a_request_is_withdrawn_even_if_the_store_is_slow_and_the_task_is_cancelled_again(store, awaited, lake):
    with store.locked("app.events"):
        task = asyncio.create_task(enter(awaited.locked("app.events")))
        await until(lambda: waiting(store))
        with no_commits(lake):
            for _ in range(6):
                task.cancel()
                await asyncio.sleep(0.05)
        await asyncio.wait([task])
        assert task.cancelled() and waiting(store) == 0


@pytest.mark.parametrize("wait", ["lock", "transaction"])
@on_a_loop
async def test_a_grant_that_the_cancellation_comes_too_late_for_is_given_back(store, events, awaited, wait):
    with store.locked("app.events"):
        task = asyncio.create_task(WAITS[wait](awaited))
        await until(lambda: waiting(store))
    # The grant is made, and the loop has had no turn in which to learn of it.
    assert [lock.state for lock in store.ops.show_locks()] == ["acquired"]
    await cancel(task)
    assert (store.ops.show_locks(), store.ops.count_open_txns()) == ([], 0)


@on_a_loop
async def test_a_commit_that_races_a_cancellation_tells_its_outcome_when_repeated(events, awaited):
    txn = await awaited.transaction()
    await txn.append("app.events", rows(day=[3], n=[30]))
    task = asyncio.create_task(txn.commit())
    await asyncio.sleep(0)
    await cancel(task)
    assert (await txn.commit()).rows == 1
    assert events.aggregate(["count(*)"]) == {"count(*)": 4}


@on_a_loop
async def test_cancelling_a_block_aborts_its_transaction(store, events, awaited):
    written = asyncio.Event()

    async def write():
        async with awaited.transaction() as txn:
            await txn.append("app.events", rows(day=[3], n=[30]))
            written.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(write())
    await written.wait()
    await cancel(task)
    assert (store.ops.show_locks(), store.ops.count_open_txns()) == ([], 0)
    assert events.partitions() == ["day=1", "day=2"]


@on_a_loop
async def test_waiters_starve_nobody_and_their_threads_end(store, awaited, monkeypatch):
    monkeypatch.setattr(_threads, "_IDLE_SECONDS", 0.05)
    inside = []

    async def take_turn():
        async with awaited.locked("app.turn") as lock:
            inside.append(lock.lock_id)
            await asyncio.sleep(0)
            assert inside[-1] == lock.lock_id

    async with awaited.locked("app.turn"):
        tasks = [asyncio.create_task(take_turn()) for _ in range(80)]
        await until(lambda: waiting(store) == 80)
        assert await awaited.tables() == []
    await asyncio.gather(*tasks)
    assert inside == sorted(inside) and len(inside) == 80
    await until(lambda: not any(thread.name == "txnstore-aio" for thread in threading.enumerate()))
    assert await awaited.tables() == []


@on_a_loop
async def test_a_task_cannot_wait_for_itself_but_its_child_can(store, events, awaited):
    async with awaited.locked("app.events"):
        with pytest.raises(txnstore.DeadlockError):
            await append(awaited)
        child = asyncio.create_task(append(awaited))
        await until(lambda: waiting(store))
    assert (await child).rows == 1


@on_a_loop
async def test_progress_is_reported_on_the_loop_and_can_stop_the_work(events, awaited):
    events.append(rows(day=[1], n=[12]))
    table, loops = await awaited.table("app.events"), []
    with pytest.raises(ZeroDivisionError):
        await table.compact(progress=lambda _: 1 / 0)
    await table.compact(progress=lambda _: loops.append(asyncio.get_running_loop()))
    assert set(loops) == {asyncio.get_running_loop()}


@on_a_loop
async def test_a_collected_scan_lets_go_of_its_snapshot_off_the_loop(store, events, awaited, lake):
    scan = await (await awaited.table("app.events")).scan()
    with no_commits(lake):
        del scan
        assert await awaited.ops.count_open_txns() == 1
    await until(lambda: store.ops.count_open_txns() == 0)


def test_it_works_after_a_fork_and_lets_the_process_end(lake):
    code = """
        import asyncio
        from txnstore import aio

        async def open_txn():
            return await (await aio.open(sys.argv[1])).ops.open_txns()

        print(asyncio.run(open_txn()))
        if os.fork() == 0:
            print(asyncio.run(open_txn()))
            os._exit(0)
        os.wait()
    """
    assert output_of(code, lake).split() == ["[1]", "[2]"]
