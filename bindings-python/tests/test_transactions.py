import gc
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import txnstore
from support import column, in_thread, on_disk, rows, until_waiting


def test_several_tables_commit_together_or_not_at_all(store, events):
    totals = store.create_table("app.totals")
    with pytest.raises(RuntimeError), store.transaction() as txn:
        txn.append("app.events", rows(day=[1], n=[0]))
        txn.overwrite("app.totals", rows(n=[0]))
        raise RuntimeError
    assert (column(events), on_disk(totals), len(on_disk(events))) == ([10, 11, 20], [], 2)
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1], n=[12]))
        txn.overwrite("app.totals", rows(n=[53]))
        assert (column(events), len(totals.schema)) == ([10, 11, 20], 0)
    assert (column(events), column(totals)) == ([10, 11, 12, 20], [53])


def test_a_snapshot_does_not_move(store, events):
    with store.read() as snapshot:
        events.append(rows(day=[3], n=[30], note=["x"]), add_columns=True)
        events.overwrite(rows(day=[1], n=[0]), partitions="dynamic")
        assert column(snapshot.scan("app.events")) == [10, 11, 20]
        assert snapshot.aggregate("app.events", ["count(*)", "min(n)"]) == {"count(*)": 3, "min(n)": 10}
        assert (snapshot.partitions("app.events"), snapshot.schema("app.events").names) == (
            ["day=1", "day=2"],
            ["day", "n"],
        )
        assert snapshot.valid_write_ids("app.events") == "app.events:1:9223372036854775807::"


def test_a_transaction_sees_its_own_writes_in_order(store, events):
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1, 3], n=[12, 30]))
        txn.overwrite("app.events", rows(day=[1], n=[1]), partitions={"day": [1, 3]})
        txn.append("app.events", rows(day=[1], n=[2], note=["x"]), add_columns=True)
        txn.append("app.events", rows(day=[2], n=[3], note=["y"]))
        assert column(txn.scan("app.events")) == [1, 2, 3, 20]
        assert txn.aggregate("app.events", ["sum(n)", "count(note)"]) == {"sum(n)": 26, "count(note)": 2}
        assert txn.partitions("app.events") == ["day=1", "day=2"]
    assert column(events) == [1, 2, 3, 20]


def test_a_table_made_inside_the_block_can_be_written_and_read(store, events):
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1], n=[12]))
        store.create_table("late", schema={"n": "int64", "note": "string"})
        txn.append("late", rows(n=[1]))
        assert txn.scan("late").to_arrow().to_pylist() == [{"n": 1, "note": None}]


def test_reads_through_an_ended_snapshot_fail(store, events):
    with store.read() as snapshot:
        scan = snapshot.scan("app.events")
    for read in [scan.to_arrow, scan.__arrow_c_stream__, lambda: snapshot.files("app.events")]:
        with pytest.raises(txnstore.NoSuchTxnError):
            read()
    snapshot = store.read()
    scan = snapshot.scan("app.events")
    store.ops.abort_txn(snapshot.txn_id)
    with pytest.raises(txnstore.TxnAbortedError):
        scan.to_arrow()


def test_a_scan_keeps_its_snapshot_and_a_collected_transaction_aborts(store, events):
    scan = store.read().scan("app.events")
    store.transaction().append("app.events", rows(day=[1], n=[0]))
    gc.collect()
    assert (store.ops.count_open_txns(), store.ops.show_locks()) == (1, [])
    assert column(scan) == column(scan) == [10, 11, 20]
    del scan
    assert store.ops.count_open_txns() == 0


def test_repeating_a_commit_tells_the_outcome(store, events):
    txn = store.transaction()
    txn.append("app.events", rows(day=[1], n=[12]))
    assert txn.commit() == txn.commit() == txnstore.Commit(**store.ops.commit(txn.txn_id))
    with pytest.raises(txnstore.NoSuchTxnError):
        txn.abort()
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1], n=[13]))
        txn.abort()
    with pytest.raises(txnstore.TxnAbortedError):
        txn.commit()
    assert column(events) == [10, 11, 12, 20]


@pytest.mark.parametrize("selection", [{"day": 1}, "all", "dynamic"])
def test_read_then_overwrite_never_loses_an_append(store, events, selection):
    with pytest.raises(txnstore.WriteConflictError, match="day=1") as raised, store.transaction() as txn:
        txn.aggregate("app.events", ["count(*)"])
        events.append(rows(day=[1], n=[12]))
        txn.overwrite("app.events", rows(day=[1], n=[0]), partitions=selection)
    assert raised.value.retryable and isinstance(raised.value, txnstore.TxnAbortedError)
    assert (column(events), len(on_disk(events))) == ([10, 11, 12, 20], 3)


