"""Other engines read `export_iceberg` by its path, and get the rows of `scan`."""

import datetime as dt
import math
import tarfile
from decimal import Decimal
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import awkward
import txnstore
from iceberg_readers import ENGINES, PLAIN_TYPES, TYPE_SETS, UNHELD_TYPES, every_type, is_unheld


@pytest.fixture
def require_same(readers):
    def require_same(table, where=None, engines=ENGINES):
        expected = table.scan(where=where).to_arrow()
        readers.require(expected, engines, location=table.export_iceberg(), where=where or "true")
        return expected.num_rows

    return require_same


@pytest.fixture
def copies(readers):
    """How many of the files that readers are sent to are not the table's own."""

    def copies(table):
        return sum(
            "/_txnstore_iceberg/" in path for path in readers.ask("planned_files", location=table.export_iceberg())
        )

    return copies


@TYPE_SETS
@pytest.mark.parametrize("merge_on_read", [False, True])
def test_every_type_is_read_after_edits_an_alter_and_a_compaction(store, require_same, copies, kinds, merge_on_read):
    rows = every_type(kinds)
    table = store.create_table("t", merge_on_read=merge_on_read)
    table.append(rows)
    table.append(every_type(kinds, first_id=100))
    table.delete("id in (1, 104)")
    table.update({"id": 200}, where="id = 2")
    table.alter(rename={"c1": "renamed"}, drop=["c2"], add={"added": "string"})
    assert require_same(table) == 2 * rows.num_rows - 2
    assert (copies(table) == 0) == (kinds is PLAIN_TYPES)
    table.compact()
    table.delete("id = 3")
    assert require_same(table) == 2 * rows.num_rows - 3


def test_nanoseconds_are_read_as_version_3(store, require_same):
    table = store.create_table("t", merge_on_read=True)
    table.append(pa.table({"id": [1, 2, 3], "at": pa.array([-1, 1_000_000_001, 5], pa.timestamp("ns"))}))
    table.delete("id = 3")
    assert require_same(table) == 2
    table.alter(add={"zoned": "timestamp[ns,UTC]"})
    table.append(pa.table({"id": [4], "zoned": pa.array([7], pa.timestamp("ns", "UTC"))}))
    # DuckDB has no such type, and says so.
    assert require_same(table, engines=["pyiceberg", "polars"]) == 3


@pytest.mark.parametrize("kind", [*UNHELD_TYPES, pa.list_(pa.struct({"took": pa.duration("us")}))], ids=str)
def test_a_type_that_iceberg_lacks_is_refused_by_its_column(store, lake, kind):
    table = store.create_table("t", schema=pa.schema({"id": pa.int64(), "odd": kind}))
    with pytest.raises(txnstore.InvalidArgumentError, match=r'column "odd" of default.t is .*, and Iceberg has no'):
        table.export_iceberg()
    assert not list(lake.rglob("_txnstore_iceberg"))


def test_dropping_such_a_column_is_enough_though_the_files_keep_it(store, require_same):
    table = store.create_table("t", merge_on_read=True)
    table.append(pa.table({"took": pa.array([1], pa.duration("us")), "id": [1]}))
    table.alter(drop=["took"])
    assert require_same(table) == 1


@pytest.mark.parametrize(("kind", "values"), awkward.PARTITION_VALUES, ids=lambda given: str(given)[:20])
def test_partition_values_come_from_the_manifests(store, require_same, kind, values):
    keys = [*values, None] * 2
    table = store.create_table("t", partition_keys=["the key"], merge_on_read=True)
    table.append(pa.table({"the key": awkward.array(keys, kind), "id": range(len(keys))}))
    table.delete("id < 3")
    assert require_same(table) == len(keys) - 3


def test_plain_types_are_read_from_the_tables_own_files(store, require_same, copies):
    table = store.create_table("t", partition_keys=["day"], primary_key=["id"])
    for day in range(2):
        ids = pa.array(range(5000 * day, 5000 * day + 5000), pa.int32())
        fixed = {
            "day": dt.date(2025, 1, 1 + day),
            "total": Decimal("1.50"),
            "tags": ["a"],
            "at": dt.datetime(2025, 1, 1),
        }
        table.append(
            pa.table({"id": ids, "who": [{"name": "a", "age": 1}] * 5000, **{k: [v] * 5000 for k, v in fixed.items()}})
        )
    table.delete("id % 1000 <> 0")
    table.alter(
        rename={"total": "amount", "who.name": "called"}, drop=["at"], cast={"id": "int64"}, add={"who.town": "string"}
    )
    assert (require_same(table), copies(table)) == (10, 0)


