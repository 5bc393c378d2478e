"""DuckDB, Polars and pandas read back the rows and types that went in."""

import datetime as dt
import math
import os
import random
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from support import SOAK, rows


def test_duckdb(store):
    query = """
        from (values
            (1, 'a/b', 1.50::decimal(18,2), date '2013-01-01', timestamptz '2013-01-01 05:00:00+00', [1, null], {'x': 'é'}, map {'k': 1}, 1::ubigint, 'nan'::double, time '01:02:03'),
            (2, null, null, null, null, null, null, null, null, null, null)
        ) t(id, key, price, day, moment, list, struct, map, big, real, clock)
    """  # noqa: E501
    table = store.create_table("t", partition_keys=["key"])
    table.append(duckdb.sql(query))
    dataset, scan = table.dataset(), table.scan()  # noqa: F841
    for source in ["dataset", "scan"]:
        assert duckdb.sql(f"from {source}").types == duckdb.sql(query).types
        assert duckdb.sql(f"select count(*) from ((from {source}) intersect all ({query}))").fetchall() == [(2,)]
    table.append(duckdb.sql("from scan where id = 1"))
    assert table.aggregate(["count(*)"]) == {"count(*)": 3}


def test_polars(store):
    frame = pl.DataFrame(
        {
            "key": [dt.date(2013, 1, 1), dt.date(2013, 1, 2)],
            "small": pl.Series([1, None], dtype=pl.Int8),
            "text": ["a long string that is not inlined", None],
            "moment": pl.Series([dt.datetime(2013, 1, 1), None]).dt.replace_time_zone("Europe/Paris"),
            "span": [dt.timedelta(seconds=1), None],
            "clock": [dt.time(1, 2, 3), None],
            "price": pl.Series([Decimal("1.50"), None], dtype=pl.Decimal(10, 2)),
            "list": [["x"], None],
            "vector": pl.Series([[1.0, 2.0], None], dtype=pl.Array(pl.Float32, 2)),
            "struct": [{"x": 1}, None],
            "nothing": [None, None],
        }
    )
    table = store.create_table("t", partition_keys=["key"])
    table.append(frame.lazy())
    for found in [
        table.scan().to_polars(),
        pl.DataFrame(table.scan()),
        pl.scan_pyarrow_dataset(table.dataset()).collect(),
    ]:
        assert_frame_equal(found, frame)


def test_pandas(store):
    frame = pd.DataFrame(
        {
            "key": [1, 2],
            "text": ["é", None],
            "real": [1.5, math.inf],
            "flag": [True, False],
            "moment": pd.to_datetime(["2013-01-01 00:00:00.000000001", None]).tz_localize("America/New_York"),
            "span": pd.to_timedelta([1, None], unit="ns"),
            "large": pd.array([2**53 + 1, None], dtype="Int64"),
        }
    )
    table = store.create_table("t", partition_keys=["key"])
    table.append(frame)
    pd.testing.assert_frame_equal(table.scan().to_pandas(), frame)
    assert table.aggregate(["max(moment)"]) == {"max(moment)": frame["moment"][0]}


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (pd.RangeIndex(1, 3, name="id"), {"id": [1, 2]}),
        (pd.Index([7, 5]), {}),
        (pd.MultiIndex.from_arrays([[1, 2], [3, 4]], names=["a", None]), {"a": [1, 2]}),
    ],
)
def test_only_a_named_pandas_index_becomes_a_column(store, index, columns):
    table = store.create_table("t")
    table.append(pd.DataFrame({"n": [8, 9]}, index=index))
    assert table.scan().to_arrow().to_pydict() == {**columns, "n": [8, 9]}


def test_the_flights_come_back_whole(store, flights):
    table = store.create_table("air.flights", partition_keys=["month"])
    table.append(flights)
    order = [(name, "ascending") for name in ["month", "day", "sched_dep_time", "carrier", "flight", "origin"]]
    assert table.scan().to_arrow().sort_by(order) == table.dataset().to_table().sort_by(order) == flights.sort_by(order)
    assert table.scan(columns=["CARRIER", "month"], partitions={"month": 7}).to_arrow().shape == (29425, 2)
    assert table.scan(columns=[]).to_arrow().num_rows == 336776
    with store.read() as snapshot:
        files = duckdb.read_parquet(snapshot.files("air.flights"), hive_partitioning=True)
        assert files.filter("month = 7").aggregate("count(*)").fetchall() == [(29425,)]


def test_a_chunk_with_nan_has_no_bounds_for_a_filter_to_skip_it_by(store):
    table = store.create_table("t")
    table.append(rows(f=[1.0, math.nan]))
    [path] = table.dataset().files
    assert pq.read_metadata(path).row_group(0).column(0).statistics is None
    assert duckdb.read_parquet(path).filter("f > 5").aggregate("count(*)").fetchall() == [(1,)]
    assert table.dataset().count_rows(filter=ds.field("f") != 1.0) == 1


def test_engines_open_only_the_files_that_can_match(store):
    table = store.create_table("t", partition_keys=["k"])
    for n in range(4):
        table.append(rows(k=[n % 2] * 2, n=[10 * n, None], s=[f"s{n}"] * 2))
    dataset = table.dataset()
    for path in dataset.files:
        if "delta_0000003" not in path:
            os.truncate(path, 1)
    assert dataset.to_table(filter=ds.field("n") == 20)["s"].to_pylist() == ["s2"]
    assert duckdb.sql("select s from dataset where n between 15 and 25").fetchall() == [("s2",)]
    assert pl.scan_pyarrow_dataset(dataset).filter(pl.col("s") == "s2").collect().height == 2
    store.drop_table("t")


@pytest.mark.parametrize("seed", range(40 if SOAK else 3))
@pytest.mark.parametrize(
    "pool", [[-1, 0, 3, 7], [-math.inf, -0.0, 0.0, 2.5, math.nan], ["", "a", "b", "z" * 300], [False, True]], ids=repr
)
def test_skipping_never_drops_a_row(store, seed, pool):
    chance, kind = random.Random(seed), pa.array(pool).type
    table, batches = store.create_table("t", schema=pa.schema({"id": pa.int64(), "c": kind})), []
    for batch in range(12):
        values = chance.choices([*pool, None], k=chance.randint(1, 3))
        batches.append(rows(id=[10 * batch + row for row in range(len(values))], c=pa.array(values, kind)))
        table.append(batches[-1])
    c, everything, dataset = ds.field("c"), pa.concat_tables(batches), table.dataset()
    filters = [c.is_null(), c.is_valid(), c.is_null(nan_is_null=True)]
    for value in pool:
        filters += [c == value, c != value, c > value, c >= value]
        # PyArrow's pruning holds every number to be below a literal NaN, where its kernels hold none to be.
        filters += [c < value, c <= value] if value == value else []
        filters += [c.isin([value]), c.isin(pa.array([value, None], kind)), ~c.isin([value]), (c > value) | c.is_null()]
    for wanted in filters + [~wanted for wanted in filters]:
        assert dataset.to_table(filter=wanted)["id"] == everything.filter(wanted)["id"], wanted