def test_an_overwrite_conflicts_with_no_other_partition_no_compaction_and_nothing_unread(store, events):
    events.append(rows(day=[1], n=[12]))
    with store.transaction() as txn:
        txn.scan("app.events")
        events.append(rows(day=[2], n=[21]))
        events.compact()
        txn.overwrite("app.events", rows(day=[1], n=[1]), partitions={"day": 1})
    with store.transaction() as txn:
        assert txn.commit_number
        events.append(rows(day=[1], n=[13]))
        txn.overwrite("app.events", rows(day=[1], n=[2]), partitions={"day": 1})
    assert column(events) == [2, 20, 21]


def test_a_lock_before_the_snapshot_makes_read_then_overwrite_safe(store):
    counter = store.create_table("counter")
    counter.append(rows(n=[0]))

    def increment(_):
        with store.transaction(["counter"], lock="exclusive_write") as txn:
            txn.overwrite("counter", rows(n=[txn.aggregate("counter", ["max(n)"])["max(n)"] + 1]))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(increment, range(60)))
    assert column(counter) == [60]


def test_an_append_waits_for_an_overwrite_and_lands_after_it(store, events):
    with store.transaction() as txn:
        txn.overwrite("app.events", rows(day=[1], n=[1]), partitions="dynamic")
        events.append(rows(day=[2], n=[21]))
        waiting = in_thread(lambda: events.append(rows(day=[1], n=[2])))
        until_waiting(store)
        assert column(events) == [10, 11, 20, 21]
    waiting.result()
    assert column(events) == [1, 2, 20, 21]


def test_two_writers_may_add_different_columns_but_not_two_types(store, events):
    txns = [store.transaction() for _ in range(4)]
    for txn, added in zip(txns, [{"a": [1]}, {"b": ["x"]}, {"a": ["x"]}, {"B": ["x"]}], strict=True):
        txn.append("app.events", rows(day=[1], **added), add_columns=True)
    txns[0].commit()
    txns[1].commit()
    for txn in txns[2:]:
        with pytest.raises(txnstore.WriteConflictError, match="also written as"):
            txn.commit()
    assert events.schema.names == ["day", "n", "a", "b"]


def test_a_write_id_below_a_base_is_refused(store, events):
    [txn] = store.ops.open_txns()
    write_id = store.ops.allocate_write_id(txn, "app.events")
    events.overwrite(rows(day=[1], n=[0]), partitions="dynamic")
    directory = Path(events.location, f"day=1/delta_{write_id:07}_{write_id:07}_0000")
    directory.mkdir()
    (directory / "a").write_bytes(b"a")
    store.ops.add_files(txn, store.ops.table("app.events").id, write_id, {"day=1": [{"name": "a", "size": 1}]})
    with pytest.raises(txnstore.WriteConflictError, match="below base_0000003"):
        store.ops.commit_txn(txn)


def test_the_youngest_in_a_deadlock_is_aborted(store, events):
    def overwrite(txn, day, n):
        txn.overwrite("app.events", rows(day=[day], n=[n]), partitions="dynamic")

    older, younger = store.transaction(), store.transaction()
    overwrite(older, 1, 1)
    victim = in_thread(lambda: (overwrite(younger, 2, -2), overwrite(younger, 1, -1)))
    until_waiting(store)
    overwrite(older, 2, 2)
    older.commit()
    assert isinstance(victim.exception(), txnstore.DeadlockError)
    with pytest.raises(txnstore.DeadlockError):
        younger.commit()
    assert column(events) == [1, 2]


def test_a_timeout_names_who_is_in_the_way_and_withdraws_the_request(store, events):
    with store.transaction(["app.events"], lock="exclusive", label="backfill") as holder:
        txn = store.transaction(timeout=0.05)
        error = in_thread(lambda: txn.append("app.events", rows(day=[1], n=[0]))).exception()
        assert isinstance(error, txnstore.LockTimeoutError)
        assert [(who["txn_id"], who["label"]) for who in error.context["blocked_by"]] == [(holder.txn_id, "backfill")]
        assert (len(store.ops.show_locks()), len(on_disk(events))) == (1, 2)
        assert column(events) == [10, 11, 20]
    txn.append("app.events", rows(day=[1], n=[12]))
    assert txn.commit().rows == 1


def test_a_thread_that_would_wait_for_itself_fails_at_once(store, events):
    with store.locked("app.events"), store.mutex("job"):
        for again in [
            store.locked("app.events").__enter__,
            store.mutex("job").__enter__,
            lambda: events.append(rows(day=[1], n=[0])),
        ]:
            with pytest.raises(txnstore.DeadlockError, match="holds itself"):
                again()
    assert (store.ops.show_locks(), store.ops.count_open_txns(), len(on_disk(events))) == ([], 0, 2)


