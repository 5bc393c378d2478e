import pickle
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import txnstore
from support import column, in_thread, on_disk, rows, until_waiting


def test_names_are_case_folded_and_have_defaults(store, lake):
    for name in ["Air.Flights", "plain", "other.Db.t", "hive.x.y"]:
        store.create_table(name)
    assert store.tables() == ["air.flights", "default.plain", "other.db.t", "x.y"]
    assert store.tables("AIR") == ["air.flights"]
    assert store.table("hive.AIR.flights").location == str(lake / "air.db/flights")


@pytest.mark.parametrize("name", ["", "a.b.c.d", "a..b", "../x", "a/b", "db. t", "x" * 129, "a\0b", "a:b", 7, None])
def test_a_bad_name_is_refused(store, name):
    with pytest.raises(txnstore.InvalidArgumentError):
        store.create_table(name)
    assert store.tables() == []


def test_an_unusual_name_stays_text(store, lake):
    table = store.create_table("o'brien's db.50% \"off\" *é")
    table.append(rows(n=[1]))
    assert column(table) == [1]
    assert Path(table.location).parent.parent == lake


def test_a_missing_table_suggests_the_nearest(store, events):
    with pytest.raises(txnstore.NotFoundError, match='did you mean "events"'):
        store.table("app.evnts")


def test_a_schema_is_arrow_or_type_names(store):
    named = store.create_table("a", schema={"id": "int64", "price": "decimal(18,2)", "at": "timestamp[us,UTC]"})
    expected = pa.schema({"id": pa.int64(), "price": pa.decimal128(18, 2), "at": pa.timestamp("us", "UTC")})
    assert named.schema == expected
    assert store.create_table("b", schema=expected).schema == expected
    assert named.aggregate(["count(*)", "count(id)", "max(at)"]) == {"count(*)": 0, "count(id)": 0, "max(at)": None}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"schema": {"a": "strng"}}, 'did you mean "string"'),
        ({"schema": {"a": "int8", "A": "int8"}}, "same name"),
        ({"schema": {"a": "int8"}, "partition_keys": ["b"]}, 'no column "b"'),
        ({"schema": {"a": "int8"}, "partition_keys": ["a"]}, "not a partition key"),
        ({"schema": {"a": "int8", "f": "float64"}, "partition_keys": ["f"]}, "cannot be of type float64"),
        ({"schema": pa.schema({"a": pa.dense_union([pa.field("n", pa.int8())])})}, "Parquet cannot hold"),
        ({"partition_keys": ["k", "K"]}, "same name"),
        ({"properties": {"a": 1}}, "expected a string"),
    ],
)
def test_a_bad_definition_is_refused(store, options, cause):
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        store.create_table("t", **options)
    assert store.tables() == []


def test_exist_ok_accepts_only_the_same_table(store, tmp_path):
    definition = {"schema": {"k": "int32", "n": "int64"}, "partition_keys": ["k"], "properties": {"owner": "etl"}}
    store.create_table("t", **definition).append(rows(k=[1], extra=["x"]), add_columns=True)
    assert store.create_table("t", exist_ok=True, **definition).properties == {"owner": "etl"}
    assert store.create_table("t", exist_ok=True).partition_keys == ["k"]
    differences = [
        {"exist_ok": False},
        {"partition_keys": ["n"]},
        {"schema": {"k": "int32", "n": "string"}},
        {"properties": {"owner": "bi"}},
        {"managed": False},
        {"location": tmp_path / "elsewhere"},
    ]
    for difference in differences:
        with pytest.raises(txnstore.AlreadyExistsError):
            store.create_table("t", **{"exist_ok": True, **difference})


def test_no_two_tables_share_or_nest_a_directory(store, lake, tmp_path):
    store.create_table("a", location=tmp_path / "data/a")
    (tmp_path / "link").symlink_to(tmp_path)
    for location in ["data/a", "data/a/inside", "data", "link/data/a"]:
        with pytest.raises(txnstore.AlreadyExistsError, match=r"default\.a"):
            store.create_table("b", location=tmp_path / location)
    with pytest.raises(txnstore.InvalidArgumentError):
        store.create_table("b", location=lake, managed=False)


