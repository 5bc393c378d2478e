"""analyze, file skipping, and Gravitino's named statistics."""

import datetime
import os
import pickle

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import txnstore
from support import column, rows


def values(statistics):
    return {name: statistic.value for name, statistic in statistics.items()}


def test_distinct_counts_on_the_flights_are_within_two_percent(store, flights):
    table = store.create_table("air.flights", partition_keys=["month"])
    table.append(flights)
    steps = []
    assert table.analyze(progress=steps.append) == {"partitions": 12, "files": 12, "rows": len(flights)}
    assert (steps[-1].stage, steps[-1].fraction) == ("analyze", 1)
    for partition, part in [(None, flights), ("month=7", flights.filter(pc.field("month") == 7))]:
        columns = store.ops.get_table_statistics("air.flights", partition=partition).columns
        for name in flights.column_names:
            assert columns[name].distinct_count == pytest.approx(pc.count_distinct(part[name]).as_py(), rel=0.02), name


def test_distinct_counts_outlast_a_compaction_but_not_a_write(store, events):
    def distinct(**reader):
        return store.ops.get_table_statistics("app.events", **reader).columns["n"].distinct_count

    events.append(rows(day=[1, 2], n=[20, None]))
    assert distinct() is None
    events.analyze()
    events.compact()
    assert distinct() == 3
    events.append(rows(day=[2], n=[30]))
    assert (distinct(), distinct(partition="day=1")) == (None, 3)
    with store.read() as older:
        events.append(rows(day=[2], n=[40]))
        events.analyze(partitions={"day": 2})
        assert (distinct(), distinct(txn_id=older.txn_id)) == (5, None)


def test_analyze_counts_lengths_trues_and_odd_floats(store):
    table = store.create_table("t")
    nan = float("nan")
    table.append(rows(s=["a", "éé", None, "a"], b=[True, True, False, None], f=[0.0, -0.0, nan, -nan], x=[[1]] * 4))
    table.analyze()
    s, b, f, x = map(store.ops.get_table_statistics("t").columns.get, "sbfx")
    assert (s.max_length, s.avg_length, s.distinct_count, b.true_count, b.distinct_count) == (4, 2, 2, 2, 2)
    assert (f.distinct_count, x.distinct_count, x.null_count) == (2, None, 0)


def test_a_refusal_says_what_would_mend_it_and_analyze_does(store, events):
    with store.transaction() as txn:
        path = os.path.join(txn.write_dir("app.events", {"day": 3}), "f.parquet")
        pl.DataFrame({"n": [30]}).write_parquet(path)
        txn.add_files("app.events", [{"name": "f.parquet", "size": os.path.getsize(path)}], partition={"day": 3})
    with pytest.raises(txnstore.StatsUnavailableError, match="run analyze") as refusal:
        events.aggregate(["sum(n)"])
    assert (refusal.value.context["partition"], refusal.value.context["column"]) == ("day=3", "n")
    assert values(events.list_statistics())["row_count"] is None
    assert store.ops.get_table_statistics("app.events").reason == "not_accurate"
    events.analyze()
    assert events.aggregate(["sum(n)", "count(*)"]) == {"sum(n)": 71, "count(*)": 4}


def test_engines_open_only_the_files_that_can_match(store):
    table = store.create_table("t")
    for n in [[1, 2], [10, None], [20, 21]]:
        table.append(rows(n=n))
    dataset = table.dataset()
    hidden = [dataset.files[0], dataset.files[2]]
    for path in hidden:
        os.rename(path, path + ".away")
    assert duckdb.sql("select n from dataset where n between 5 and 15").fetchall() == [(10,)]
    assert pl.scan_pyarrow_dataset(dataset).filter(pl.col("n") == 10).collect()["n"].to_list() == [10]
    assert dataset.to_table(filter=pc.field("n").is_null())["n"].to_pylist() == [None]
    for path in hidden:
        os.rename(path + ".away", path)