def test_a_declared_transaction_uses_only_its_tables(store, events):
    store.create_table("other")
    with store.transaction(["other"]) as txn:
        for use in [lambda: txn.append("app.events", rows(day=[1], n=[0])), lambda: txn.scan("app.events")]:
            with pytest.raises(txnstore.InvalidArgumentError, match="declared"):
                use()


def test_handles_stay_alive_while_the_interpreter_is_busy(store, events):
    store.ops.set_timeout(1000)
    with store.transaction() as txn, store.mutex("job") as held:
        [silent] = store.ops.open_txns()
        txn.append("app.events", rows(day=[1], n=[12]))
        started = time.monotonic()
        while time.monotonic() - started < 2:
            sum(range(50_000_000))  # Holds the GIL throughout.
        store.ops.perform_time_outs()
        assert store.ops.get_open_txns().aborted == [silent]
        assert store.ops.check_lock(held.lock_id).state == "acquired"
    assert column(events) == [10, 11, 12, 20]


@pytest.mark.parametrize("take", [txnstore.Store.locked, txnstore.Store.mutex])
def test_a_lock_shows_its_label_and_tells_when_it_is_lost(store, take):
    lock = take(store, "job", label="nightly load")
    with pytest.raises(txnstore.NoSuchLockError, match="not held"):
        lock.check()
    with pytest.raises(txnstore.NoSuchLockError, match="was lost"), lock:
        lock.check()
        assert [held.agent for held in store.ops.show_locks(mutexes=True)] == ["nightly load"]
        with pytest.raises(txnstore.LockTimeoutError, match="nightly load"):
            in_thread(take(store, "job", timeout=0).__enter__).result(60)
        store.ops.unlock(lock.lock_id)
        with take(store, "job") as next_holder, pytest.raises(txnstore.NoSuchLockError, match="was lost"):
            lock.check()
        assert next_holder.lock_id is None


def test_statistics_of_partitions_commit_with_the_data(store):
    table = store.create_table("t", schema={"day": "int64", "n": "int64"}, partition_keys=["day"])

    def load(day, offset, expected):
        txn = store.transaction()
        txn.append("t", rows(day=[day], n=[offset]))
        name = f"day={day}"
        txn.update_partition_statistics("t", {name: {"custom-at": offset}}, expect={name: {"custom-at": expected}})
        return txn

    def listed(partitions):
        found = table.list_partition_statistics(partitions=partitions).items()
        return {name: (its["row_count"].value, its["custom-at"].value) for name, its in found}

    first, second, other, dropped = load(2, 10, None), load(2, 20, None), load(10, 30, None), load(3, 40, None)
    assert table.list_partition_statistics() == {}
    first.commit()
    with pytest.raises(txnstore.WriteConflictError, match="is 10, not absent"):
        second.commit()
    other.commit()
    dropped.abort()
    assert listed({"day": range(2, 11)}) == {"day=10": (1, 30), "day=2": (1, 10)}
    assert listed([{"day": 2}]) == {"day=2": (1, 10)}


@pytest.mark.parametrize("take", [txnstore.Store.locked, txnstore.Store.mutex])
def test_a_block_whose_lock_was_lost_raises_unless_it_has_raised(store, take):
    with pytest.raises(txnstore.NoSuchLockError, match="was lost"), take(store, "job") as held:
        store.ops.unlock(held.lock_id)
    with pytest.raises(KeyError), take(store, "job") as held:
        store.ops.unlock(held.lock_id)
        raise KeyError
    with pytest.raises(KeyError), take(store, "job"):
        raise KeyError
    with take(store, "job", timeout=0):
        pass


def test_log_lines_reach_logging_with_their_ids(store, events, caplog):
    with caplog.at_level(logging.DEBUG, logger="txnstore"):
        commit = events.append(rows(day=[1], n=[12]))
    lines = [record.message for record in caplog.records]
    assert f"granted lockid:2 of txnid:{commit.txn_id}" in lines
    assert all(f"txnid:{commit.txn_id}" in line for line in lines)
    caplog.clear()
    events.append(rows(day=[1], n=[13]))
    assert caplog.records == []


def cyclic():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("operation", "arguments", "cause"),
    [
        ("open_txn", {}, 'did you mean "open_txns"'),
        ("open_txns", {"cuont": 1}, "cuont"),
        ("open_txns", {"count": 2**70}, "64 bits"),
        ("open_txns", {"count": -1}, "count"),
        ("open_txns", {"tables": cyclic()}, "cyclic"),
        ("open_txns", {"user": "\ud800"}, "surrogate"),
        ("open_txns", {"user": object()}, "user"),
        ("open_txns", [1], "mapping"),
        ("commit_txn", {}, "txn_id"),
    ],
)
def test_a_bad_call_names_its_cause(store, operation, arguments, cause):
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        store.call(operation, arguments)
    assert store.ops.get_open_txns().high_water_mark == 0