def test_others_files_are_never_taken_over(store, lake, tmp_path):
    for directory in [tmp_path / "full", lake / "default.db/t"]:
        directory.mkdir(parents=True)
        (directory / "theirs.parquet").write_text("x")
    with pytest.raises(txnstore.InvalidArgumentError, match="not empty"):
        store.create_table("t", location=tmp_path / "full")
    assert store.create_table("t").location != str(lake / "default.db/t")


def test_a_rename_keeps_the_rows_and_older_snapshots_keep_the_name(store, events):
    location = events.location
    with store.read() as before:
        store.rename_table("app.events", "archive.old")
        fresh = store.create_table("app.events")
        assert column(before.scan("app.events")) == [10, 11, 20]
        with pytest.raises(txnstore.NotFoundError):
            before.scan("archive.old")
    assert store.table("archive.old").location == location != fresh.location
    assert column(store.table("archive.old")) == [10, 11, 20]
    assert fresh.aggregate(["count(*)"]) == {"count(*)": 0}
    with pytest.raises(txnstore.AlreadyExistsError):
        store.rename_table("archive.old", "app.events")
    assert store.ops.show_locks() == []


def test_a_dropped_table_stays_for_its_readers_and_the_retention(store, events):
    location = events.location
    with store.read() as before:
        store.drop_table("app.events")
        store.maintain(retention_ms=0)
        assert column(before.scan("app.events")) == [10, 11, 20]
    store.maintain()
    assert len(on_disk(location)) == 2
    assert store.maintain(retention_ms=0).files_deleted == 2
    assert not Path(location).exists()
    assert store.create_table("app.events").location == location


def test_dropping_leaves_files_at_a_location_that_the_user_chose(store, tmp_path):
    store.create_table("t", location=tmp_path / "mine").append(rows(n=[1]))
    store.drop_table("t")
    store.maintain(retention_ms=0)
    assert len(on_disk(tmp_path / "mine")) == 1


def test_a_drop_waits_for_writers_and_refuses_those_behind_it(store, events):
    with store.transaction() as ahead:
        ahead.append("app.events", rows(day=[1], n=[1]))
        drop = in_thread(lambda: store.drop_table("app.events"))
        until_waiting(store)
        behind = in_thread(lambda: events.append(rows(day=[1], n=[2])))
        until_waiting(store, 2)
    drop.result()
    assert isinstance(behind.exception(), txnstore.NotFoundError)


def test_a_commit_into_a_dropped_table_is_refused(store, events):
    [txn] = store.ops.open_txns()
    store.ops.allocate_write_id(txn, "app.events")
    store.drop_table("app.events")
    with pytest.raises(txnstore.WriteConflictError, match="dropped"):
        store.ops.commit_txn(txn)


def test_a_foreign_table_takes_no_rows(store):
    with pytest.raises(txnstore.InvalidArgumentError, match="foreign"):
        store.create_table("theirs", managed=False).append(rows(n=[1]))


def test_a_store_can_be_copied(store, events, lake, tmp_path):
    shutil.copytree(lake, tmp_path / "copy")
    events.overwrite(rows(day=[1], n=[0]), partitions="all")
    store.maintain(retention_ms=0)
    with txnstore.open(tmp_path / "copy") as copy:
        assert column(copy.table("app.events")) == [10, 11, 20]


def test_stores_tables_and_errors_pickle(store, events):
    assert column(pickle.loads(pickle.dumps(events))) == [10, 11, 20]
    with pytest.raises(txnstore.NotFoundError) as raised:
        store.table("nope")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.kind, copy.context) == (txnstore.NotFoundError, "not_found", {"table": "default.nope"})
    for local in [store.read(), txnstore.open(":memory:")]:
        with pytest.raises(TypeError, match="one process"):
            pickle.dumps(local)


def test_handles_say_what_they_are(store, events, lake):
    assert repr(store) == f"<txnstore.Store '{lake}'>"
    assert repr(events).splitlines()[0] == f"<txnstore.Table app.events in '{lake}'>"
    assert repr(events.scan()) == "<txnstore.Scan of app.events: 2 columns in 2 files>"
    assert repr(store.transaction()) == "<txnstore.Transaction, not yet used>"
    with store.read() as snapshot:
        assert repr(snapshot) == f"<txnstore.Snapshot txnid:{snapshot.txn_id}, open>"
