"""Calls on one transaction act as if made one after another."""

import asyncio
import contextlib
import itertools
import random
import threading
from functools import partial

import pyarrow as pa
import pytest

import txnstore
from support import SOAK, column, in_thread, no_commits, rows, until_waiting
from txnstore import aio

IDS = 6
FIRST = {(id, id % 2, 0) for id in range(IDS)}


def frame(some):
    ids, days, marks = ([row[place] for row in some] for place in range(3))
    return pa.table([ids, days, marks], pa.schema([(name, pa.int64()) for name in ("id", "day", "mark")]))


def contents(arrow):
    return {(row["id"], row["day"], row["mark"]) for row in arrow.to_pylist()}


def random_call(chance, mark):
    """A method, its arguments, and what it makes of a set of rows."""
    ids, day = chance.sample(range(IDS), 2), chance.randrange(2)
    new = {(id, day, mark) for id in ids}
    return chance.choice(
        [
            ("append", [frame(new)], {}, lambda old: old | new),
            ("delete", [{"id": ids}], {}, lambda old: {row for row in old if row[0] not in ids}),
            ("upsert", [frame(new)], {"on": ["id"]}, lambda old: {row for row in old if row[0] not in ids} | new),
            (
                "overwrite",
                [frame(new)],
                {"partitions": "dynamic"},
                lambda old: {row for row in old if row[1] != day} | new,
            ),
            ("scan", [], {}, lambda old: old),
        ]
    )


def is_serial(calls, results, final):
    for order in itertools.permutations(range(len(calls))):
        state, agrees = FIRST, True
        for number in order:
            state = calls[number][3](state)
            agrees &= results[number] is None or results[number] == state
        if agrees and state == final:
            return True
    return False


def with_threads(store, calls):
    barrier = threading.Barrier(len(calls))

    def call(method, arguments, options, _):
        barrier.wait()
        result = getattr(txn, method)("t", *arguments, **options)
        return result and contents(result.to_arrow())

    with store.transaction() as txn:
        return [future.result() for future in [in_thread(partial(call, *one)) for one in calls]]


def with_asyncio(store, calls):
    async def call(txn, method, arguments, options, _):
        result = await getattr(txn, method)("t", *arguments, **options)
        return result and contents(await result.to_arrow())

    async def main():
        async with aio.Store(store).transaction() as txn:
            return await asyncio.gather(*(call(txn, *one) for one in calls))

    return asyncio.run(main())


@pytest.mark.parametrize("overlap", [with_threads, with_asyncio])
def test_random_overlapping_calls_equal_some_serial_order(store, overlap):
    table = store.create_table("t", partition_keys=["day"])
    for seed in range(500 if SOAK else 25):
        chance = random.Random(seed)
        table.overwrite(frame(FIRST), partitions="all")
        calls = [random_call(chance, mark) for mark in range(1, 6)]
        results = overlap(store, calls)
        final = table.scan().to_arrow()
        assert is_serial(calls, results, contents(final)) and len(contents(final)) == len(final), f"seed {seed}"


def stream(batch, midway):
    def batches():
        yield from batch.to_batches()
        midway()

    return pa.RecordBatchReader.from_batches(batch.schema, batches())


def test_the_source_of_a_write_can_call_its_transaction_from_another_thread(store, events):
    with store.transaction() as txn:
        delete = partial(txn.delete, "app.events", {"n": 10})
        txn.append("app.events", stream(rows(day=[1], n=[10]), lambda: in_thread(delete).result()))
    assert column(events) == [10, 11, 20]


def test_a_write_fits_the_columns_that_an_overlapping_one_added(store):
    table = store.create_table("t", partition_keys=["day"])
    with store.transaction() as txn:
        first = partial(txn.append, "t", rows(day=[1], n=[0.5]))
        txn.append("t", stream(rows(day=[1, 2], n=[1, 2]), first))
        second = partial(txn.append, "t", rows(day=[1], note=["x"]), add_columns=True)
        with pytest.raises(txnstore.InvalidArgumentError, match="note"):
            txn.append("t", stream(rows(day=[1], note=[7]), second), add_columns=True)
    assert (column(table), column(table, "day")) == ([0.5, 1.0, 2.0, None], [1, 1, 1, 2])


def test_an_abort_ends_a_call_that_waits_for_a_lock_and_those_behind_it(store, events):
    with store.locked("app.events"):
        txn = store.transaction()
        calls = [in_thread(lambda: txn.delete("app.events", {"n": 10})) for _ in range(2)]
        until_waiting(store)
        txn.abort()
        for call in calls:
            with pytest.raises(txnstore.TxnAbortedError):
                call.result(60)
    assert column(events) == [10, 11, 20]


def test_a_call_that_waits_for_its_turn_can_be_cancelled(store, events):
    async def main():
        async with aio.Store(store).transaction() as txn:
            with store.locked("app.events"):
                first = asyncio.ensure_future(txn.delete("app.events", {"n": 10}))
                await asyncio.to_thread(until_waiting, store)
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(txn.delete("app.events", {"n": 11}), 0.1)
            await first

    asyncio.run(main())
    assert column(events) == [11, 20]


def test_a_write_that_is_cancelled_too_late_aborts_its_transaction(store, events):
    async def main():
        blocking = store.transaction()
        txn = aio.Transaction(blocking)
        append = asyncio.ensure_future(txn.append("app.events", rows(day=[3], n=[30])))
        await asyncio.sleep(0)
        # The loop has no turn in which to learn that the write is done.
        while blocking.aggregate("app.events", ["count(*)"]) == {"count(*)": 3}:
            pass
        append.cancel()
        with pytest.raises(asyncio.CancelledError):
            await append
        with pytest.raises(txnstore.TxnAbortedError):
            await txn.commit()

    asyncio.run(main())
    assert column(events) == [10, 11, 20]


def test_a_retry_after_unavailable_does_not_meet_its_own_lock(store, lake, events):
    store.ops.set_conf(settings={"busy_timeout_ms": 100})
    for _ in range(3):
        with contextlib.ExitStack() as gate, pytest.raises(txnstore.UnavailableError), store.transaction() as txn:
            txn.overwrite("app.events", rows(day=[1], n=[1]), partitions="all")
            gate.enter_context(no_commits(lake))
        events.overwrite(rows(day=[1], n=[2]), partitions="all")
    assert column(events) == [2]