def test_values_keep_their_types_and_audits_their_creator(store, events):
    given = {
        "custom-": True,
        "custom-l": -(2**63),
        "custom-d": 1.0,
        "custom-s": "",
        "custom-o": {"date": [[1], [2, 3]]},
    }
    store.ops.grant("ana", "modify", table="app.events")
    events.update_statistics(given)
    store.acting_as("ana").table("app.events").update_statistics({"custom-s": "é"})
    listed = events.list_statistics()
    assert repr({name: listed[name].value for name in given}) == repr(given | {"custom-s": "é"})
    assert listed["custom-s"].audit["last_modifier"] == "ana" != listed["custom-s"].audit["creator"]
    assert (listed["row_count"].value, listed["row_count"].reserved, listed["row_count"].modifiable) == (3, True, False)


def nested(depth):
    return [nested(depth - 1)] if depth else 1


CYCLE = []
CYCLE.append(CYCLE)
BAD_VALUES = [None, [], {}, [1, 2.0], [[1], ["a"]], [{"a": 1}, {"b": 1}], {"a": None}, 2**63, 2**64, float("nan")]
BAD_VALUES += [b"x", datetime.date.today(), {1: 2}, "x" * (2**20 + 1), nested(33), CYCLE, object()]


@pytest.mark.parametrize("value", BAD_VALUES, ids=range(len(BAD_VALUES)))
def test_a_value_outside_gravitinos_types_is_refused_by_name(store, events, value):
    batch = {"custom-good": 1, "custom-bad": value}
    with pytest.raises(txnstore.InvalidArgumentError, match="custom-bad"):
        events.update_statistics(batch)
    with pytest.raises(txnstore.InvalidArgumentError, match="custom-bad"):
        events.update_partition_statistics({"a": {"custom-good": 1}, "b": batch})
    with store.transaction() as txn, pytest.raises(txnstore.InvalidArgumentError, match="custom-bad"):
        txn.update_statistics("app.events", batch)
    assert "custom-good" not in events.list_statistics()
    assert list(events.list_partition_statistics()) == ["day=1", "day=2"]


def test_names(events):
    events.update_statistics({"custom-" + "é" * 121: nested(32)})
    for name in ["Custom-a", "a", "custom-" + "é" * 122, " "]:
        with pytest.raises(txnstore.InvalidArgumentError, match="name"):
            events.update_statistics({name: 1})
    for change in [lambda: events.update_statistics({"total_size": 1}), lambda: events.drop_statistics("total_size")]:
        with pytest.raises(txnstore.UnmodifiableError, match="total_size"):
            change()
    assert not events.drop_statistics(["unprefixed", "x" * 5000])


def test_partitions_are_listed_by_range_with_their_reserved_figures(store, events):
    events.update_partition_statistics({name: {"custom-a": 1} for name in ["day=10", "day=2", "é/'x'"]})

    def names(*bounds, **flags):
        return list(events.list_partition_statistics(*bounds, **flags))

    assert names() == ["day=1", "day=10", "day=2", "é/'x'"]
    assert names("day=1", "day=2") == ["day=1", "day=10"]
    assert names("day=1", "day=2", start_inclusive=False, end_inclusive=True) == ["day=10", "day=2"]
    assert names("z", "a") == names("day=2", "day=2") == []
    assert list(store.ops.list_partition_statistics("app.events", start="day=10", limit=2)) == ["day=10", "day=2"]
    listed = events.list_partition_statistics()
    assert (values(listed["day=10"]), values(listed["day=2"])["row_count"]) == ({"custom-a": 1}, 1)
    assert events.drop_partition_statistics({"day=10": "custom-a", "nowhere": ["custom-a"]})
    assert "day=10" not in names()


def test_custom_statistics_follow_snapshots_and_the_tables_identity(store, events):
    events.update_statistics({"custom-a": 1, "custom-b": 1})
    with store.read() as before:
        events.update_statistics({"custom-a": 2, "custom-c": 2})
        events.update_statistics({"custom-a": 3})
        events.drop_statistics(["custom-b"])
        events.overwrite(rows(day=[1], n=[1]), partitions="all")
        store.maintain(retention_ms=0)
        seen = values(before.list_statistics("app.events"))
        assert (seen["row_count"], seen["custom-a"], seen["custom-b"], "custom-c" in seen) == (3, 1, 1, False)
    store.rename_table("app.events", "app.kept")
    assert values(store.table("app.kept").list_statistics())["custom-a"] == 3
    store.drop_table("app.kept")
    assert list(store.create_table("app.kept").list_statistics()) == ["row_count", "file_count", "total_size"]


