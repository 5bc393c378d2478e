"""Python's objects in frames and filters, and the frames that a scan gives."""

import collections
import datetime as dt
import math
import pathlib
import uuid
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generated import exact

import txnstore
from support import column, rows

NEW_YORK = zoneinfo.ZoneInfo("America/New_York")
LOCAL = dt.datetime(2024, 1, 1, 9, 30)
INSTANT = LOCAL.replace(tzinfo=NEW_YORK)
TWICE = dt.datetime(2013, 11, 3, 1, 30, tzinfo=NEW_YORK)
TICK = 1_700_000_000_000_000_123
ID = uuid.UUID(int=7)


@pytest.fixture
def store(memory):
    return memory


def objects(*values):
    return pd.DataFrame({"x": pd.Series(values, dtype=object)})


def categories(*values):
    return pd.DataFrame({"x": pd.Categorical.from_codes(range(len(values)), pd.Index(values, dtype=object))})


def polars_objects(*values):
    return pl.DataFrame([pl.Series("x", values, dtype=pl.Object)])


def lazy_objects(*values):
    return polars_objects(*values).lazy()


def written(store, data, kind=None):
    table = store.create_table("t", schema=kind and {"x": kind})
    table.append(data)
    return table


def stored(table):
    return table.scan().to_arrow()["x"]


def cyclic():
    value = []
    value.append(value)
    return value


FRAMES = [objects, categories, polars_objects, lazy_objects]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("kind", "values", "wanted"),
    [
        ("timestamp[us]", [LOCAL.date(), LOCAL], [dt.datetime(2024, 1, 1), LOCAL]),
        ("timestamp[ns,UTC]", [pd.Timestamp(TICK, tz="Asia/Tokyo"), pd.Timestamp(1, tz="UTC")], [TICK, 1]),
        ("duration[ns]", [dt.timedelta(microseconds=-1), pd.Timedelta(1)], [-1000, 1]),
        ("decimal(50,1)", [10**45, Decimal("1.50"), 0.1], [10**45, Decimal("1.5"), Decimal("0.1")]),
        ("uint64", [2**64 - 1, np.int8(1), 2.0], [2**64 - 1, 1, 2]),
        ("binary", [ID, b"a"], [ID.bytes, b"a"]),
        ("string", [pathlib.PurePath("a"), "b"], ["a", "b"]),
    ],
)
def test_objects_meet_the_declared_type(store, frame, kind, values, wanted):
    found = stored(written(store, frame(*values), kind))
    assert found.combine_chunks() == pa.array(wanted, found.type)


@pytest.mark.parametrize("frame", [objects, polars_objects])
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("timestamp[us,UTC]", [INSTANT, LOCAL]),
        ("timestamp[us]", [LOCAL, INSTANT]),
        ("timestamp[us]", [LOCAL, pd.Timestamp(TICK)]),
        ("date", [LOCAL.date(), LOCAL]),
        ("date", [LOCAL.date(), 5]),
        ("time[us]", [dt.time(1), dt.time(1, tzinfo=dt.UTC)]),
        ("duration[ns]", [dt.timedelta(1), np.timedelta64(1, "M")]),
        ("float64", [0.5, 2**53 + 1]),
        ("float64", [0.5, 10**40]),
        ("binary", [b"a", "b"]),
        ("int64", [1, object()]),
        ("list<int64>", [[1], cyclic()]),
        ("list<string>", [["a"], ["\ud800"]]),
        ("struct<a:int64>", [{"a": 1}, {"b": 1}]),
        (None, [INSTANT, LOCAL]),
        (None, [[], cyclic()]),
        (None, [LOCAL.date(), 5]),
    ],
)
def test_an_object_that_does_not_fit_is_named(store, frame, kind, values):
    with pytest.raises(txnstore.InvalidArgumentError, match=r'column "x".*row 1') as refusal:
        written(store, frame(*values), kind)
    assert (refusal.value.context["column"], refusal.value.context["row"]) == ("x", 1)
    assert store.table("t").history() == []


@pytest.mark.parametrize(
    "values",
    [
        [1, None, math.nan],
        [1, 2.5],
        [np.int32(1)],
        [Decimal("1.5"), Decimal("22.25"), Decimal("NaN")],
        [INSTANT, pd.NaT],
        [LOCAL.date(), None],
        [ID],
        [np.array([1.5, math.nan], "float32"), None],
        [[1.5, math.nan], ()],
        [{"b": 1, "a": INSTANT}, {"c": pd.NA}],
        [[]],
        [None],
    ],
    ids=repr,
)
def test_a_new_column_gets_pyarrows_type_where_that_is_exact(store, values):
    usual = store.create_table("usual")
    usual.append(pa.Table.from_pandas(objects(*values)))
    assert stored(written(store, objects(*values))) == stored(usual)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([pd.Timestamp(TICK)], pa.array([TICK], pa.timestamp("ns"))),
        ([pd.Timedelta(1)], pa.array([1], pa.duration("ns"))),
        ([2**63], pa.array([2**63], pa.uint64())),
        ([{1: 2}], pa.array([[(1, 2)]], pa.map_(pa.int64(), pa.int64()))),
    ],
)
def test_otherwise_its_values_decide(store, values, wanted):
    assert stored(written(store, objects(*values))).combine_chunks() == wanted