def test_a_name_that_is_used_again_never_shows_the_old_column(store, require_same):
    table = store.create_table("t", merge_on_read=True)
    # A write that adds columns has no ids in its files.
    table.append(pa.table({"a": [1], "b": [2], "gone": [3], "last": [4]}))
    table.append(pa.table({"a": [5], "b": [6], "gone": [7], "last": [8]}))
    table.alter(rename={"a": "b", "b": "a"}, drop=["gone"])
    assert require_same(table) == 2
    table.append(pa.table({"a": [9], "b": [10], "gone": [11], "last": [12]}), add_columns=True)
    table.append(pa.table({"a": [13], "gone": [14]}))
    assert require_same(table) == 4
    assert require_same(table, "gone is null and b > 1") == 1


def test_a_struct_that_has_lost_all_of_a_files_fields_keeps_its_nulls(store, require_same):
    table = store.create_table("t", merge_on_read=True)
    table.append(pa.table({"id": [1, 2], "s": [{"old": 1}, None]}))
    table.alter(add={"s.new": "int64"})
    table.alter(drop=["s.old"])
    assert require_same(table) == 2


def test_a_column_of_only_nulls_is_read_before_and_after_it_has_a_type(store, require_same):
    table = store.create_table("t")
    table.append(pa.table({"id": [1], "later": [None]}))
    assert require_same(table) == 1
    table.append(pa.table({"id": [2], "later": [2.5]}))
    assert require_same(table) == 2


def test_adopted_files_of_many_writers(store, tmp_path, require_same, copies):
    rows = pa.table({"id": [1, 2], "name": ["a", None], "at": [dt.datetime(1500, 1, 1), None], "all": [[1], None]})
    root = tmp_path / "old"
    (root / "year=2024").mkdir(parents=True)
    path = lambda name: str(root / "year=2024" / f"{name}.parquet")  # noqa: E731
    pq.write_table(rows, path("pyarrow"))
    pq.write_table(rows.select(["name", "id"]), path("fewer"))
    polars.from_arrow(rows).write_parquet(path("polars"))
    duckdb.from_arrow(rows).write_parquet(path("duckdb"))
    table = store.create_table("plain", location=str(root), adopt=True, merge_on_read=True, schema={"year": "int32"})
    table.delete("id = 2")
    table.alter(rename={"name": "called"})
    assert (require_same(table), copies(table)) == (4, 0)

    root = tmp_path / "odd"
    (root / "year=2024").mkdir(parents=True)
    pq.write_table(rows, path("int96"), use_deprecated_int96_timestamps=True)
    pq.write_table(rows, path("old lists"), use_compliant_nested_type=False)
    pq.write_table(rows, path("what?"))
    pq.write_table(rows.set_column(1, "name", rows["name"].dictionary_encode()), path("categories"))
    duckdb.from_arrow(rows).write_parquet(path("others' ids"), field_ids={"id": 2, "name": 1})
    table = store.create_table("odd", location=str(root), adopt=True, merge_on_read=True)
    table.delete("id = 2")
    assert (require_same(table), copies(table)) == (5, 5)


def test_a_footer_whose_bounds_would_hide_a_row_is_not_shown_to_readers(store, tmp_path, require_same):
    file = tmp_path / "old" / "wrong.parquet"
    file.parent.mkdir()
    pq.write_table(pa.table({"name": ["apple", "zebra"]}), file, compression="none", use_dictionary=False)
    data, _, rest = file.read_bytes().partition(b"\x05\x00\x00\x00zebra")
    file.write_bytes(data + b"\x05\x00\x00\x00zebra" + rest.replace(b"zebra", b"berry"))
    assert pq.read_metadata(file).row_group(0).column(0).statistics.max == "berry"
    assert require_same(store.create_table("t", location=str(file.parent), adopt=True), "name = 'zebra'") == 1


