"""The rows that `scan` and `changes` print."""

import csv
import io
import os
import subprocess
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from commands import failure, on_a_terminal, raw, rows, text, value

from serving import COMMAND

AWKWARD = 'a"\x1b[2J\n\x9b\u202e'
TEXTS = ["", " ", "\\N", "NA", 'a,"b";\r\n', "\ufeffx", "=1", AWKWARD]
FLOATS = [float("nan"), float("-inf"), -0.0, 0.1, 1e23, 5e-324, 1.7976931348623157e308, 2.0**53]
LARGEST = 2**63 - 1


def every_type():
    point = pa.struct([("date", pa.date32()), ("x", pa.float32()), ("price", pa.decimal128(38, 9))])
    columns = {
        "text": pa.array(TEXTS),
        "flag": pa.array([True, False]),
        "tiny": pa.array([-128, 127], pa.int8()),
        "signed": pa.array([-LARGEST - 1, LARGEST]),
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "half": pa.array([0.1, 65504.0, float("nan")]).cast(pa.float16()),
        "single": pa.array([0.1, 3.4028234663852886e38, 1e-45, 16777216.0, float("inf")], pa.float32()),
        "double": pa.array(FLOATS),
        "money": pa.array([Decimal("-0.50"), Decimal("9999999.99")], pa.decimal128(9, 2)),
        "vast": pa.array([Decimal("9" * 66 + ".0000000001")], pa.decimal256(76, 10)),
        "bytes": pa.array([b"", b"\xfb\x00\xff"]),
        "fixed": pa.array([b"ab"], pa.binary(2)),
        "id": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        "document": pa.array(['{"a": [1,  2]}', '""', "null"], pa.json_()),
        "day": pa.array([0, -800_000, 2**31 - 1], pa.date32()),
        "clock": pa.array([0, 86_399_999_999_999], pa.time64("ns")),
        "short clock": pa.array([1], pa.time32("ms")),
        "local": pa.array([-1, LARGEST], pa.timestamp("us")),
        "instant": pa.array([1, -LARGEST], pa.timestamp("ns", "Europe/Oslo")),
        "span": pa.array([-1500, LARGEST], pa.duration("ms")),
        "2024": pa.array([[], [None], TEXTS]),
        "vector": pa.array([[0.1, None]], pa.list_(pa.float32(), 2)),
        "doubles": pa.array([FLOATS]),
        "point": pa.array([{}, {"date": 1, "x": 0.1, "price": Decimal("12345678901234567890.123456789")}], point),
        "by text": pa.array([[], [("", b""), ("date", None)]], pa.map_(pa.string(), pa.binary())),
        "by day;": pa.array([[(1, [1.5])]], pa.map_(pa.date32(), pa.list_(pa.float64()))),
        "open": pa.nulls(1),
    }
    # The last row is all NULL.
    return pa.table({name: pa.concat_arrays([own, pa.nulls(9 - len(own), own.type)]) for name, own in columns.items()})


def exactly(table):
    """In a form in which NaN equals itself, and -0.0 is not 0.0."""
    table, floats = table.to_arrow(), ["half", "single", "double", "doubles"]
    return table.drop_columns(floats), repr(table.select(floats).to_pydict())


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_append_reads_back_every_type_unchanged(lake, store, form):
    original = store.create_table("t")
    original.append(every_type())
    copy = store.create_table("copy", schema=original.to_arrow().schema)
    raw("append", lake, "copy", "-", input=raw("scan", lake, "t", "--format", form))
    assert exactly(copy) == exactly(original)


@pytest.mark.parametrize(
    "columns", [{"a": [None, *TEXTS]}, {"a": [None, 1]}, {"{a": [None, "", "x;y"], " b|c": [None, "", "1;2"]}]
)
def test_csv_keeps_rows_that_are_blank(lake, store, columns):
    store.create_table("t").append(pa.table(columns))
    copy = store.create_table("copy", schema=pa.table(columns).schema)
    raw("append", lake, "copy", "-", input=raw("scan", lake, "t"))
    assert copy.to_arrow().to_pydict() == columns


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [None], "b": [None]},
        {"a": ["a", "x"], "b": ["b", "y"]},
        {"a,b": ["a,b", "x"]},
        {"2024": [2024, 1], "NA": [1, 2], "true": [True, False], "7": ["7", "x"]},
    ],
)
def test_csv_keeps_open_columns_and_rows_that_are_like_the_header(lake, store, columns):
    store.create_table("t").append(pa.table(columns))
    raw("append", lake, "copy", "-", input=raw("scan", lake, "t"))
    assert store.table("copy").to_arrow().equals(pa.table(columns))