def test_expect_lets_only_one_of_two_loaders_commit(store, events):
    first, second = store.transaction(), store.transaction()
    for txn in (first, second):
        txn.append("app.events", rows(day=[9], n=[9]))
        txn.update_statistics("app.events", {"custom-offset": 1}, expect={"custom-offset": None})
    first.commit()
    with pytest.raises(txnstore.WriteConflictError, match="custom-offset"):
        second.commit()
    assert column(events) == [9, 10, 11, 20]


def test_column_stats_accurate():
    text = '{"BASIC_STATS":"true","COLUMN_STATS":{"a":"true","b\\"":"true"}}'
    assert txnstore.format_column_stats_accurate(True, ['b"', "a"]) == text
    assert txnstore.parse_column_stats_accurate(text) == {"basic": True, "columns": ["a", 'b"']}
    assert txnstore.parse_column_stats_accurate('{"COLUMN_STATS":{"a":"false"}}') == {"basic": False, "columns": []}
    assert [txnstore.parse_column_stats_accurate(word).basic for word in ["TRUE", "false", ""]] == [True, False, False]
    with pytest.raises(txnstore.InvalidArgumentError):
        txnstore.parse_column_stats_accurate('{"BASIC_STATS":"yes"}')


def test_a_limited_store_stays_limited_through_every_handle_and_a_pickle(store, events, lake):
    store.ops.grant("ana", "read", table="app.events")
    token = store.ops.create_token("ana")
    for ana in [store.acting_as("ana"), txnstore.open(lake, token=token)]:
        for limited in [ana, pickle.loads(pickle.dumps(ana))]:
            table = limited.table("app.events")
            assert column(table) == [10, 11, 20]
            for change in [table.analyze, limited.maintain, limited.check]:
                with pytest.raises(txnstore.PermissionDeniedError, match='"ana" needs'):
                    change()
            with pytest.raises(txnstore.PermissionDeniedError):
                table.append(pa.table({"day": [1], "n": [1]}))
            limited.close()
    store.ops.grant("ana", "modify", database="app")
    table = store.acting_as("ana").table("app.events")
    table.append(rows(day=[1], n=[1]))
    assert (table.compact().compactions, table.analyze().rows) == (1, 4)


def test_expect_compares_numbers_by_value(store, events):
    def advance(expected):
        with store.transaction() as txn:
            txn.update_statistics("app.events", {"custom-next": 1}, expect={"custom-at": expected})

    events.update_statistics({"custom-at": {"p0": [1.0, 2.0**53]}})
    advance({"p0": [1, 2**53]})
    with pytest.raises(txnstore.WriteConflictError):
        advance({"p0": [1, 2**53 + 1]})


def test_partitions_are_selected_by_their_typed_values_and_by_a_range(memory):
    table = memory.create_table("t", schema={"y": "int64", "on": "date", "n": "int64"}, partition_keys=["y", "on"])
    table.append([{"y": y, "on": on, "n": 1} for y in (1, 2, 10) for on in ("2025-03-01", None)])
    table.update_partition_statistics({name: {"custom-a": 1} for name in ("y=1", "other", "y=3/on=2025-03-01")})

    def names(partitions, *bounds, **more):
        arguments = {"table": "t", "partitions": partitions, **dict(zip(("start", "end"), bounds, strict=False))}
        return [
            name.replace("__HIVE_DEFAULT_PARTITION__", "")
            for name in memory.call("list_partition_statistics", arguments | more)
        ]

    assert names({"y": [10, 1]}) == ["y=1/on=2025-03-01", "y=1/on=", "y=10/on=2025-03-01", "y=10/on="]
    assert names({"y": [10, 1]}, limit=3) == ["y=1/on=2025-03-01", "y=1/on=", "y=10/on=2025-03-01"]
    assert names({"on": "2025-03-01"}, "y=2") == ["y=2/on=2025-03-01", "y=3/on=2025-03-01"]
    assert names({"on": None}, None, "y=2") == ["y=1/on=", "y=10/on="]
    assert names(["y=02/on=2025-03-01", {"y": 4, "on": None}]) == ["y=2/on=2025-03-01"]
    assert names([]) == []
    with pytest.raises(txnstore.InvalidArgumentError, match="not a partition key"):
        table.list_partition_statistics(partitions={"n": 1})
