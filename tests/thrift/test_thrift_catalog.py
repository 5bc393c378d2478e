"""What Thrift clients do is the store's own catalog, statistics and queue."""

import json

import pytest
from hive_metastore import ttypes as t

from hive_structs import INSERT_ONLY, allocate, column, column_figures, fields, of_table, open_txn, read, table

ACCURATE = {"COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}'}


def test_a_table_made_over_thrift_is_foreign_and_follows_a_rename_from_elsewhere(hive, metastore, lake):
    hive.create_table(
        table("T", fields(Id="bigint", tags="map<string,array<decimal(9,2)>>"), fields(day="date"), a="b")
    )
    info = metastore.call("table", table="default.t")
    assert (info["managed"], info["partition_keys"], info["properties"]["a"]) == (False, ["day"], "b")
    assert info["schema"] == {"id": "int64", "tags": "map<string,list<decimal(9,2)>>", "day": "date"}
    hive.append_partition("default", "t", ["2013-01-01"])
    metastore.call("rename_table", table="default.t", new_name="other.u")
    assert hive.get_all_databases() == ["default", "other"]
    assert hive.get_partitions("other", "u", -1)[0].sd.location == f"file:{lake}/default.db/t/day=2013-01-01"


def test_a_drop_leaves_the_files_and_a_new_transactional_table_never_meets_them(hive, lake):
    hive.create_table(table("t"))
    assert read(hive, "t").tableType == "EXTERNAL_TABLE"
    (lake / "default.db/t/rows").touch()
    hive.drop_table("default", "t", True)
    assert (lake / "default.db/t/rows").exists()
    hive.create_table(table("t", **INSERT_ONLY))
    assert read(hive, "t").sd.location != f"file:{lake}/default.db/t"


def test_a_taken_location_is_not_reported_as_a_taken_name(hive):
    hive.create_table(table("t", location="s3a://bucket/t"))
    with pytest.raises(t.InvalidObjectException, match=r"belongs to default\.t"):
        hive.create_table(table("u", location="s3a://bucket/t/u"))


def test_another_catalog_is_apart(hive):
    hive.create_database(t.Database("air", catalogName="spark"))
    assert (hive.get_databases("@spark#"), hive.get_databases("@hive#")) == (["air"], ["default"])
    assert hive.get_database("@spark#air").catalogName == "spark"
    with pytest.raises(t.NoSuchObjectException):
        hive.get_database("spark.air")


def test_every_kind_of_column_figure_survives_a_round_trip(hive, metastore):
    columns = [
        column("a", "boolean", booleanStats=t.BooleanColumnStatsData(5, 4, 1)),
        column("b", "int", longStats=t.LongColumnStatsData(-3, 7, 1, 4)),
        column("c", "double", doubleStats=t.DoubleColumnStatsData(None, None, 10, 0)),
        column("d", "varchar(9)", stringStats=t.StringColumnStatsData(9, 2.5, 0, 3)),
        column("e", "binary", binaryStats=t.BinaryColumnStatsData(4, 1.5, 2)),
        column(
            "f",
            "decimal(9,2)",
            decimalStats=t.DecimalColumnStatsData(
                t.Decimal(scale=2, unscaled=b"\xfe\x0c"), t.Decimal(scale=2, unscaled=b"\x00\x80"), 0, 2
            ),
        ),
        column("g", "date", dateStats=t.DateColumnStatsData(t.Date(-1), t.Date(15706), 0, 2)),
        column("h", "timestamp", timestampStats=t.TimestampColumnStatsData(t.Timestamp(-1), t.Timestamp(9), 0, 2)),
    ]
    hive.create_table(table("t", fields(**{one.colName: one.colType for one in columns}), numRows="10", **ACCURATE))
    hive.update_table_column_statistics(of_table("t", *columns))
    found = column_figures(hive, "t", list("abcdefgh"))
    assert (found.tableStats, found.isStatsCompliant) == (columns, True)
    answers = metastore.call("aggregate", table="t", expressions=["count(*)", "min(b)", "count(e)"])
    assert list(answers.values()) == [10, -3, 8]

    retyped = read(hive, "t")
    retyped.sd.cols[1].type = "string"
    hive.alter_table("default", "t", retyped)
    assert column_figures(hive, "t", ["b"]).tableStats == []


def ids(low, high):
    return column("id", "bigint", longStats=t.LongColumnStatsData(low, high, 0, high - low + 1))


def write(hive, txn, rows, figures):
    """Reports figures as Hive does, in two calls."""
    write_id, new = allocate(hive, txn, "t"), read(hive, "t")
    new.parameters |= {"numRows": str(rows), **ACCURATE}
    hive.alter_table_req(t.AlterTableRequest(dbName="default", tableName="t", table=new, writeId=write_id))
    hive.set_aggr_stats_for(t.SetPartitionsStatsRequest([of_table("t", figures)], writeId=write_id, engine="hive"))


def test_a_transactions_figures_count_from_its_commit_and_for_those_who_see_it(hive, metastore):
    hive.create_table(table("t", numRows="0", **ACCURATE, **INSERT_ONLY))
    before, first = metastore.call("get_valid_write_ids", table="t")["text"], open_txn(hive)
    write(hive, first, 3, ids(1, 3))
    assert read(hive, "t").parameters["numRows"] == "0"
    hive.commit_txn(t.CommitTxnRequest(first))

    aborted = open_txn(hive)
    write(hive, aborted, 9, ids(1, 9))
    hive.abort_txn(t.AbortTxnRequest(aborted))
    after = metastore.call("get_valid_write_ids", table="t")["text"]
    current, old = read(hive, "t", validWriteIdList=after), read(hive, "t", validWriteIdList=before)
    assert (current.isStatsCompliant, current.parameters["numRows"]) == (True, "3")
    assert json.loads(current.parameters["COLUMN_STATS_ACCURATE"])["COLUMN_STATS"] == {"id": "true"}
    assert column_figures(hive, "t", ["id"], validWriteIdList=after) == t.TableStatsResult([ids(1, 3)], True)
    assert not old.isStatsCompliant
    assert "COLUMN_STATS_ACCURATE" not in old.parameters
    assert column_figures(hive, "t", ["id"], validWriteIdList=before) == t.TableStatsResult([], False)


def test_concurrent_writers_leave_figures_stale_and_an_old_copy_cannot_revive_them(hive):
    hive.create_table(table("t", numRows="0", **ACCURATE, **INSERT_ONLY))
    old_copy, txns = read(hive, "t"), [open_txn(hive), open_txn(hive)]
    for txn in txns:
        write(hive, txn, 3, ids(1, 3))
    for txn in txns:
        hive.commit_txn(t.CommitTxnRequest(txn))
    hive.alter_table("default", "t", old_copy)
    assert not read(hive, "t").isStatsCompliant
    with pytest.raises(t.InvalidObjectException, match="open write id"):
        hive.update_table_column_statistics(of_table("t", ids(1, 3)))


def test_write_ids_tell_the_open_from_the_aborted(hive):
    txns = hive.open_txns(t.OpenTxnRequest(10, "ada", "h")).txn_ids
    with pytest.raises(t.NoSuchTxnException):
        hive.allocate_table_write_ids(t.AllocateTableWriteIdsRequest("default", "t", [*txns, 99]))
    hive.allocate_table_write_ids(t.AllocateTableWriteIdsRequest("default", "t", txns))
    hive.abort_txns(t.AbortTxnsRequest([txns[0], txns[8]]))
    hive.commit_txn(t.CommitTxnRequest(txns[9]))
    (found,) = hive.get_valid_write_ids(t.GetValidWriteIdsRequest(["default.t"])).tblValidWriteIds
    assert found == t.TableValidWriteIds("default.t", 10, list(range(1, 10)), 2, b"\x01\x01")


def test_a_remote_worker_takes_a_job_through_the_queue(hive):
    def states():
        return [(job.state, job.runAs, job.errorMessage) for job in hive.show_compact(t.ShowCompactRequest()).compacts]

    for partition in ["p=1", "p=2"]:
        hive.compact(t.CompactionRequest("default", "t", partition, t.CompactionType.MINOR))
    first, second, none = (hive.find_next_compact2(t.FindNextCompactRequest("host-1")).ci for _ in range(3))
    assert (first.partitionname, first.workerId, none) == ("p=1", "host-1", None)
    first.runas, second.errorMessage = "ada", "no room"
    hive.update_compactor_state(first, open_txn(hive))
    assert hive.find_columns_with_stats(first) == []
    hive.mark_compacted(first)
    hive.mark_failed(second)
    assert states() == [("ready for cleaning", "ada", None), ("failed", None, "no room")]
    with pytest.raises(t.MetaException, match="failed"):
        hive.mark_compacted(second)
    hive.mark_cleaned(first)
    assert states()[0][0] == "succeeded"
