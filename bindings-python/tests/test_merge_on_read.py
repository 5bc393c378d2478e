"""Deleted rows as records: every reader honours them, and compaction purges them beside steady edits."""

import random
import threading
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pytest

import txnstore
from support import column, in_thread, on_disk, rows, until_waiting


@pytest.fixture
def table(store):
    """It has lost its least and its greatest row, and 5 has become 50."""
    table = store.create_table("a.t", primary_key="id", partition_keys="p")
    table.append(rows(id=range(20), n=range(20), p=["x", "y"] * 10))
    table.delete("id in (0, 19)")
    table.update({"n": 50}, where="id = 5")
    return table


LEFT = [*(n for n in range(1, 19) if n != 5), 50]


def test_an_edit_writes_only_its_new_rows(table):
    assert len(on_disk(table)) == 3


@pytest.mark.parametrize(
    "read",
    [
        lambda store, table: table.to_arrow(),
        lambda store, table: table.scan(where="n >= 0", limit=18).to_arrow(),
        lambda store, table: table.head(18).to_arrow(),
        lambda store, table: table.dataset().to_table(),
        lambda store, table: pa.concat_tables(part.to_table(columns=["n"]) for part in table.dataset().get_fragments()),
        lambda store, table: duckdb.from_arrow(table.dataset()).to_arrow_table(),
        lambda store, table: polars.scan_pyarrow_dataset(table.dataset()).collect().to_arrow(),
        lambda store, table: table.scan_duckdb().to_arrow_table(),
        lambda store, table: table.scan_polars().collect().to_arrow(),
        lambda store, table: store.sql("select n from a.t").to_arrow_table(),
    ],
)
def test_no_reader_sees_a_deleted_row(store, table, read):
    assert sorted(read(store, table)["n"].to_pylist()) == LEFT


@pytest.mark.parametrize(
    "read",
    [
        lambda store, snapshot: snapshot.files("a.t"),
        lambda store, snapshot: snapshot.dataset("a.t").files,
        lambda store, snapshot: snapshot.valid_write_ids("a.t"),
        lambda store, snapshot: store.ops.list_files("a.t"),
        lambda store, snapshot: store.ops.get_valid_write_ids("a.t"),
    ],
)
def test_a_reader_of_bare_files_is_refused_until_a_compaction(store, table, read):
    with store.read() as snapshot, pytest.raises(txnstore.InvalidArgumentError, match="compact"):
        read(store, snapshot)
    table.compact()
    with store.read() as snapshot:
        assert read(store, snapshot)


@pytest.mark.parametrize("settle", [lambda store, table: store.maintain(), lambda store, table: table.analyze()])
def test_aggregates_are_exact_or_refused_until_they_are_taken_afresh(store, settle):
    table = store.create_table("a.t", merge_on_read=True)
    before = table.append(rows(n=range(100), m=[None, 1] * 50)).commit_number
    table.delete("n in (0, 99)")
    wanted = {"min(n)": 1, "max(n)": 98, "sum(n)": 4851, "count(m)": 49}
    assert table.aggregate(["count(*)", "count(n)"]) == {"count(*)": 98, "count(n)": 98}
    for expression in wanted:
        with pytest.raises(txnstore.StatsUnavailableError):
            table.aggregate(expression)
    assert table.aggregate(list(wanted), fallback="scan") == wanted
    files = on_disk(table)
    settle(store, table)
    assert (table.aggregate(list(wanted)), on_disk(table)) == (wanted, files)
    with store.read(as_of=before) as past:
        assert past.aggregate("a.t", ["min(n)", "sum(n)"]) == {"min(n)": 0, "sum(n)": 4950}
    table.delete("n = 1")
    assert table.aggregate("min(n)", fallback="scan") == {"min(n)": 2}


def test_the_past_keeps_its_rows_and_can_be_restored(store, table):
    edited = table.history()[0].commit_number
    table.delete("id < 10")
    table.compact()
    with store.read(as_of=edited - 2) as first, store.read(as_of=edited) as second:
        assert (column(first.scan("a.t")), column(second.scan("a.t"))) == (list(range(20)), LEFT)
    commit = table.restore(edited)
    assert (commit.inserted, commit.deleted, column(table)) == (18, 9, LEFT)
    table.delete("id = 1")
    table.restore(commit.commit_number)
    assert column(table) == LEFT
    store.maintain(retention_ms=0)
    assert column(table) == LEFT


def test_a_transaction_sees_its_own_deletions_and_an_abort_leaves_none(store, table):
    with store.transaction() as txn:
        txn.append("a.t", rows(id=[30, 31], n=[30, 31], p=["x", "x"]))
        txn.delete("a.t", "id in (1, 30)")
        assert column(txn.scan("a.t")) == sorted([*LEFT[1:], 31])
        assert txn.aggregate("a.t", "count(*)") == {"count(*)": 18}
        txn.abort()
    assert column(table) == LEFT


def test_a_partition_that_loses_every_row_is_gone(store, table):
    table.delete("id % 2 = 0")
    assert table.partitions() == ["p=y"]