def test_long_columns_of_objects_stay_beside_their_rows(store):
    count = 20_000
    halves = [pl.DataFrame({"n": range(start, end)}) for start, end in [(0, 9000), (9000, count)]]
    numbers = pl.Series("x", list(range(count)), dtype=pl.Object)
    frame = pl.concat(halves, rechunk=False).with_columns(numbers, numbers.alias("new"))
    table = store.create_table("t", schema={"n": "int64", "x": "int16"})
    table.append(frame, add_columns=True)
    assert table.scan().to_arrow().to_pydict() == {key: list(range(count)) for key in ["n", "x", "new"]}
    with pytest.raises(txnstore.InvalidArgumentError, match=f"row {count}"):
        table.append(objects(*range(count), 2**15))


def test_a_write_leaves_its_frame_alone(store):
    frame = objects(Decimal(1), 2).rename_axis("id")
    before = frame.copy()
    written(store, frame)
    pd.testing.assert_frame_equal(frame, before)


def test_objects_meet_the_type_that_their_transaction_sees(store):
    table = store.create_table("t")
    with store.transaction() as txn:
        txn.append("t", rows(x=pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64()))))
        txn.append("t", objects({"b": 2}))
    assert stored(table).to_pylist() == [[("a", 1)], [("b", 2)]]


def test_looking_up_the_types_opens_no_transaction(store):
    store.create_table("t", schema={"x": "int64"})
    with store.transaction() as txn:
        with pytest.raises(txnstore.InvalidArgumentError):
            txn.append("t", objects(1, "a"))
        assert "not yet used" in repr(txn)


def test_polars_addresses_are_never_stored(store):
    table = store.create_table("t")
    with pytest.raises(txnstore.InvalidArgumentError, match='column "x" holds Python objects'):
        table.append(lazy_objects(ID).collect_batches())
    table.append(polars_objects(ID))
    assert stored(table).to_pylist() == [ID]


def test_polars_128_bit_integers(store):
    frame = pl.DataFrame({"x": pl.Series([10**30], dtype=pl.Int128)})
    assert stored(written(store, frame, "decimal(38,0)")).to_pylist() == [10**30]


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (pd.date_range("2024-01-01", periods=2), "no name"),
        (pd.Index(["a", "b"]), "no name"),
        (pd.Index([0.5, 1]), "no name"),
        (pd.CategoricalIndex([1, 2]), "no name"),
        (pd.MultiIndex.from_arrays([[1, 2], ["a", "b"]], names=["id", None]), "no name"),
        (pd.Index([9, 8], name="n"), "values differ"),
    ],
)
def test_an_index_that_would_be_lost_is_refused(store, index, cause):
    frame = pd.DataFrame({"n": [8, 9]}, index=index)
    with pytest.raises(txnstore.InvalidArgumentError, match=rf"{cause}.*reset_index\(drop=True\)"):
        written(store, frame)
    assert store.table("t").append(frame.reset_index(drop=True)).rows == 2


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([2**53 + 1, math.nan], dtype=object, name="x"),
        pd.MultiIndex([[2**53 + 1], [0]], [[0, -1], [0, 0]], names=["x", None]),
    ],
)
def test_a_named_index_keeps_its_values(store, index):
    assert stored(written(store, pd.DataFrame({"n": [8, 9]}, index=index))).to_pylist() == [2**53 + 1, None]


def test_a_series_of_objects_is_no_table(store):
    with pytest.raises(txnstore.InvalidArgumentError, match="not a Series"):
        written(store, pd.Series([{"x": LOCAL.date()}, {"x": LOCAL}]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pd.DataFrame({"x": pd.period_range("2024-01", periods=2, freq="M")}), "to_timestamp"),
        (pd.DataFrame({"n": [1]}, pd.period_range("2024-01", periods=1, freq="D", name="x")), "to_timestamp"),
        (objects("a", "\ud800"), "row 1: text holds a lone surrogate"),
        (pl.DataFrame([pl.Series("x", [[1]], pl.List(pl.Int128))]), "Arrow has no such type"),
    ],
)
def test_a_column_that_cannot_be_kept_is_named(store, data, cause):
    with pytest.raises(txnstore.InvalidArgumentError, match=cause) as refusal:
        written(store, data)
    assert refusal.value.context["column"] == "x"


