"""Rows, filter values and keys go through one exact cast, and have one equality."""

import datetime as dt
import json
import math
import struct
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import txnstore
from support import column, on_disk, rows

Refused = txnstore.InvalidArgumentError
OTHER_NAN = struct.unpack("d", struct.pack("Q", 0xFFF8000000000001))[0]
ID = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")


def numbered(store, stored, values, **options):
    """A table with these values in `x`, and their places in `n`."""
    table = store.create_table("t", schema={"x": stored, "n": "int64"}, **options)
    table.append(rows(x=values, n=range(len(values))))
    return table


def values_of(table):
    return table.scan().to_arrow().sort_by("n")["x"].to_pylist()


def decimal_from_digits(digits, data_type):
    return pa.Array.from_buffers(data_type, 1, [None, pa.py_buffer(digits.to_bytes(16, "little", signed=True))])


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ("decimal(38,18)", [1e6, 967.79, 0.1 + 0.2], [10**6, Decimal("967.79"), Decimal("0.30000000000000004")]),
        ("decimal(18,2)", [999999999999999.0], [999999999999999]),
        ("decimal(38,18)", pa.array([0.1], pa.float32()), [Decimal("0.1")]),
        ("list<decimal(38,9)>", [[8845215.31]], [[Decimal("8845215.31")]]),
        ("decimal(38,2)", pa.array([Decimal("1.5")], pa.decimal32(2, 1)), [Decimal("1.5")]),
        ("int64", [float(2**60)], [2**60]),
        ("float64", [Decimal("0.1"), Decimal(2**60)], [0.1, 2.0**60]),
        ("timestamp[ms]", pa.array([1], pa.timestamp("s")), [dt.datetime(1970, 1, 1, 0, 0, 1)]),
        ("uuid", [str(ID).upper()], [ID]),
        ("duration[ms]", pa.array([(0, 1, 10**6)], pa.month_day_nano_interval()), [dt.timedelta(1, 0, 1000)]),
        ("map<string,int8>", [[{"key": "a", "value": 1}], None], [[("a", 1)], None]),
        ("list<int8>", pa.array([[1], None, [2, 3]], pa.list_view(pa.int64())), [[1], None, [2, 3]]),
    ],
)
def test_an_exact_value_is_stored_and_is_its_own_key(store, stored, given, expected):
    table = numbered(store, stored, given)
    assert values_of(table) == expected
    table.upsert(rows(x=given, n=range(len(given))), on=["x"])
    assert values_of(table) == expected


@pytest.mark.parametrize(
    ("stored", "bad"),
    [
        ("decimal(18,2)", pa.array([0.1 + 0.2])),
        ("float64", pa.array([Decimal("0.10000000000000000001")])),
        ("decimal(3,0)", decimal_from_digits(1000, pa.decimal128(3, 0))),
        ("time[us]", pa.array([86_400 * 10**6]).view(pa.time64("us"))),
        ("time[ms]", pa.array([-1], pa.int32()).view(pa.time32("s"))),
        ("list<time[ns]>", pa.ListArray.from_arrays([0, 2], pa.array([0, -1]).view(pa.time64("ns")))),
        ("date", pa.array([1]).view(pa.date64())),
        ("timestamp[ms]", pa.array([1]).view(pa.date64())),
        ("duration[us]", pa.array([(1, 0, 0)], pa.month_day_nano_interval())),
        ("string", pa.array([b"\xff"]).view(pa.string())),
        ("uuid", pa.array([ID.hex])),
        ("uuid", pa.array([b"short"])),
        ("json", pa.array(["not json"])),
        ("json", pa.array([""], pa.json_())),
        ("json", pa.array(["NaN"]).dictionary_encode()),
        ("struct<a:list<json>>", pa.array([{"a": ["1", "{"]}])),
        ("map<string,json>", pa.array([[("a", "1 2")]], pa.map_(pa.string(), pa.string()))),
        ("fixed_size_list<int8,2>", pa.array([[1]])),
        ("fixed_size_list<int8,2>", pa.array([[1, 1000]], pa.list_(pa.int64(), 2))),
        ("int64", pa.array(["1"])),
    ],
)
def test_a_bad_value_is_refused_with_its_column_and_its_row_in_the_whole_input(store, stored, bad):
    table = store.create_table("t", schema={"x": stored})
    given = pa.chunked_array([pa.nulls(5, bad.type), pa.concat_arrays([pa.nulls(2, bad.type), bad])])
    with pytest.raises(Refused, match='column "x": row 7: ') as refusal:
        table.append(rows(x=given))
    assert (refusal.value.context["column"], refusal.value.context["row"], on_disk(table)) == ("x", 7, [])


