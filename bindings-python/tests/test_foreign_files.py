"""Other writers' files keep their rows or are refused, by whichever route they come."""

import datetime as dt
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, on_disk, rows


def adopt(store, lake, path):
    store.create_table("t", location=path.parent, adopt=True)


def write_dir(store, lake, path):
    store.create_table("t")
    with store.transaction() as txn:
        shutil.copy(path, txn.write_dir("t"))


def command(store, lake, path):
    arguments = [sys.executable, "-m", "txnstore", "append", lake, "t", path]
    finished = subprocess.run(arguments, capture_output=True, text=True)
    if finished.returncode:
        assert (finished.returncode, store.tables()) == (2, [])
        raise Refused(finished.stderr)


class Refused(Exception):
    pass


@pytest.fixture(params=[adopt, write_dir, command])
def take(request, store, lake, path):
    """Makes the table `t` of the file at `path`."""

    def take():
        request.param(store, lake, path)
        return store.table("t")

    return take


@pytest.fixture
def path(tmp_path):
    (tmp_path / "old").mkdir()
    return tmp_path / "old/theirs.parquet"


def write(path, data, **options):
    """Uncompressed, so that its bytes can be changed."""
    pq.write_table(data, path, **{"compression": "none", "store_schema": False, **options})


def change(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def change_footer(path, old, new):
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    assert content[start:].count(old) == 1
    footer = content[start:-8].replace(old, new)
    path.write_bytes(content[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def little(number, size=4):
    return number.to_bytes(size, "little", signed=True)


def assert_kept(store, table, expected):
    """Through a compaction and an edit too."""
    assert table.scan().to_arrow() == expected
    assert table.aggregate(["count(*)"]) == {"count(*)": len(expected)}
    table.append(expected.append_column("again", pa.repeat(1, len(expected))), add_columns=True)
    table.compact()
    assert table.delete({"again": 1}).rows == len(expected)
    store.maintain(retention_ms=0)
    assert table.scan().to_arrow().drop_columns("again") == expected


def assert_refused(store, take, words):
    with pytest.raises((txnstore.InvalidArgumentError, Refused), match=words) as refusal:
        take()
    assert "theirs.parquet" in str(refusal.value)
    assert not [file for name in store.tables() for file in on_disk(store.table(name))]


@pytest.mark.parametrize("total", [b"\x00", b"\x40"])
def test_rows_are_counted_by_row_groups(store, take, path, total):
    write(path, rows(n=range(6)))
    change_footer(path, b"\x16\x0c\x19\x1c", b"\x16" + total + b"\x19\x1c")
    assert pq.read_metadata(path).num_rows != 6
    assert_kept(store, take(), rows(n=range(6)))


@pytest.mark.parametrize("claimed", [0, 5, 7])
def test_a_row_group_must_hold_the_rows_that_it_claims(store, take, path, claimed):
    write(path, rows(n=range(6)))
    change_footer(path, b"\x16\x0c\x26\x08", b"\x16" + bytes([2 * claimed]) + b"\x26\x08")
    assert pq.read_metadata(path).row_group(0).num_rows == claimed
    assert_refused(store, take, f"does not hold the {claimed} rows")


def test_a_footer_with_dremios_own_field_and_a_dictionary_at_zero(store, take, path):
    write(path, rows(n=[1, 2]), use_dictionary=False, write_statistics=False)
    # After the data's offset: a dictionary's offset of 0, and a list as field 15.
    change_footer(path, b"\x26\x08\x49", b"\x26\x08\x26\x00\x49\x1c\x16\x02\x19\x14\x02\x00\x09\x1a")
    assert pq.read_metadata(path).row_group(0).column(0).dictionary_page_offset == 0
    assert_kept(store, take(), rows(n=[1, 2]))


@pytest.mark.parametrize(
    ("values", "stored", "writer"),
    [
        ([1000, 2000, 3000], lambda n: little(n, 8), b"another-of-a-kind"),
        (pa.array([1000, 2000, 3000], pa.int16()), little, b"parquet-cpp-arrow"),
        ([Decimal(n) for n in [1000, 2000, 3000]], lambda n: n.to_bytes(2, "big"), b"parquet-cpp-arrow"),
        (["1000", "2000", "3000"], lambda n: str(n).encode(), b"parquet-cpp-arrow"),
    ],
)
@pytest.mark.parametrize("claimed", [2000, 4000])
def test_wrong_bounds_are_not_used(store, path, values, stored, writer, claimed):
    write(path, rows(n=values))
    pages, footer = path.read_bytes().split(b"schema")
    path.write_bytes(pages + b"schema" + footer.replace(stored(3000), stored(claimed)))
    change(path, b"parquet-cpp-arrow", writer)
    assert int(pq.read_metadata(path).row_group(0).column(0).statistics.max) == claimed
    table, largest = store.create_table("t", location=path.parent, adopt=True), pa.array(values)[2].as_py()
    assert table.aggregate(["max(n)"]) == {"max(n)": largest}
    assert table.delete({"n": largest}).rows == 1


@pytest.mark.parametrize(
    "writer",
    [pq.write_table, lambda data, path: duckdb.from_arrow(data).write_parquet(str(path))],
    ids=["pyarrow", "duckdb"],
)
def test_a_known_writers_plain_columns_are_not_read(store, path, writer):
    writer(rows(n=[1, None, 3], s=["a", "b", None]), path)
    table = store.create_table("t", location=path.parent, adopt=True)
    assert table.aggregate(["count(n)", "max(n)", "max(s)"]) == {"count(n)": 2, "max(n)": 3, "max(s)": "b"}
    with pytest.raises(txnstore.StatsUnavailableError):
        table.aggregate(["sum(n)"])


def test_a_category_that_no_row_has_is_no_bound(take, path):
    pl.DataFrame({"s": pl.Series(["m", None], dtype=pl.Enum(["a", "m", "z"]))}).write_parquet(path)
    assert take().aggregate(["min(s)", "max(s)", "count(s)"]) == {"min(s)": "m", "max(s)": "m", "count(s)": 1}


def test_analyze_mends_figures_that_were_recorded_wrong(store):
    table = store.create_table("t", schema={"n": "int64"})
    with store.transaction() as txn:
        path = Path(txn.write_dir("t"), "a")
        write(path, rows(n=[1, 2, 9]))
        figures = {"n": {"min": 1, "max": 2, "null_count": 0, "bounds_exact": True}}
        txn.add_files("t", [{"name": "a", "size": path.stat().st_size, "row_count": 2, "columns": figures}])
    table.append(rows(n=[0]))
    for use in [lambda: column(table), table.compact]:
        with pytest.raises(txnstore.CorruptedError, match=r"3 rows where 2 were committed.*analyze"):
            use()
    with pytest.raises(pa.ArrowInvalid, match="3 rows where 2 were committed"):
        table.dataset().to_table()
    table.analyze()
    assert table.aggregate(["count(*)", "max(n)"]) == {"count(*)": 4, "max(n)": 9}
    assert table.delete({"n": 9}).rows == 1


@pytest.mark.parametrize("values", [["a", "b", "c"], [b"a", b"b", b"c"], [Decimal(-5), Decimal(1), Decimal(2)]])
def test_bounds_that_were_taken_from_any_footer_are_not_believed(store, values):
    least, middle, most = values
    table = store.create_table("t", partition_keys=["k"])
    table.append(rows(k=["x"], c=[middle]))
    with store.transaction() as txn:
        path = Path(txn.write_dir("t", {"k": "y"}), "a")
        write(path, rows(c=values))
        figures = {"c": {"min": middle, "max": most, "null_count": 0, "bounds_exact": True}}
        record = {"name": "a", "size": path.stat().st_size, "row_count": 3, "columns": figures, "all_columns": True}
        txn.add_files("t", [record], partition={"k": "y"})
    with pytest.raises(txnstore.StatsUnavailableError, match="run analyze"):
        table.aggregate(["min(c)"])
    assert table.aggregate(["count(c)", "max(k)"]) == {"count(c)": 4, "max(k)": "y"}
    assert table.aggregate(["min(c)"], fallback="scan") == {"min(c)": least}
    assert table.dataset().count_rows(pc.field("c") == least) == 1
    assert table.delete({"c": least}).rows == 1


TIMES = [dt.datetime(1, 1, 1), None, dt.datetime(1969, 12, 31, 23, 59, 59, 999999), dt.datetime.max]
MICROS = pa.timestamp("us")


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_sparks_timestamps_from_year_1_to_9999(store, take, path, use_dictionary):
    data = rows(
        t=pa.array(TIMES, MICROS),
        items=pa.array([TIMES, None, [], TIMES[:1]], pa.list_(MICROS)),
        record=pa.array([{"n": 1, "t": time} for time in TIMES], pa.struct({"n": pa.int8(), "t": MICROS})),
        lookup=pa.array([[("k", time)] for time in TIMES], pa.map_(pa.string(), MICROS)),
    )
    write(path, data, flavor="spark", use_dictionary=use_dictionary)
    assert pq.read_metadata(path).schema.column(0).physical_type == "INT96"
    table = take()
    assert table.aggregate(["min(t)", "max(t)"]) == {"min(t)": TIMES[0], "max(t)": TIMES[-1]}
    assert_kept(store, table, data)


def test_impalas_nanoseconds_are_kept(store, take, path):
    data = rows(fine=pa.array([0, -1], pa.timestamp("ns")), far=pa.array(TIMES[2:], MICROS))
    write(path, data, flavor="spark", row_group_size=1)
    assert_kept(store, take(), data)


def test_each_field_of_sparks_timestamps_has_its_own_unit(store, take, path):
    fine, far = pa.array([0, -1], pa.timestamp("ns")), pa.array(TIMES[2:], MICROS)
    data = rows(
        n=[1, 2],
        record=pa.StructArray.from_arrays([far, pa.array([1, 2]), fine], ["far", "n", "fine"]),
        lookup=pa.MapArray.from_arrays([0, 1, 2], fine, far),
    )
    write(path, data, flavor="spark", row_group_size=1)
    table = take()
    assert table.dataset().to_table() == data
    assert_kept(store, table, data)


def from_spark(path, values, notes):
    data = rows(c=values)
    is_int96 = pa.types.is_timestamp(data["c"].type) and data["c"].type.tz is None
    with pq.ParquetWriter(path, data.schema, store_schema=False, use_deprecated_int96_timestamps=is_int96) as writer:
        writer.write_table(data)
        writer.add_key_value_metadata({f"org.apache.spark.{key}": value for key, value in notes.items()})
    return data


LEGACY = {"version": "3.5.1", "legacyDateTime": "", "legacyINT96": ""}


@pytest.mark.parametrize(
    ("value", "notes"),
    [
        (dt.date(1582, 10, 14), LEGACY),
        ([dt.date.min], {"version": "2.4.8"}),
        (dt.date.min, {"sql.parquet.row.metadata": "{}"}),
        (dt.datetime.min, {"version": "3.0.3"}),
        (dt.datetime(1582, 10, 14, 23), {**LEGACY, "timeZone": "UTC"}),
        (dt.datetime(1899, 12, 31, 23, tzinfo=dt.UTC), {**LEGACY, "timeZone": "Europe/Paris"}),
    ],
)
def test_early_values_in_sparks_legacy_calendar_are_refused(store, take, path, value, notes):
    from_spark(path, [None, value], notes)
    assert_refused(store, take, 'column "c".*legacy calendar.*CORRECTED')


@pytest.mark.parametrize(
    ("value", "notes"),
    [
        (dt.date(1582, 10, 15), LEGACY),
        (dt.date.min, {"version": "3.0.0", "legacyINT96": ""}),
        (dt.datetime.min, {"version": "3.1.0", "legacyDateTime": ""}),
        (dt.datetime(1582, 10, 15), {**LEGACY, "timeZone": "UTC"}),
        (dt.datetime(1900, 1, 1), LEGACY),
    ],
)
def test_values_that_sparks_calendars_agree_on_are_kept(store, path, value, notes):
    data = from_spark(path, [None, value], notes)
    assert_kept(store, store.create_table("t", location=path.parent, adopt=True), data)


def test_a_page_that_is_padded_as_fastparquets_are(store, path):
    data = rows(t=pa.array([TIMES[0], None], MICROS))
    write(path, data, flavor="spark", use_dictionary=False, data_page_version="1.0")
    content, length = path.read_bytes(), pq.read_metadata(path).row_group(0).column(0).total_compressed_size
    path.write_bytes(content[: 4 + length] + bytes(8) + content[4 + length :])
    # The page grows from 18 bytes to 26, and its chunk with it.
    change(path, b"\x15\x24\x15\x24", b"\x15\x34\x15\x34")
    change_footer(path, bytes([0x16, 2 * length] * 2), bytes([0x16, 2 * (length + 8)] * 2))
    assert pq.read_table(path, coerce_int96_timestamp_unit="us") == data
    assert_kept(store, store.create_table("t", location=path.parent, adopt=True), data)


@pytest.mark.parametrize("row_group_size", [1, 2])
def test_nanoseconds_beside_year_9999_are_refused(store, take, path, row_group_size):
    data = rows(t=pa.array([123_456, 253_402_214_400_000_000], MICROS))
    write(path, data, flavor="spark", row_group_size=row_group_size)
    change(path, little(123_456_000, 8), little(123_456_789, 8))
    assert_refused(store, take, 'column "t"')


def test_a_table_of_nanoseconds_never_wraps_year_9999(store, path):
    write(path, rows(t=pa.array(TIMES, MICROS)), flavor="spark")
    with pytest.raises(txnstore.InvalidArgumentError, match='column "t"'):
        store.create_table("t", location=path.parent, adopt=True, schema={"t": "timestamp[ns]"})
    table = store.create_table("t", schema={"t": "timestamp[ns]"})
    with store.transaction() as txn:
        shutil.copy(path, txn.write_dir("t"))
        txn.add_files("t", [{"name": path.name, "size": path.stat().st_size}])
    with pytest.raises(txnstore.InvalidArgumentError, match=r'column "t".*timestamp\[us\].*migrating'):
        table.scan().to_arrow()
    assert table.scan(columns=[]).to_arrow().num_rows == len(TIMES)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("values", "sound", "unsound"),
    [
        (pa.array([77], pa.int8()), little(77), little(300)),
        (pa.array([7777], pa.uint16()), little(7777), little(70_000)),
        (pa.array([7777], pa.time32("ms")), little(7777), little(86_400_001)),
        (pa.array([Decimal("777.77")]), (77777).to_bytes(3, "big"), (100_000).to_bytes(3, "big")),
        (pa.array(["sound"]), b"sound", b"so\xffnd"),
        (pa.array(['"sound"'], pa.json_()), b"sound", b"so\xffnd"),
        (pa.array(['"sound"'], pa.json_()), b'"sound"', b"unsound"),
    ],
    ids=["int8", "uint16", "time", "decimal", "text", "json-text", "json"],
)
def test_a_value_outside_its_type_is_refused(store, take, path, values, sound, unsound, nested):
    write(path, rows(x=pa.ListArray.from_arrays([0, 1], values) if nested else values))
    change(path, sound, unsound)
    assert_refused(store, take, "UTF-8|utf-8" if b"\xff" in unsound else 'column "x"')


def test_a_page_that_fails_its_checksum_is_refused(store, take, path):
    write(path, rows(n=[1, 7777, 9999]), write_page_checksum=True)
    change(path, little(7777), little(7778))
    assert_refused(store, take, "checksum")


def test_a_page_that_is_damaged_later_is_not_compacted(store, path):
    write(path, rows(n=[1, 7777, 9999]), write_page_checksum=True)
    table = store.create_table("t", location=path.parent, adopt=True)
    table.append(rows(n=[2]))
    change(path, little(7777), little(7778))
    for use in [lambda: column(table), table.compact, table.analyze, lambda: table.delete({"n": 1})]:
        with pytest.raises(txnstore.CorruptedError, match="checksum"):
            use()


def test_arrows_own_layouts_come_through(store, take, path):
    data = rows(
        category=pa.array(["a", None, "a"]).dictionary_encode(),
        view=pa.array(["a", "b" * 20, None], pa.string_view()),
        large=pa.array([[b"a"], None, []], pa.large_list(pa.large_binary())),
        vector=pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.uint8(), 2)),
        money=pa.array([Decimal("-1.5"), None, Decimal(2)], pa.decimal32(5, 2)),
    )
    pq.write_table(data, path, row_group_size=2)
    table = take()
    assert table.scan().to_arrow().to_pylist() == data.to_pylist()
    assert_kept(store, table, table.scan().to_arrow())