def test_a_null_row_in_a_stream_of_structs_shows_nothing_under_it(store):
    structs = pa.StructArray.from_arrays([pa.array([1, 2])], ["x"], mask=pa.array([False, True]))
    assert stored(written(store, pa.chunked_array([structs]))).to_pylist() == [1, None]


def test_numpy_arrays_keep_their_values(store):
    table = written(store, objects(np.array([0.1], "f4"), [np.float32(0.2)]), "list<decimal(38,18)>")
    table.append(objects(np.array([3], ">i4")))
    assert sorted(stored(table).to_pylist()) == [[Decimal("0.1")], [Decimal("0.2")], [3]]


def test_an_index_that_loses_nothing_is_left_out(store):
    frame = pd.DataFrame({"x": [1.5, math.nan], 0: [Decimal(1), 2]})
    table = written(store, frame.set_index("x", drop=False))
    table.append(frame.set_axis(["a", "b"]).iloc[:0])
    assert table.scan().to_arrow().to_pydict() == {"x": [1.5, None], "0": [1, 2]}


NANOS = pa.array([TICK - 123, TICK], pa.timestamp("ns"))
SPANS = pa.array([10**9, 10**9 + 1], pa.duration("ns"))
WIDE = pa.array([10**40, 10**40 + 1], pa.decimal256(50, 0))
TENTHS = pa.array([Decimal("0.10000000149011612"), Decimal("0.1")], pa.decimal128(38, 18))

# In each, the value is that of the second row alone.
FILTERS = [
    (NANOS, pd.Timestamp(TICK)),
    (NANOS, np.datetime64(TICK, "ns")),
    (NANOS, np.array([TICK], "datetime64[ns]")),
    (NANOS, pd.DatetimeIndex([TICK])),
    (NANOS, pl.Series([TICK]).cast(pl.Datetime("ns"))),
    (NANOS, NANOS[1]),
    (NANOS, {"timestamp": "2023-11-14T22:13:20.000000123"}),
    (NANOS, [{"timestamp": "2023-11-14T22:13:20.000000123"}]),
    (pa.array([1000, 1999], pa.time64("ns")), pa.scalar(1999, pa.time64("ns"))),
    (pa.array([TWICE, TWICE.replace(fold=1)]), TWICE.replace(fold=1)),
    (pa.array([dt.date(2024, 1, 2), dt.date(2024, 1, 1)]), np.datetime64("2024-01")),
    (WIDE, 10**40 + 1),
    (WIDE, Decimal(10**40 + 1)),
    (pa.array([1, 10**30], pa.decimal128(38, 0)), 10**30),
    (pa.array([1152921504606847000, 2**60]), float(2**60)),
    *[(TENTHS, tenth) for tenth in [np.float32(0.1), np.array([0.1], "f4"), pa.scalar(0.1, pa.float32())]],
    (TENTHS, pa.array([0.1], pa.float32())),
    (pa.array([1, 2]), {2}),
    (pa.array([1, 2]), pa.chunked_array([[2], [3]])),
    (pa.array([1, None]), np.ma.masked_array([1], mask=[True])),
    (pa.array([1, None]), pd.Series([math.nan])),
    (pa.array(["a", None]), pd.Series([math.nan, "b"], dtype=object)),
    (pa.array(["a", "b"]), pd.Categorical(["b"], categories=["a", "b"])),
]
ROW_FILTERS = [
    (SPANS, pd.Timedelta(10**9 + 1)),
    (SPANS, np.timedelta64(10**9 + 1, "ns")),
    (pa.array([1, -1], pa.duration("us")), dt.timedelta(microseconds=-1)),
    (pa.array([None, math.nan]), math.nan),
    (pa.array([None, math.nan]), pl.Series([math.nan])),
    (pa.array([math.nan, None]), pd.Series([math.nan])),
    (pa.array([bytes(16), ID.bytes], pa.uuid()), ID),
    (pa.array([bytes(16), ID.bytes], pa.uuid()), polars_objects(ID)["x"]),
    (pa.array([0.1, float(np.float32(0.1))]), np.float32(0.1)),
    (pa.array([[2, 1], [1, 2]]), (1, 2)),
    (pa.array([[2, 1], [1, 2]]), pl.Series([1, 2])),
    (pa.array([[[]], [[1]]]), pl.Series([[1]])),
    (pa.array([[1], None]), pa.nulls(1)),
    (pa.array([[2, 1], [1, 2]]), np.array([[1, 2], [3, 4]])),
    (pa.array([[None], None], pa.list_(pa.int64())), objects(None)["x"]),
    (pa.array([{"date": "2013-01-02"}, {"date": "2013-01-01"}]), {"date": "2013-01-01"}),
    (pa.array([[("a", 2)], [("a", 1)]], pa.map_(pa.string(), pa.int8())), collections.UserDict(a=1)),
]


