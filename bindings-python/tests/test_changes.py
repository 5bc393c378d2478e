"""The change feed."""

import collections
import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import rows
from txnstore._testing import open_with_clock

DAY = 24 * 3600 * 1000

KINDS = {
    "copy on write": {},
    "merge on read": {"merge_on_read": True},
    "keyed, sorted and partitioned": {"primary_key": ["id"], "sort_by": ["v"], "partition_keys": ["p"]},
    "partitioned": {"partition_keys": ["p"]},
}


@pytest.fixture(params=KINDS)
def table(request, store):
    table = store.create_table("t", schema={"id": "int64", "v": "int64", "p": "int64"}, **KINDS[request.param])
    table.append([{"id": id, "v": 10 * id, "p": id % 2} for id in range(1, 7)])
    return table


def changed(scan):
    return sorted((row["_change"], row["id"], row["v"]) for row in scan.to_arrow().to_pylist())


def of(table, commit):
    found = changed(table.changes(commit.commit_number - 1, commit.commit_number))
    kinds = collections.Counter(kind for kind, *_ in found)
    assert kinds["update_before"] == kinds["update_after"] == commit.updated
    return found


def replayed(before, changes):
    state = collections.Counter(tuple(row.values()) for row in before.to_pylist())
    for *row, _, change in (row.values() for row in changes.to_arrow().to_pylist()):
        state[tuple(row)] += 1 if change in ("insert", "update_after") else -1
        assert state[tuple(row)] >= 0
    return +state


def present(table):
    return collections.Counter(tuple(row.values()) for row in table.to_arrow().to_pylist())


def test_an_edit_gives_only_the_rows_that_it_changed(table):
    assert of(table, table.delete("id = 2")) == [("delete", 2, 20)]
    assert of(table, table.update({"v": 0}, where="id = 3")) == [("update_after", 3, 0), ("update_before", 3, 30)]
    assert of(table, table.upsert(rows(id=[9, 4, 8], v=[5, 7, 9], p=[0, 1, 0]), on="id")) == [
        ("insert", 8, 9),
        ("insert", 9, 5),
        ("update_after", 4, 7),
        ("update_before", 4, 40),
    ]
    events = rows(id=[7, 5, 6, 99], v=[3, 1, -1, -1], p=[1, 1, 0, 0])
    assert of(table, table.merge(events, on="id", delete_if="source.v < 0")) == [
        ("delete", 6, 60),
        ("insert", 7, 3),
        ("update_after", 5, 1),
        ("update_before", 5, 50),
    ]
    assert of(table, table.delete("id = 1000")) == []
    assert len(of(table, table.delete("true"))) == 7


def test_a_merge_that_changes_a_key_gives_an_update(table):
    commit = table.merge(rows(id=[1, 50], v=[0, 0], p=[1, 1]), on="id", update={"id": "target.id + 100"})
    assert of(table, commit) == [("insert", 50, 0), ("update_after", 101, 10), ("update_before", 1, 10)]


def test_of_the_copies_that_an_upsert_replaces_one_is_updated(store):
    table = store.create_table("t")
    table.append(rows(id=[1, 1, 2], v=[1, 2, 3]))
    commit = table.upsert(rows(id=[1], v=[9]), on="id")
    assert of(table, commit) == [("delete", 1, 2), ("update_after", 1, 9), ("update_before", 1, 1)]


def test_a_compaction_and_an_alter_change_no_row(store, table):
    table.delete("id = 1")
    since = table.append(rows(id=[7], v=[70], p=[1])).commit_number
    table.compact()
    table.alter(rename={"v": "w"}, add={"x": "string"}, cast={"w": "decimal(30,2)"})
    table.compact()
    assert table.changes(since).to_arrow().num_rows == 0
    assert table.changes(0).schema.names == ["id", "w", "p", "x", "_commit", "_change"]
    assert replayed(table.to_arrow().slice(0, 0), table.changes(0)) == present(table)
    assert table.changes(0, since).schema.names == ["id", "v", "p", "_commit", "_change"]


