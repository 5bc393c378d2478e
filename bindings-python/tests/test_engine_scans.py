"""`scan_duckdb` and `scan_polars` have the rows of a scan, whether the engine reads a file or txnstore does."""

import datetime as dt
import gc
import math
import pickle
import types

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import awkward
import txnstore
from support import on_disk, rows
from txnstore._engine_files import EngineFiles

pytestmark = pytest.mark.filterwarnings("ignore:Extension type")

# No statistics can settle it, so txnstore reads each file with several ids. It holds for every row.
BY_OUR_READER = "id % 1000 <> 999"
ROUTES = [None, BY_OUR_READER]


def as_text(relation):
    return relation.order("id").select("columns(*)::varchar").fetchall()


def contents(frame):
    """Its `repr` tells -0.0 from 0.0, and holds NaN equal to itself."""
    frame = frame.sort("id")
    return frame.schema, repr([series.alias("").to_physical().to_list() for series in frame])


def assert_engines_read(table, **options):
    for where in ROUTES:
        scan = table.scan(where=where, **options)
        assert as_text(table.scan_duckdb(where=where, **options)) == as_text(duckdb.from_arrow(scan.to_arrow()))
        assert contents(table.scan_polars(where=where, **options).collect()) == contents(scan.to_polars())


def ids(query):
    if isinstance(query, pl.LazyFrame):
        return sorted(query.select("id").collect()["id"])
    return sorted(id for (id,) in query.select("id").fetchall())


def is_held_by_both(kind):
    too_fine = kind in (pa.duration("ns"), pa.timestamp("ns", "UTC"))
    return not too_fine and kind not in (pa.float16(), pa.decimal256(76, 10), pa.timestamp("ms", "+05:30"))


def is_for_our_reader(kind):
    """One such type within a column keeps an engine from reading any file itself."""
    return pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)


@pytest.mark.parametrize("nesting", ["bare", "in a struct", "in a list"])
def test_every_type_is_read_and_is_null_in_files_from_before_it_was_added(store, nesting):
    columns, count = {}, 13
    for given, stored, values in awkward.TYPES:
        if is_held_by_both(stored) and (nesting != "in a struct" or not is_for_our_reader(stored)):
            columns[str(stored)] = awkward.stored_array(([*values, None] * count)[:count], given, stored)
    nest = {
        "bare": lambda array: array,
        "in a struct": lambda array: pa.StructArray.from_arrays([array], ["x"]),
        "in a list": lambda array: pa.ListArray.from_arrays(list(range(count + 1)), array),
    }[nesting]
    table = store.create_table("t")
    table.append(rows(id=[100, 101]))
    table.append(rows(id=range(count), **{name: nest(array) for name, array in columns.items()}), add_columns=True)
    assert_engines_read(table)


def test_a_null_map_is_not_an_empty_one(store):
    table = store.create_table("t")
    table.append(rows(id=[1, 2], m=pa.array([[], None], pa.map_(pa.string(), pa.int8()))))
    for frame in [table.to_polars(), *(table.scan_polars(where=where).collect() for where in ROUTES)]:
        assert frame["m"].is_null().to_list() == [False, True]


def test_a_columns_type_in_duckdb_does_not_depend_on_who_reads_it(store):
    data = rows(id=[1, 2], half=pa.array([1.5, math.nan], pa.float16()), moment=pa.array([1, 2], pa.timestamp("ms")))
    table = store.create_table("t")
    table.append(data)
    for where in [*ROUTES, "false"]:
        assert table.scan_duckdb(where=where).types == ["BIGINT", "FLOAT", "TIMESTAMP"]
    for where in ROUTES:
        relation = table.scan_duckdb(where=where).filter("half > 2 and moment > '1970-01-01 00:00:00.0015'")
        assert as_text(relation) == [("2", "nan", "1970-01-01 00:00:00.002")]


@pytest.mark.parametrize(
    "kind", [pa.duration("ns"), pa.timestamp("ns", "UTC"), pa.timestamp("ns"), pa.time64("ns")], ids=str
)
def test_duckdb_keeps_nanoseconds_or_refuses_the_column(store, kind):
    table = store.create_table("t")
    table.append(rows(id=[1, 2], whole=pa.array([1000, None], kind), fine=pa.array([1, 1001], kind)))
    is_refused = pa.types.is_duration(kind) or (kind == pa.timestamp("ns", "UTC") and duckdb.__version__ < "2")
    for where in ROUTES:
        relation = table.scan_duckdb(where=where)
        expected = duckdb.from_arrow(table.to_arrow())
        assert as_text(relation.select("id, whole")) == as_text(expected.select("id, whole"))
        if is_refused:
            with pytest.raises(duckdb.Error, match="nanoseconds in column 'fine'"):
                relation.fetchall()
        else:
            assert relation.order("id").to_arrow_table()["fine"].cast("int64").to_pylist() == [1, 1001]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, 2], pa.decimal256(76, 10)),
        pa.array([[1.0], []], pa.list_(pa.float16())),
        pa.array([{"x": 1}, {}], pa.struct({"x": pa.duration("ns")})),
    ],
    ids=lambda values: str(values.type),
)
def test_a_type_that_duckdb_lacks_fails_only_the_queries_that_use_it(store, values):
    table = store.create_table("t")
    table.append(rows(id=[1, 2], odd=values))
    for relation in [table.scan_duckdb(), table.scan_duckdb(where=BY_OUR_READER), store.sql("from t")]:
        assert ids(relation) == [1, 2]
        with pytest.raises(duckdb.Error, match="cannot hold column 'odd'"):
            relation.fetchall()


