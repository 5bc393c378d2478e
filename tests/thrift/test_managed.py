"""Managed tables, as insert-only tables of Hive's."""

import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hive_metastore import ttypes as t

from hive_clients import JAVA, java_command
from hive_structs import INSERT_ONLY, allocate, column, column_figures, fields, open_txn, read


def rows(*ids, **more):
    return pa.table({"id": pa.array(ids, pa.int64()), **{key: [value] * len(ids) for key, value in more.items()}})


def write(directory, data):
    Path(directory).mkdir(parents=True, exist_ok=True)
    pq.write_table(data, Path(directory) / "000000_0")


@pytest.fixture
def acid(metastore):
    command = [*java_command("4.0.1", JAVA / "AcidDriver.java"), metastore.uri]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:

        def ask(*words):
            print(*words, sep="\t", file=java.stdin, flush=True)
            answer = java.stdout.readline()
            assert answer, "the driver failed"
            return answer.rstrip("\n")

        yield ask


def test_hives_acidutils_picks_the_files_that_a_snapshot_does(acid, store, metastore):
    name, readers = "air.flights", []
    flights = store.create_table(name, partition_keys=["origin"])

    def ours(txn):
        listing = metastore.call("list_files", table=name, txn_id=int(txn))
        root = metastore.store / listing["table"]["location"]
        return sorted(
            str(root / part["path"] / file["name"]) for part in listing["directories"] for file in part["files"]
        )

    def compare():
        """Every earlier reader too, which must go on getting what it first got."""
        txn = acid("open")
        readers.append((txn, ours(txn)))
        for txn, files in readers:
            assert sorted(acid("files", txn, name).split("\t")) == files

    def hive_append(origin, *ids):
        txn = acid("open")
        directory = acid("directory", txn, name, origin)
        write(directory, rows(*ids))
        return txn, Path(directory)

    for id in range(3):
        flights.append(pa.concat_tables([rows(id, origin="JFK"), rows(10 + id, origin="a/b")]))
        compare()
    acid("commit", hive_append("EWR", 20, 21)[0])
    compare()
    aborted, debris = hive_append("JFK", 99)
    compare()
    acid("abort", aborted)
    with pytest.raises(KeyError), store.transaction() as txn:
        txn.append(name, rows(98, origin="JFK"))
        compare()
        raise KeyError
    flights.compact("minor")
    compare()
    late, _ = hive_append("JFK", 3)
    flights.append(rows(4, origin="JFK"))
    flights.compact("major")
    compare()
    acid("commit", late)
    compare()
    flights.overwrite(rows(30, origin="a/b"), partitions={"origin": ["a/b", "EWR"]})
    compare()
    flights.compact("major")
    compare()

    while readers:
        acid("commit", readers.pop()[0])
    store.maintain(retention_ms=0)
    assert not debris.exists()
    compare()
    assert sorted(pa.table(flights.scan())["id"].to_pylist()) == [0, 1, 2, 3, 4, 30]
    assert flights.aggregate(["count(*)", "max(id)"]) == {"count(*)": 6, "max(id)": 30}
    assert store.check() == []


def test_it_shows_its_columns_partitions_and_figures(hive, store, lake):
    store.create_table("t", partition_keys=["Month"]).append(rows(1, 5, None, Month=7, tags=["a"]))
    shown = read(hive, "t")
    assert (shown.sd.cols, shown.partitionKeys) == (fields(id="bigint", tags="array<string>"), fields(month="bigint"))
    assert shown.parameters.items() >= {**INSERT_ONLY, "numRows": "3", "numFiles": "1"}.items()
    assert "Parquet" in shown.sd.inputFormat
    (july,) = hive.get_partitions_by_filter("default", "t", "month < 10", -1)
    assert (july.values, july.parameters["numRows"]) == (["7"], "3")
    assert july.sd.location == f"file:{lake}/default.db/t/Month=7"
    ids = column("id", "bigint", longStats=t.LongColumnStatsData(1, 5, 1, -1))
    assert column_figures(hive, "t", ["id"]) == t.TableStatsResult([ids], True)


def test_a_client_that_cannot_read_write_ids_is_not_given_it(hive, store):
    store.create_table("t")
    with pytest.raises(t.MetaException, match="INSERT_ONLY_TABLES"):
        hive.get_table("default", "t")
    assert (hive.get_all_tables("default"), hive.get_table_objects_by_name("default", ["t"])) == (["t"], [])


def test_a_client_cannot_change_its_figures_or_its_columns(hive, store):
    store.create_table("t").append(rows(1))
    shown = read(hive, "t")
    shown.parameters |= {"numRows": "99", "comment": "kept"}
    hive.alter_table("default", "t", shown)
    assert read(hive, "t").parameters.items() >= {"numRows": "1", "comment": "kept"}.items()
    shown.sd.cols[0].type = "string"
    with pytest.raises(t.InvalidOperationException, match="managed"):
        hive.alter_table("default", "t", shown)