def test_replaying_from_any_commit_gives_the_table(store, table):
    first = table.history()[0].commit_number
    table.update({"p": 0}, where="id = 3")
    table.overwrite(rows(id=[2, 11], v=[1, 1], p=[0, 0]), partitions="dynamic" if table.partition_keys else None)
    table.compact()
    with store.transaction() as txn:
        txn.append("t", rows(id=[20, 21], v=[1, 2], p=[5, 5]))
        txn.delete("t", "id = 20")
        txn.upsert("t", rows(id=[21], v=[3], p=[0]), on="id")
    last = table.restore(first + 1).commit_number
    for since in range(first, last + 1):
        with store.read(as_of=since) as then:
            assert replayed(then.to_arrow("t"), table.changes(since)) == present(table)


def test_a_restore_gives_the_rows_that_came_back(store):
    table = store.create_table("t", primary_key=["id"])
    good = table.append(rows(id=range(1000), v=range(1000))).commit_number
    table.delete("id = 5")
    table.append(rows(id=[2000], v=[0]))
    assert of(table, table.restore(good)) == [("delete", 2000, 0), ("insert", 5, 5)]


def test_an_edit_of_files_that_were_compacted_meanwhile_keeps_them_for_its_changes(store):
    table = store.create_table("t")
    for id in range(3):
        table.append(rows(id=[id, id + 10], v=[0, 0]))
    with store.transaction() as txn:
        txn.delete("t", "id = 1")
        table.compact()
        since = store.tag("place", tables=["t"], hold_history=True)
    store.maintain(retention_ms=0)
    assert changed(table.changes(since)) == [("delete", 1, 0)]


def test_changes_come_in_the_order_of_their_commits_past_one_page(memory):
    table = memory.create_table("t", partition_keys=["p"])
    for id in range(3):
        table.append(rows(id=[id] * 900, p=range(900)))
    assert table.changes(0, columns=["id"]).to_arrow()["id"].to_pylist() == [0] * 900 + [1] * 900 + [2] * 900


def test_rows_are_found_in_every_row_group(store):
    table = store.create_table("t", primary_key=["id"])
    table.append(rows(id=pa.array(range(200_000)), v=pa.array(range(200_000))))
    ids = [0, 65_535, 65_536, 199_999]
    commit = table.merge(rows(id=ids, v=[-1, 1, -1, 1]), delete_if="source.v < 0")
    assert [(kind, id) for kind, id, _ in of(table, commit) if kind != "update_after"] == [
        ("delete", 0),
        ("delete", 65_536),
        ("update_before", 65_535),
        ("update_before", 199_999),
    ]


def test_adopted_and_handed_in_files_are_inserts(store, tmp_path):
    (tmp_path / "old").mkdir()
    pq.write_table(rows(id=[1], v=[1]), tmp_path / "old" / "a.parquet")
    table = store.create_table("t", location=tmp_path / "old", adopt=True)
    with store.transaction() as txn:
        pq.write_table(rows(id=[2], v=[2]), txn.write_dir("t") + "/b.parquet")
    assert changed(table.changes(0)) == [("insert", 1, 1), ("insert", 2, 2)]


def test_a_snapshot_sees_no_later_change(store, table):
    with store.read() as snapshot:
        later = table.delete("id = 1").commit_number
        assert len(changed(snapshot.changes("t", 0))) == 6
        with pytest.raises(txnstore.InvalidArgumentError, match="in the future"):
            snapshot.changes("t", 0, later)


def test_reading_changes_counts_as_reading_the_table(store):
    table = store.create_table("t")
    table.append(rows(id=[1], v=[1]))
    with pytest.raises(txnstore.WriteConflictError), store.transaction() as txn:
        seen = txn.changes("t", 0, columns=["id", "v"]).to_arrow().select(["id", "v"])
        table.append(rows(id=[2], v=[2]))
        txn.overwrite("t", seen)


def test_a_range_that_is_gone_is_refused_with_the_earliest_that_works(lake):
    store, clock = open_with_clock(lake)
    table, other = store.create_table("t"), store.create_table("other")
    table.append(rows(id=[1], v=[1]))
    last_old = table.append(rows(id=[2], v=[2])).commit_number
    other.append(rows(n=[1]))
    clock.advance(DAY + 1)
    table.delete("id = 1")
    for _ in range(2):
        with pytest.raises(txnstore.NotFoundError, match=f"earliest since that works is {last_old}") as refusal:
            table.changes(last_old - 1)
        assert refusal.value.context["oldest_commit"] == last_old
        assert changed(table.changes(last_old)) == [("delete", 1, 1)]
        store.maintain()