@pytest.mark.parametrize(("values", "value"), FILTERS + ROW_FILTERS)
def test_a_filter_finds_only_its_own_value(store, values, value):
    table = written(store, rows(x=values, n=[1, 2]))
    table.delete({"x": value})
    assert column(table) == [1]


@pytest.mark.parametrize(("values", "value"), FILTERS)
def test_so_does_a_selection_of_partitions(store, values, value):
    table = store.create_table("t", partition_keys=["x"])
    table.append(rows(x=values, n=[1, 2]))
    assert column(table.scan(partitions={"x": value})) == [2]
    table.delete({"x": value})
    assert column(table) == [1]


@pytest.mark.parametrize("values", [[[None], None, [1]], [[], [1]], [[[]], [], [[1]]], [[None], None]], ids=str)
def test_a_polars_list_that_may_be_a_column_is_refused(store, values):
    table = written(store, rows(x=values, n=range(len(values))))
    cell = table.scan().to_polars()["x"][0]
    with pytest.raises(txnstore.InvalidArgumentError, match="any_of"):
        table.delete({"x": cell})
    table.delete({"x": {"any_of": [cell]}})
    assert stored(table).to_pylist() == values[1:]


def test_a_column_of_text_selects_partitions_whatever_its_first_row(store):
    table = store.create_table("t", partition_keys=["x"])
    table.append(rows(x=[dt.date(2024, 1, 2), dt.date(2024, 1, 1), None], n=[1, 2, 3]))
    table.delete({"x": pa.array([None, "2024-01-01"])})
    assert column(table) == [1]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"x": pd.DataFrame({"x": ["a"]})}, "one of its columns"),
        ({"x": rows(x=["a"])}, "one of its columns"),
        ({"x": iter(["a"])}, "cannot be used"),
        ({"x": np.complex64(1)}, "cannot be used"),
        ({"x": np.datetime64(1, "ps")}, "finer than a nanosecond"),
        ({"x": cyclic()}, "cyclic"),
        ({1: "a"}, "must be text"),
        ("x", "expected a condition"),
        (5, "mapping"),
    ],
)
def test_a_filter_that_is_no_value_is_refused(store, where, cause):
    table = written(store, rows(x=["x", "a"]))
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        table.delete(where)
    assert len(stored(table)) == 2


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (pa.array([1, None]), "float64"),
        (pa.array([2**53 + 1, None]), "Int64"),
        (pa.array([1.5, None]), "float64"),
        (pa.array([math.nan, None]), "double[pyarrow]"),
        (pa.array([[2**53 + 1, None]]), "object"),
        (pa.array([{"a": 2**53 + 1}, None]), "object"),
        (pa.array([[1.5, 2.5], None], pa.list_(pa.float32(), 2)), "object"),
        (pa.array([1000], pa.time64("ns")), "object"),
        (pa.array([2**31 - 1], pa.date32()), "date32[day][pyarrow]"),
        (pa.array([{"a": TICK}], pa.struct({"a": pa.timestamp("ns")})), "struct<a: timestamp[ns]>[pyarrow]"),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value.type),
)
def test_to_pandas_keeps_the_usual_dtype_where_it_is_exact(store, values, dtype):
    table = written(store, rows(before=range(len(values)), x=values, after=["a"] * len(values)))
    frame = table.scan().to_pandas()
    assert (list(frame.columns), str(frame["x"].dtype)) == (["before", "x", "after"], dtype)
    table.overwrite(frame)
    assert list(map(exact, stored(table))) == list(map(exact, values))


def test_an_aggregate_is_not_cut_to_microseconds(store):
    table = written(store, rows(x=pa.array([1000, 1999], pa.time64("ns"))))
    assert table.aggregate(["min(x)"]) == {"min(x)": dt.time(microsecond=1)}
    with pytest.raises(txnstore.StatsUnavailableError, match="Python cannot hold"):
        table.aggregate(["max(x)"])


def test_an_upsert_erases_no_field_that_a_dict_leaves_out(store):
    table = store.create_table("t")
    table.append(rows(x=[{"a": 1, "b": 2}, {"a": 2, "b": None}], id=[1, 2]))
    with pytest.raises(txnstore.InvalidArgumentError, match='row 1: field "b"'):
        table.upsert(objects({"a": 8}, {"a": 9}).assign(id=[2, 1]), on=["id"])
    table.upsert(objects({"a": 8}, {"a": 9, "b": 3}).assign(id=[2, 1]), on=["id"])
    assert sorted(stored(table).to_pylist(), key=str) == [{"a": 8, "b": None}, {"a": 9, "b": 3}]