def test_a_bad_key_is_refused_with_its_row(store):
    table = store.create_table("t", partition_keys=["key"])
    with pytest.raises(Refused, match='row 70000: partition key "key"'):
        table.append(rows(key=["a"] * 70_000 + ["z" * 300], n=range(70_001)))
    with pytest.raises(Refused, match="row 2: the data repeats the key"):
        table.upsert(rows(key=["a"] * 3, n=[1, 2, 1]), on=["n"])


def test_json_is_checked_in_the_write_that_fixes_its_type(store):
    table = store.create_table("t")
    table.append(rows(n=[1], x=pa.nulls(1, pa.string())))
    with pytest.raises(Refused, match="is not JSON"):
        table.append(rows(n=[2], x=pa.array(["{"], pa.json_())))


def test_an_open_part_gets_its_type_while_another_is_cast(store):
    table = numbered(store, "struct<open:null,id:uuid>", [{"id": str(ID), "open": 1.5}])
    assert values_of(table) == [{"open": 1.5, "id": ID}]


HIDDEN = pa.array([True, False])


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        ("struct<a:int8>", pa.StructArray.from_arrays([pa.array([1000, 1])], ["a"], mask=HIDDEN)),
        ("struct<a:json>", pa.StructArray.from_arrays([pa.array(["{", "1"])], ["a"], mask=HIDDEN)),
        ("list<int8>", pa.ListArray.from_arrays([0, 1, 2], [1000, 1], mask=HIDDEN)),
        ("fixed_size_list<int8,1>", pa.FixedSizeListArray.from_arrays(pa.array([1000, 1]), 1, mask=HIDDEN)),
        ("fixed_size_list<int8,1>", pa.ListArray.from_arrays([0, 2, 3], [1000, 1000, 1], mask=HIDDEN)),
        ("map<string,int8>", pa.MapArray.from_arrays([0, 1, 2], ["a", "b"], [1000, 1], mask=HIDDEN)),
    ],
)
def test_what_lies_under_a_null_plays_no_part(store, stored, given):
    table = numbered(store, stored, given)
    assert values_of(table) == given.to_pylist()
    table.upsert(rows(x=given[:1], n=[2]), on=["x"])
    assert column(table) == [1, 2]


FLOAT_MAP = pa.map_(pa.string(), pa.float64())


@pytest.mark.parametrize(
    ("stored", "data_type", "value", "equal", "other"),
    [
        ("list<float32>", None, [0.0, math.nan], [-0.0, OTHER_NAN], [0.0, None]),
        ("fixed_size_list<float64,2>", None, [0.0, math.nan], [-0.0, OTHER_NAN], [math.nan, 0.0]),
        ("struct<a:list<float64>>", None, {"a": [math.nan]}, {"a": [OTHER_NAN]}, {"a": None}),
        ("map<string,float64>", FLOAT_MAP, {"a": 0.0, "b": 1.0}, {"b": 1.0, "a": -0.0}, {"a": 1.0, "b": 0.0}),
        ("list<null>", None, [None], [None], [None, None]),
    ],
)
def test_keys_and_filters_have_one_equality_at_any_depth(store, stored, data_type, value, equal, other):
    table = numbered(store, stored, pa.array([value, other, None], data_type))
    with pytest.raises(Refused, match="repeats the key"):
        table.upsert(rows(x=pa.array([value, equal], data_type), n=[3, 4]), on=["x"])
    table.upsert(rows(x=pa.array([equal], data_type), n=[3]), on=["x"])
    assert column(table) == [1, 2, 3]
    table.delete({"x": pa.array([value], data_type)})
    assert column(table) == [1, 2]