def test_a_backup_has_the_same_rows(store, table, tmp_path):
    table.delete("n = 50")
    store.backup(tmp_path / "copy")
    with txnstore.open(tmp_path / "copy") as copy:
        assert (column(copy.table("a.t")), copy.check(deep=True)) == (LEFT[:-1], [])
        copy.maintain(retention_ms=0)
        assert column(copy.table("a.t")) == LEFT[:-1]


def holding_secret(directory):
    return [path for path in Path(directory).rglob("*") if path.is_file() and b"zz-secret" in path.read_bytes()]


@pytest.mark.parametrize("properties", [{}, {"no_auto_compaction": "true"}])
@pytest.mark.parametrize("remove", [lambda table: table.delete("id = 99"), lambda table: table.alter(drop="name")])
def test_what_was_removed_is_in_no_backup_and_an_erasure_takes_it_off_the_disk(
    store, lake, tmp_path, properties, remove
):
    table = store.create_table("a.t", primary_key="id", properties=properties)
    table.append(rows(id=range(100), name=[*(["a"] * 99), "zz-secret-zz"]))
    store.maintain()
    remove(table)
    left = table.to_arrow()
    store.maintain()
    store.backup(tmp_path / "copy")
    assert (holding_secret(lake) != [], holding_secret(tmp_path / "copy")) == (True, [])
    store.maintain(retention_ms=0)
    assert (holding_secret(lake), table.to_arrow()) == ([], left)


def test_maintenance_leaves_full_files_until_they_have_lost_many_rows(store):
    store.ops.set_conf({"target_file_size": 8192})
    table = store.create_table("a.t", primary_key="id")
    for start in range(0, 3000, 1000):
        table.append(rows(id=range(start, start + 1000), n=random.Random(start).sample(range(10**9), 1000)))
    table.delete("id = 1 or id between 1000 and 1500")
    assert store.maintain().files_compacted == 1
    assert table.compact().files_compacted == 1
    assert table.compact().compactions == 0
    assert table.to_arrow()["id"].to_pylist() == [0, *range(2, 1000), *range(1501, 3000)]


@pytest.mark.parametrize("sort_by", [[], ["n"]])
def test_a_compaction_carries_over_what_is_deleted_while_it_runs(store, sort_by):
    store.ops.set_conf({"target_file_size": 1 << 20})
    table = store.create_table("a.t", primary_key="id", sort_by=sort_by)
    dice, live = random.Random(3), set(range(300_000))
    for start in range(0, 300_000, 20_000):
        table.append(rows(id=range(start, start + 20_000), n=dice.sample(range(10**9), 20_000), s=["x" * 30] * 20_000))
    table.append(rows(id=[-1], n=[0]))

    def delete(ids):
        live.difference_update(ids)
        table.delete({"id": ids})

    delete(dice.sample(range(300_000), 50))
    report = table.compact(progress=lambda _: delete([-1, *dice.sample(range(300_000), 50)]))
    assert (report.compactions, report.files_written > 1) == (1, True)
    assert column(table, "id") == sorted(live)


def test_an_edit_that_is_open_or_older_survives_a_compaction(store, table):
    older = store.transaction()
    assert column(older.scan("a.t")) == LEFT
    with store.transaction() as txn:
        txn.delete("a.t", "id = 1")
        compaction = in_thread(table.compact)
        until_waiting(store)
    assert compaction.result().compactions == 2
    older.abort()

    with store.transaction() as txn:
        assert column(txn.scan("a.t")) == LEFT[1:]
        table.compact()
        txn.delete("a.t", "id = 2")
        assert column(txn.scan("a.t")) == LEFT[2:]
    assert column(table) == LEFT[2:]


def test_a_table_under_steady_edits_is_compacted_and_no_edit_fails(store):
    table = store.create_table("a.t", primary_key="id", sort_by="id")
    table.append(rows(id=range(1000), n=[0] * 1000))
    enough = threading.Event()

    def edit(seed):
        dice, count = random.Random(seed), 0
        while not enough.is_set():
            count += table.update(expressions={"n": "n + 1"}, where={"id": dice.randrange(1000)}).updated
        return count

    editors, compactions = [in_thread(lambda seed=seed: edit(seed)) for seed in range(3)], 0
    while compactions < 5 and not any(editor.done() for editor in editors):
        compactions += table.compact().compactions
    enough.set()
    assert sum(editor.result() for editor in editors) == sum(column(table))
    assert column(table, "id") == list(range(1000))


def test_a_transaction_sees_its_own_edits_of_files_that_were_compacted_after_its_snapshot(store):
    table = store.create_table("a.own", primary_key="id")
    table.append(rows(id=[1, 2], n=[1, 2]))
    table.append(rows(id=[3], n=[3]))
    with store.transaction() as txn:
        txn.scan("a.own").to_arrow()
        table.compact()
        txn.delete("a.own", "id = 1")
        txn.upsert("a.own", rows(id=[3], n=[30]))
        assert sorted(txn.scan("a.own").to_arrow()["n"].to_pylist()) == [2, 30]
        assert txn.aggregate("a.own", ["count(*)"]) == {"count(*)": 2}
    assert column(table, "n") == [2, 30]