def test_a_scan_of_changes_keeps_its_files(store, table):
    scan = table.changes(table.history()[0].commit_number - 1)
    table.delete("true")
    assert store.maintain(retention_ms=0).held_back != []
    assert len(changed(scan)) == 6


def test_a_time_stands_for_its_last_commit(lake):
    store, clock = open_with_clock(lake)
    table = store.create_table("t")
    table.append(rows(id=[1], v=[1]))
    clock.advance(2000)
    table.append(rows(id=[2], v=[2]))
    between = datetime.datetime.fromtimestamp(table.history()[0].time_ms / 1000 - 1, datetime.timezone.utc)
    assert changed(table.changes(between)) == [("insert", 2, 2)]
    assert changed(table.changes(0, between)) == [("insert", 1, 1)]


def test_bad_ranges_and_clashing_names_are_refused(store):
    table = store.create_table("t")
    commit = table.append(rows(id=[1], _change=["mine"])).commit_number
    for arguments, words in [((commit + 1,), "in the future"), ((commit, 0), "before since"), ((0,), "_change")]:
        with pytest.raises(txnstore.InvalidArgumentError, match=words):
            table.changes(*arguments)
    assert table.changes(0, columns=["id"]).to_arrow().to_pylist() == [
        {"id": 1, "_commit": commit, "_change": "insert"}
    ]


def test_values_that_the_new_type_cannot_hold_are_refused_by_their_commit(store):
    table = store.create_table("t")
    first = table.append(rows(id=[1], zip=[10115])).commit_number
    replaced = table.overwrite(rows(id=[1], zip=["10115"]), replace_schema=True).commit_number
    with pytest.raises(txnstore.InvalidArgumentError, match=f"that commit {replaced} changed are of an earlier schema"):
        table.changes(first).to_arrow()
    assert table.changes(first, columns=["id"]).to_arrow()["_change"].to_pylist() == ["delete", "insert"]
    assert table.changes(0, first).to_arrow()["zip"].to_pylist() == [10115]


@pytest.mark.parametrize("how", ["recreated", "forgotten", "swapped"])
def test_a_consumer_of_another_table_of_that_name_is_refused(store, how):
    store.create_table("next").append(rows(n=[2]))
    since = store.create_table("t").append(rows(n=[1])).commit_number
    store.drop_table("t")
    if how == "forgotten":
        store.maintain(retention_ms=0)
    if how == "swapped":
        store.rename_table("next", "t")
    else:
        store.create_table("t").append(rows(n=[2]))
    with pytest.raises(txnstore.NotFoundError, match=f"another table at commit {since}"):
        store.table("t").changes(since)
    assert store.table("t").changes(0).to_arrow()["n"].to_pylist() == [2]


@pytest.mark.parametrize("merge_on_read", [False, True])
@pytest.mark.parametrize(("dropped", "column"), [("x", "x"), ("s.b", "s")])
def test_a_range_in_which_a_dropped_column_comes_back_is_refused(store, merge_on_read, dropped, column):
    table, row = store.create_table("t", merge_on_read=merge_on_read), {"id": 1, "x": "a", "s": {"a": 1, "b": 2}}
    good = table.append([row]).commit_number
    drop = table.alter(drop=[dropped]).commit_number
    back = table.restore(good, schema=True).commit_number
    table.alter(add={"later": "int64"})
    table.delete("id = 1")
    for since, columns in [(0, None), (good, [column.upper()]), (drop, None)]:
        with pytest.raises(txnstore.InvalidArgumentError, match="brought back") as refusal:
            table.changes(since, columns=columns)
        assert refusal.value.context == {"table": "default.t", "column": column, "commit": back}

    kinds = collections.Counter(table.changes(0, columns=["id"]).to_arrow()["_change"].to_pylist())
    assert kinds["insert"] == kinds["delete"] > 0
    assert table.changes(0, drop).to_arrow()["_change"].to_pylist() == ["insert"]
    [gone] = table.changes(back).to_arrow().drop_columns("_commit").to_pylist()
    assert gone == {**row, "later": None, "_change": "delete"}