@pytest.mark.parametrize(
    ("stored", "data_type", "value"),
    [
        ("bool", None, True),
        ("uint64", pa.uint64(), 2**64 - 1),
        ("float32", None, 0.5),
        ("decimal(38,18)", None, Decimal("12345678901234567890.123456789012345678")),
        ("json", None, '{"a": 1}'),
        ("fixed_size_binary(2)", None, b"\0\xff"),
        ("uuid", pa.binary(16), ID.bytes),
        ("date", None, dt.date(1, 1, 1)),
        *[(f"time[{unit}]", None, dt.time(23, 59, 59, 999000)) for unit in ["ms", "us", "ns"]],
        *[(f"duration[{unit}]", None, dt.timedelta(-400, 1, 1000)) for unit in ["ms", "us", "ns"]],
        *[(f"timestamp[{unit}]", None, dt.datetime(1969, 1, 1, 0, 0, 0, 1000)) for unit in ["ms", "us", "ns"]],
        ("timestamp[ms,Asia/Tokyo]", None, dt.datetime(2020, 1, 1, tzinfo=dt.timezone.utc)),
        ("fixed_size_list<float32,2>", None, [0.5, None]),
        ("list<uuid>", None, [ID.bytes]),
        ("struct<id:uuid,took:duration[ms]>", None, {"id": ID.bytes, "took": dt.timedelta(1)}),
        ("map<uuid,json>", pa.map_(pa.binary(), pa.string()), [(ID.bytes, "1")]),
    ],
)
def test_what_duckdb_read_can_be_written_back(store, stored, data_type, value):
    table = numbered(store, stored, pa.array([value, None], data_type))
    before = values_of(table)
    read = duckdb.connect().from_arrow(table.scan().to_arrow())
    table.upsert(read, on=["x"])
    assert values_of(table) == before


@pytest.mark.parametrize(("stored", "value"), [("float16", 0.333251953125), ("decimal(76,2)", Decimal("1234.56"))])
def test_what_duckdb_read_as_a_wider_float_can_be_written_back(store, stored, value):
    table = numbered(store, stored, [value])
    table.upsert(duckdb.connect().read_parquet(f"{table.location}/*/*.parquet"), on=["x"])
    assert values_of(table) == [value]


def lossless_duckdb():
    return duckdb.connect(config={"arrow_lossless_conversion": True})


@pytest.mark.parametrize(
    ("stored", "sql", "value"),
    [
        ("bool", "true", True),
        ("null", "false", False),
        ("int8", "true", 1),
        ("list<bool>", "[true, null, false]", [True, None, False]),
        ("fixed_size_list<bool,1>", "[true]::bool[1]", [True]),
        ("struct<a:bool,b:int8>", "{a: true, b: 2::tinyint}", {"a": True, "b": 2}),
        ("map<bool,bool>", "map {true: false}", [(True, False)]),
    ],
)
def test_duckdbs_booleans_in_bytes(store, stored, sql, value):
    table = store.create_table("t", schema={"x": stored, "n": "int64"})
    table.append(lossless_duckdb().sql(f"select {sql} x, 0 n"))
    assert repr(values_of(table)) == repr([value])


@pytest.mark.parametrize(
    ("connect", "sql"),
    [
        (duckdb.connect, "'12:00:00+05'::timetz"),
        (duckdb.connect, f"[{{a: {2**128 - 1}::uhugeint}}]"),
        (lossless_duckdb, "[5::hugeint]"),
    ],
)
def test_what_duckdb_does_not_give_as_itself_is_refused(store, connect, sql):
    with pytest.raises(Refused, match="cast it in the query") as refusal:
        store.create_table("t").append(connect().sql(f"select {sql} x"))
    assert refusal.value.context["column"] == "x"


@pytest.fixture
def delete(lake):
    """Runs the command, and gives its error."""

    def run(where):
        command = [Path(sys.executable).with_name("txnstore"), "delete", lake, "t", where]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    return run


WIDE = 10**30 + 1
LISTS = [[], [None], None, [1], [1, 2]]