@pytest.mark.parametrize("kind", [pa.decimal256(76, 10), pa.timestamp("ms", "+05:30")], ids=str)
def test_a_type_that_polars_lacks_is_refused_unless_it_is_left_out(store, kind):
    table = store.create_table("t")
    table.append(rows(id=[1, 2], odd=pa.array([1, 2], kind)))
    with pytest.raises(txnstore.InvalidArgumentError, match="cannot hold column 'odd'"):
        table.scan_polars()
    with pytest.raises(txnstore.InvalidArgumentError, match="Polars cannot hold"):
        table.to_polars()
    assert ids(table.scan_polars(columns=["id"])) == [1, 2]


KEYS = [
    *awkward.PARTITION_VALUES,
    (pa.string(), ["it's", "a+b", "NULL", "a\\b", "2013-01-01"]),
    (pa.timestamp("us", "America/New_York"), [dt.datetime(2013, 11, 3, hour, 30, tzinfo=dt.UTC) for hour in [5, 6]]),
    (pa.timestamp("us", "+02:00"), [0, 1]),
]


@pytest.mark.parametrize(("kind", "values"), KEYS, ids=[str(kind) for kind, _ in KEYS])
def test_partition_values_are_read_and_filtered(store, kind, values):
    keys = [*values, None] * 2
    table = store.create_table("t", partition_keys=["k"])
    table.append(rows(id=range(len(keys)), k=pa.array(keys, kind)))
    assert_engines_read(table)
    frame = table.to_polars()
    for wanted in [pl.col("k") != pl.lit(frame.sort("id")["k"][0], frame.schema["k"]), pl.col("k").is_null()]:
        assert ids(table.scan_polars().filter(wanted)) == ids(frame.lazy().filter(wanted))
    assert table.scan_polars(columns=["k"]).collect().height == len(keys)
    whole = duckdb.from_arrow(table.to_arrow())
    twins = whole.filter("id = 0").select("k")
    for where in ROUTES:
        assert ids(table.scan_duckdb(where=where).join(twins, "k")) == [0, len(keys) // 2]
        assert ids(table.scan_duckdb(where=where).filter("k is null")) == [len(values), len(keys) - 1]


def test_columns_and_keys_may_have_any_name(store):
    names = [*awkward.NAMES, "^c.*$", "filename", "file_row_number"]
    for number, keys in enumerate([[], ["*", "^c.*$", "it's"], ["a b", "filename"], ["x=y/z"]]):
        table = store.create_table(f"t{number}", partition_keys=keys)
        table.append(pa.table({"id": [1, 2], **{name: [place, place] for place, name in enumerate(names)}}))
        assert_engines_read(table)


@pytest.mark.parametrize("directory", ["it's", "l*", "[l]ake", "k=9", "a b%20c"])
def test_a_path_is_taken_neither_for_a_pattern_nor_for_a_partition(lake, directory):
    with txnstore.open(lake / "lake") as neighbour, txnstore.open(lake / directory) as store:
        for each, first in [(neighbour, 7), (store, 1)]:
            for name, keys in [("plain", []), ("keyed", ["k"])]:
                each.create_table(name, partition_keys=keys).append(rows(id=[first, first + 1], k=[1, 1]))
        assert_engines_read(store.table("plain"))
        assert_engines_read(store.table("keyed"))


def test_engines_read_plain_files_themselves_and_others_through_txnstore(store, lake):
    files = lake.parent / "files"
    (files / "k=1").mkdir(parents=True)
    for name, data, options in [
        ("a", rows(id=[1, 2], n=[1, 2], f=[1.0, 2.0], s=["a", "b"]), {}),
        ("nan_and_another_order", rows(s=["c", None], f=[1.0, math.nan], n=[3, 4], id=[3, 4]), {}),
        ("lacking", rows(id=[5, 6]), {}),
        ("narrow", rows(id=[7], n=pa.array([7], pa.int8())), {}),
        ("dictionary", rows(id=[9], s=pa.array(["d"]).dictionary_encode()), {}),
        ("checksums", rows(id=[10], n=[10]), {"write_page_checksum": True}),
    ]:
        pq.write_table(data, files / f"k=1/{name}.parquet", **options)
    schema = {"id": "int64", "n": "int64", "f": "float64", "s": "string", "k": "int64"}
    table = store.create_table("t", schema=schema, partition_keys=["k"], location=files, adopt=True)
    chosen = EngineFiles.choose(store.read(), "t")
    direct = {path.rpartition("/")[2] for paths in chosen.direct.values() for path in paths}
    assert direct >= {"a.parquet", "nan_and_another_order.parquet", "lacking.parquet"}
    assert direct.isdisjoint({"narrow.parquet", "checksums.parquet"})
    assert_engines_read(table)
    # The footer's bounds leave the NaN out.
    assert ids(table.scan_duckdb().filter("f > 5")) == ids(table.scan_polars().filter(pl.col("f") > 5)) == [4]
    assert ids(table.scan_duckdb().order("f desc").limit(1)) == [4]
    assert str(table.scan_duckdb().max("f").fetchall()) == "[(nan,)]"


def test_a_column_or_a_field_that_had_no_type_yet_is_null(store):
    table = store.create_table("t")
    table.append(rows(id=[1, 2], c=[None, None], s=[{"a": 1, "b": None}] * 2))
    assert_engines_read(table)
    table.append(rows(id=[3, 4], c=[1, 2], s=[{"a": 2, "b": "x"}, None]), add_columns=True)
    assert_engines_read(table)


@pytest.mark.parametrize("where", ROUTES)
def test_an_engines_filter_has_its_own_meaning_for_nan_and_for_zones(store, where):
    moments = [dt.datetime(2013, 1, 1, hour, tzinfo=dt.UTC) for hour in [1, 5, 9]]
    table = store.create_table("t")
    table.append(rows(id=[1, 2, 3], f=[1.0, math.nan, 7.0], at=pa.array(moments, pa.timestamp("us", "Asia/Tokyo"))))
    with duckdb.connect() as connection:
        connection.execute("set timezone = 'America/New_York'")
        relation, frame = table.scan_duckdb(connection, where=where), table.scan_polars(where=where)
        assert ids(relation.filter("f > 5")) == ids(frame.filter(pl.col("f") > 5)) == [2, 3]
        assert ids(relation.filter("f = 'nan'")) == ids(frame.filter(pl.col("f") == math.nan)) == [2]
        assert ids(relation.filter("\"at\" >= '2013-01-01 00:00:00'")) == [2, 3]
        assert ids(frame.filter(pl.col("at") >= pl.lit(moments[1]).dt.convert_time_zone("Asia/Tokyo"))) == [2, 3]


def test_duckdb_joins_on_text_that_txnstore_reads(store):
    table = store.create_table("t")
    table.append(rows(id=range(200), s=[f"s{n}" for n in range(200)]))
    with duckdb.connect() as connection:
        connection.execute("create table wanted as select range n, 's' || range s from range(20)")
        relation = table.scan_duckdb(connection, where=BY_OUR_READER)
        assert ids(relation.filter("s in (select s from wanted where n % 2 = 0)")) == list(range(0, 20, 2))


@pytest.fixture
def thirty(store):
    table = store.create_table("t", partition_keys=["k"])
    for start in [0, 10, 20]:
        table.append(rows(id=range(start, start + 10), k=[0, 1] * 5))
    return table


@pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")
@pytest.mark.parametrize("where", [*ROUTES, "id >= 5"])
def test_polars_limits_and_filters_in_the_order_that_they_were_written(thirty, where):
    frame, id = thirty.scan_polars(where=where), pl.col("id")
    whole = frame.collect()
    assert contents(whole) == contents(thirty.scan(where=where).to_polars())
    queries = {
        "filter, head": lambda rows: rows.filter(id > 24).head(3),
        "head, filter": lambda rows: rows.head(7).filter(id > 6),
        "slice": lambda rows: rows.slice(4, 9),
        "tail": lambda rows: rows.tail(3),
        "nothing": lambda rows: rows.head(0),
        "sort, head": lambda rows: rows.sort("id").head(3),
        "count": lambda rows: rows.select(pl.len()),
        "no column": lambda rows: rows.select(pl.lit(1)),
        "a new column": lambda rows: rows.with_columns(z=1).select("z"),
        "another column": lambda rows: rows.filter(id > 20).select("k").head(2),
        "function": lambda rows: rows.filter(id.map_elements(lambda n: n > 9, pl.Boolean)),
    }
    for name, query in queries.items():
        for engine in ["in-memory", "streaming"]:
            assert query(frame).collect(engine=engine).equals(query(whole.lazy()).collect()), (name, engine)


def test_where_params_columns_and_partitions_narrow_what_an_engine_gets(thirty):
    for options, expected in [
        ({"where": "id between $low and 21", "params": {"low": 9}}, list(range(9, 22))),
        ({"where": {"id": [3, 4]}, "columns": ["ID"]}, [3, 4]),
        ({"where": "id < 5", "partitions": {"k": 1}}, [1, 3]),
        ({"where": "id > 99"}, []),
    ]:
        relation, frame = thirty.scan_duckdb(**options), thirty.scan_polars(**options)
        assert ids(relation) == ids(frame) == expected
        assert relation.columns == frame.collect_schema().names() == thirty.scan(**options).to_arrow().column_names
    for scan in [thirty.scan_duckdb, thirty.scan_polars, thirty.dataset]:
        with pytest.raises(txnstore.InvalidArgumentError, match="nope"):
            scan(where="nope = 1")


def test_an_empty_table_has_its_columns(store):
    table = store.create_table("t", schema={"id": "int64", "k": "date", "span": "duration[ns]"}, partition_keys=["k"])
    assert_engines_read(table)
    assert table.scan_duckdb().types == store.sql("from t").types == ["BIGINT", "DATE", "INTERVAL"]
    with pytest.raises(txnstore.InvalidArgumentError, match="has none yet"):
        store.create_table("shapeless").scan_polars()


def test_a_transaction_shows_engines_its_own_writes(store, thirty):
    with store.transaction() as txn:
        txn.delete("t", "id > 1")
        txn.append("t", rows(id=[77], k=[5]))
        assert ids(txn.scan_duckdb("t")) == ids(txn.scan_polars("t")) == ids(txn.sql("from t")) == [0, 1, 77]
        assert ids(thirty.scan_duckdb()) == list(range(30))


@pytest.mark.parametrize(
    "query",
    [
        lambda store: store.table("t").scan_duckdb().filter("id > 0"),
        lambda store: store.table("t").scan_duckdb(duckdb.connect(), where=BY_OUR_READER).filter("id > 0"),
        lambda store: store.table("t").scan_polars().filter(pl.col("id") > 0),
        lambda store: store.sql("from t").filter("id > 0").order("id"),
    ],
    ids=["relation", "relation of our reader", "lazy frame", "sql"],
)
def test_a_query_keeps_its_snapshots_files_for_as_long_as_it_lives(store, query):
    def files_after_cleaning():
        gc.collect()
        store.maintain(retention_ms=0)
        return len(on_disk(table))

    table = store.create_table("t")
    table.append(rows(id=[0, 1, 2]))
    derived = query(store)
    table.overwrite(rows(id=[9]))
    assert (files_after_cleaning(), ids(derived)) == (2, [1, 2])
    del derived
    assert files_after_cleaning() == 1


def test_a_datasets_filter_holds_on_every_route_and_after_pickling(thirty, lake):
    params = {"low": 5}
    dataset = thirty.dataset(where="id > $low", params=types.MappingProxyType(params))
    params["low"] = 100
    for each in [dataset, pickle.loads(pickle.dumps(dataset))]:
        assert sorted(each.to_table()["id"].to_pylist()) == list(range(6, 30))
        assert sorted(each.to_table(["id"], ds.field("id") < 8)["id"].to_pylist()) == [6, 7]
        assert each.count_rows() == sum(fragment.count_rows() for fragment in each.get_fragments()) == 24
        assert ds.Scanner.from_dataset(each).to_table().num_rows == 24


def test_no_engine_skips_rows_by_the_bounds_of_a_writer_that_is_not_trusted(store, lake):
    path = lake.parent / "files" / "a.parquet"
    path.parent.mkdir()
    pq.write_table(rows(id=[1, 2, 3], level=["aaa", "mmm", "zzz"]), path, store_schema=False)
    # As fastparquet does for a categorical, the footer gives bounds that leave a value out.
    data = path.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    path.write_bytes(data[:footer] + data[footer:].replace(b"zzz", b"mmm").replace(b"parquet-cpp-", b"fastparquet-"))
    assert pq.read_table(path, filters=ds.field("level") == "zzz").num_rows == 0
    table = store.create_table("t", location=path.parent, adopt=True)
    assert table.dataset().to_table(filter=ds.field("level") == "zzz")["id"].to_pylist() == [3]
    assert ids(table.scan_duckdb().filter("level = 'zzz'")) == [3]
    assert ids(table.scan_polars().filter(pl.col("level") == "zzz")) == [3]


def test_a_null_vector_is_read_after_compaction_has_written_it(store):
    table = store.create_table("t")
    table.append(rows(id=[1]))
    table.append(rows(id=[2], v=pa.array([[1, 2]], pa.list_(pa.float32(), 2))), add_columns=True)
    table.compact()
    assert table.dataset().to_table().to_pydict() == {"id": [1, 2], "v": [None, [1, 2]]}
    assert_engines_read(table)