def test_choosing_rows_columns_and_a_moment(lake, store):
    table = store.create_table("t", partition_keys=["p"])
    first = table.append(pa.table({"p": [1, 1, 2], "n": [1, 20, None], "s": ["a", "", None]})).commit_number
    store.tag("first")
    table.delete("n = 1")
    assert text("scan", lake, "t") == 'p,n,s\n1,20,""\n2,,\n'
    assert text("scan", lake, "t", "--columns", "s,n", "--limit", 1, "--tag", "first") == "s,n\na,1\n"
    assert rows("scan", lake, "t", "--as-of", first, "--where", "n < $n", "--params", '{"n": 5}')[0]["s"] == "a"
    assert rows("scan", lake, "t", "--partition", "p=2") == rows("scan", lake, "t", "--where", '{"n": null}') != []
    assert text("scan", lake, "t", "--where", "false") == "p,n,s\n"
    assert value("stats", lake, "t", "count(*)", "--where", "n > 1", "--scan") == {"count(*)": 1}
    assert [failure("scan", lake, *wrong)[0] for wrong in [["u"], ["t", "--tag", "x"], ["t", "--where", "x"]]] == [
        3,
        3,
        2,
    ]

    deleted = [{"n": 1, "_commit": table.history()[0].commit_number, "_change": "delete"}]
    assert rows("changes", lake, "t", "--since", first, "--columns", "n") == deleted
    assert rows("changes", lake, "t", "--tag", "first", "--columns", "n") == deleted
    assert rows("changes", lake, "t", "--since", first, "--until", first) == []
    assert failure("changes", lake, "t", "--tag", "frist")[0] == 3


def test_a_terminal_gets_a_table_and_is_not_driven(lake, store):
    store.create_table("plain").append(pa.table({"n": [5, None], "name": ["航班", "x" * 70], "tags": [["a"], None]}))
    assert on_a_terminal("scan", lake, "plain")[1].splitlines() == [
        f"   n  {'name':60}  tags",
        f"   5  {'航班':58}  ['a']",
        f"NULL  {'x' * 59}…  NULL",
        "(2 rows)",
    ]
    store.create_table("t").append(pa.table({AWKWARD: [AWKWARD], "nested": [{AWKWARD: [AWKWARD]}]}))
    for form in ["table", "csv", "spreadsheet", "json"]:
        code, shown = on_a_terminal("scan", lake, "t", "--format", form)
        assert (code, "[2J" in shown, shown.replace("\n", "").isprintable()) == (0, True, True)
    assert on_a_terminal("scan", lake, "t", "--format", "parquet")[0] == 2
    refusal = failure("append", lake, "plain", "-", input='n\n"' + AWKWARD.replace('"', '""') + '"\n')[1]
    assert ("[2J" in refusal, refusal.strip().isprintable()) == (True, True)


def test_no_text_is_a_formula_in_a_spreadsheet(lake, store):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "\uff1d1", "a;=1", 'a\n"=1']
    store.create_table("t").append(pa.table({"=name": [*formulas, "a-b"], "n": [-1.5] * 11, "b": [b"\xf8"] * 11}))
    written = raw("scan", lake, "t", "--format", "spreadsheet")
    assert written.startswith(b"\xef\xbb\xbf")
    for delimiter in ",;\t":
        cells = [
            cell
            for row in csv.reader(io.StringIO(written.decode("utf-8-sig"), ""), delimiter=delimiter)
            for cell in row
        ]
        assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@\uff1d"))} <= {"-1.5"}
    assert written.endswith(b"\r\na-b,-1.5,'+A==\r\n")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_reader_may_stop_reading_rows(lake, store, form):
    store.create_table("t").append(pa.table({"n": range(50_000)}))
    reading, writing = os.pipe()
    os.close(reading)
    command = [COMMAND, "scan", lake, "t", "--format", form]
    finished = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (0, b"")