def test_the_tables_of_format_1(tmp_path, require_same):
    with tarfile.open(Path(__file__).parents[1] / "format" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with txnstore.open(next(tmp_path.rglob("txnstore.redb")).parent) as store:
        awkward_table = store.table("app.awkward")
        awkward_table.alter(merge_on_read=True)
        awkward_table.alter(drop=[field.name for field in awkward_table.schema if is_unheld(field.type)])
        tables = [store.table(name) for name in store.tables() if store.ops.table(table=name).managed]
        assert sum(require_same(table) > 0 for table in tables if table.schema.names) >= 3


def test_filters_skip_files_and_lose_no_row(store, readers, require_same):
    table = store.create_table("t", partition_keys=["day"], merge_on_read=True)
    for n in range(-2, 2):
        columns = {
            "day": [dt.date(2025, 1, 3 + n)] * 3,
            "id": [10 * n, 10 * n + 1, 10 * n + 2],
            "big": pa.array([2**63 + n] * 3, pa.uint64()),
            "total": pa.array([Decimal(n * 128) / 100] * 3, pa.decimal128(9, 2)),
            "name": [f"é{n}", None if n == 1 else f"é{n}", f"é{n}"],
            "ratio": pa.array([n + 0.5] * 3, pa.float32()),
            "seen": pa.array([dt.datetime(2025, 1, 3 + n)] * 3, pa.timestamp("ms")),
        }
        table.append(pa.table(columns))
    table.delete("id in (-20, 12)")
    location = table.export_iceberg()
    for where, files, rows in [
        ("id >= 1", 2, 4),
        ("id = -20", 1, 0),
        ("name = 'é-1'", 1, 3),
        ("name is null", 1, 1),
        ("ratio < 0.25", 2, 5),
        ("total = -1.28", 1, 3),
        ("big > 9223372036854775808", 1, 2),
    ]:
        assert (len(readers.ask("planned_files", location=location, where=where)), require_same(table, where)) == (
            files,
            rows,
        )
    for where, in_sql in [
        ("day = '2025-01-02'", "day = date '2025-01-02'"),
        ("seen > '2025-01-03T12:00:00'", "seen > timestamp '2025-01-03 12:00:00'"),
    ]:
        assert len(readers.ask("planned_files", location=location, where=where)) == 1
        readers.require(table.scan(where=in_sql).to_arrow(), ["pyiceberg"], location=location, where=where)
        assert require_same(table, in_sql, ["duckdb", "polars"]) > 0

    # No engine opens a file that its bounds rule out.
    expected = table.scan(where="id >= 10").to_arrow()
    for path in readers.ask("planned_files", location=location, where="id < 10"):
        Path(path.removeprefix("file://")).unlink()
    readers.require(expected, location=location, where="id >= 10")


def test_bounds_never_hide_nan_or_a_zero(store, readers):
    table = store.create_table("t")
    for values in [[1.0, math.nan], [0.0, -0.0], [2.0]]:
        table.append(pa.table({"x": values}))
    for engine, where, rows in [("duckdb", "x > 5", 1), ("polars", "x > 5", 1), ("pyiceberg", "x is nan", 1)]:
        assert readers.ask(f"with_{engine}", location=table.export_iceberg(), where=where).num_rows == rows
    assert readers.ask("with_duckdb", location=table.export_iceberg(), where="x = 0").num_rows == 2


def test_an_empty_table_and_odd_names(tmp_path, require_same):
    with txnstore.open(tmp_path / "a lake #1?") as store:
        table = store.create_table("t", schema=dict.fromkeys(awkward.NAMES, "int64"), merge_on_read=True)
        assert require_same(table) == 0
        table.append(pa.table({name: [place, 100] for place, name in enumerate(awkward.NAMES)}))
        table.delete("c = 100")
        assert require_same(table) == 1
        with pytest.raises(txnstore.InvalidArgumentError, match="no columns yet"):
            store.create_table("new").export_iceberg()


def test_a_filter_on_a_widened_column_keeps_its_own_width(store, require_same):
    table = store.create_table("t")
    totals = pa.array([Decimal("1.50"), None], pa.decimal128(4, 2))
    table.append(
        pa.table({"n": pa.array([1, 2], pa.int32()), "v": pa.array([0.1, 0.7], pa.float32()), "total": totals})
    )
    table.alter(cast={"n": "int64"})
    assert require_same(table, "n < 5000000000") == 2
    table.alter(cast={"v": "float64", "total": "decimal(12,2)"})
    assert [require_same(table, where) for where in ["v > 0.1", "v < 0.7", "total < 99999.00"]] == [2, 2, 1]


def test_keys_whose_names_avro_cannot_hold_stay_apart(store, require_same):
    table = store.create_table("t", partition_keys=["a b", "a_x20b", "key_1000"])
    table.append(pa.table({"id": [1], "a b": ["x"], "a_x20b": ["y"], "key_1000": ["z"]}))
    assert require_same(table) == 1


def test_a_key_in_nanoseconds(store, require_same):
    table = store.create_table("t", partition_keys=["at"])
    table.append(pa.table({"id": [1], "at": pa.array([1001], pa.timestamp("ns"))}))
    # PyIceberg does not know Avro's type for it, and says so.
    assert require_same(table, engines=["duckdb"]) == 1