@pytest.mark.parametrize(
    ("directory", "data", "cause"),
    [
        ("delta_0000002_0000002_0000", pa.table({"id": ["text"]}), "id"),
        ("delta_0000002_0000002_0000/nested", rows(2), "not a plain file"),
        ("delta_0000002_0000002_0001", rows(2), "one statement"),
        ("base_0000002", rows(2), "only append"),
    ],
)
def test_a_write_that_does_not_fit_is_aborted_and_cleaned(directory, data, cause, hive, store, lake):
    table = store.create_table("t")
    table.append(rows(1))
    txn = open_txn(hive)
    assert allocate(hive, txn, "t") == 2
    write(lake / "default.db/t" / directory, data)
    with pytest.raises(t.TxnAbortedException, match=cause):
        hive.commit_txn(t.CommitTxnRequest(txn))
    store.maintain()
    assert [path.name for path in (lake / "default.db/t").glob("[!_.]*")] == ["delta_0000001_0000001_0000"]
    assert table.aggregate(["count(*)"]) == {"count(*)": 1}


def test_adopted_files_that_hive_would_miss_are_not_passed_over(hive, store, tmp_path):
    for directory in ["city=Boston", "city=New%20York"]:
        write(tmp_path / "old" / directory, rows(1))
    table = store.create_table("t", location=str(tmp_path / "old"), adopt=True)
    assert hive.get_partition("default", "t", ["Boston"]).parameters["numRows"] == "1"
    with pytest.raises(t.MetaException, match="adopted files"):
        hive.get_partitions("default", "t", -1)
    table.overwrite(rows(1, city="New York"), partitions={"city": "New York"})
    assert len(hive.get_partitions("default", "t", -1)) == 2


@pytest.mark.parametrize(
    "change",
    [lambda table: table.delete("id = 1"), lambda table: table.alter(rename={"n": "m"})],
    ids=["rows", "names"],
)
def test_files_that_are_not_the_table_by_themselves_are_refused_until_a_compaction(change, hive, store):
    table = store.create_table("t", merge_on_read=True)
    table.append(rows(1, 2, n=5))
    earlier = open_txn(hive)

    def write_ids(txn):
        listed = hive.get_open_txns()
        snapshot = f"{txn}:{min([*listed.open_txns, txn])}:{','.join(str(id) for id in listed.open_txns if id < txn)}:"
        return hive.get_valid_write_ids(t.GetValidWriteIdsRequest(["default.t"], snapshot)).tblValidWriteIds

    assert [ids.writeIdHighWaterMark for ids in write_ids(earlier)] == [1]
    hive.commit_txn(t.CommitTxnRequest(earlier))
    change(table)
    with pytest.raises(t.MetaException, match="compact"):
        write_ids(open_txn(hive))
    with pytest.raises(t.MetaException, match="compact"):
        hive.get_valid_write_ids(t.GetValidWriteIdsRequest(["default.t"]))
    table.compact()
    assert [ids.fullTableName for ids in write_ids(open_txn(hive))] == ["default.t"]


def test_it_shows_the_columns_that_an_alter_left(hive, store):
    table = store.create_table("t", schema={"id": "int32", "a": "string", "b": "string"}, merge_on_read=True)
    table.append(rows(1, 5, a="x", b="y"))
    table.alter(rename={"id": "key"}, drop="a", add={"c": "float64"}, cast={"key": "int64"})
    columns = fields(key="bigint", b="string", c="double")
    assert read(hive, "t").sd.cols == hive.get_fields("default", "t") == columns
    keys = column("key", "bigint", longStats=t.LongColumnStatsData(1, 5, 0, -1))
    assert column_figures(hive, "t", ["key"]).tableStats == [keys]


@pytest.mark.parametrize(("ids", "cause"), [((3, 1), "there already"), ((3, 3), "two of"), ((3, None), "not null")])
def test_a_write_to_a_table_with_a_primary_key_is_checked(ids, cause, hive, store, lake):
    table = store.create_table("t", primary_key="id")
    table.append(rows(1, 2))
    table.delete("id = 2")

    def commit(*ids):
        txn = open_txn(hive)
        write_id = allocate(hive, txn, "t")
        write(lake / f"default.db/t/delta_{write_id:07}_{write_id:07}_0000", rows(*ids))
        hive.commit_txn(t.CommitTxnRequest(txn))

    with pytest.raises(t.TxnAbortedException, match=cause):
        commit(*ids)
    commit(2, 3)
    assert (table.to_arrow()["id"].to_pylist(), store.check(deep=True)) == ([1, 2, 3], [])