@pytest.mark.parametrize(
    ("stored", "values", "wanted", "left"),
    [
        ("float32", pa.array([0.1, 0.2], pa.float32()), 0.1, [1]),
        ("float16", [0.0999755859375, 0.5], 0.1, [1]),
        ("int64", [2**60, 1152921504606847000], 2**60, [1]),
        ("decimal(38,0)", [Decimal(WIDE), Decimal(WIDE - 1)], WIDE, [1]),
        ("int64", [1, 2, None], {"any_of": [1, None]}, [1]),
        ("list<int64>", LISTS, [1], [0, 1, 2, 4]),
        ("list<int64>", LISTS, [[1], [1, 2]], [0, 1, 2]),
        ("list<int64>", LISTS, [[]], [1, 2, 3, 4]),
        ("list<int64>", LISTS, None, [0, 1, 3, 4]),
        ("list<int64>", LISTS, {"any_of": [None, [None]]}, [0, 3, 4]),
        ("list<int64>", LISTS, {"any_of": []}, [0, 1, 2, 3, 4]),
        ("list<list<int64>>", [[], [[]], [[1]]], {"any_of": [[]]}, [1, 2]),
        ("list<list<int64>>", [[], [[]], [[1]]], [[1]], [0, 1]),
        ("list<null>", [[], [None]], [[1], []], [1]),
        ("struct<date:string,b:int8>", [{"date": "x"}, {"date": "x", "b": 1}], {"date": "x"}, [1]),
        ("map<string,float64>", pa.array([{}, {"a": 1}], FLOAT_MAP), {}, [1]),
        ("map<string,float64>", pa.array([{}, {"a": 1}], FLOAT_MAP), [["a", 1]], [0]),
    ],
)
@pytest.mark.parametrize("route", ["library", "command"])
def test_a_filter_finds_just_its_rows(store, delete, route, stored, values, wanted, left):
    table = numbered(store, stored, values)
    if route == "library":
        table.delete({"x": wanted})
    else:
        assert delete(json.dumps({"x": wanted})) == ""
    assert column(table) == left


@pytest.mark.parametrize(
    ("stored", "values", "wanted", "words"),
    [
        ("float32", [math.inf], 1e39, "not a value of type float32"),
        ("float32", [0.0], 1e-50, "not a value of type float32"),
        ("float32", [2.0**24], 2**24 + 1, "not a value of type float32"),
        ("list<int64>", LISTS, [], "any_of"),
        ("list<int64>", LISTS, [None], "any_of"),
        ("list<list<int64>>", [[], [[]]], [[]], "any_of"),
        ("map<string,float64>", pa.array([{}], FLOAT_MAP), [], "write each map as a mapping"),
    ],
)
def test_a_filter_that_is_inexact_or_has_two_meanings_is_refused(store, delete, stored, values, wanted, words):
    table = numbered(store, stored, values)
    with pytest.raises(Refused, match=words):
        table.delete({"x": wanted})
    assert words in delete(json.dumps({"x": wanted}))
    assert len(column(table)) == len(values)


def test_the_command_keeps_every_digit_of_a_number(store, delete):
    table = numbered(store, "decimal(38,20)", [Decimal("0.1"), Decimal("0.10000000000000000001")])
    assert delete('{"x": 0.10000000000000000001}') == ""
    assert "not a value of type int64" in delete('{"n": 0.00000000000000000001}')
    assert column(table) == [0]


def test_text_with_no_zone_selects_no_instant(store):
    instant = dt.datetime(2013, 3, 10, 5, tzinfo=dt.timezone.utc)
    table = numbered(store, "timestamp[us,America/New_York]", [instant], partition_keys=["x"])
    for ask in [table.delete, lambda x: column(table.scan(partitions=x)), lambda x: column(table.scan(partitions=[x]))]:
        with pytest.raises(Refused, match="it has no zone"):
            ask({"x": "2013-03-10"})
    assert column(table.scan(partitions=table.partitions())) == [0]
    assert table.delete({"x": "2013-03-10T00:00-05:00"}).rows == 1
