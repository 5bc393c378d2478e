"""A dataset has the rows of a scan, by each of PyArrow's ways to read one, at a cost that is linear in its columns."""

import datetime as dt
import math
import os
import pickle
import random
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import txnstore
from support import rows
from txnstore import _pruning

NESTED = pa.struct({"a": pa.int64(), "t": pa.struct({"b": pa.string()})})


def by_fragments(dataset):
    return pa.concat_tables(fragment.to_table(dataset.schema) for fragment in dataset.get_fragments())


ROUTES = {
    "to_table": lambda dataset: dataset.to_table(),
    "to_batches": lambda dataset: pa.Table.from_batches(dataset.to_batches()),
    "head": lambda dataset: dataset.head(100),
    "take": lambda dataset: dataset.take(list(range(dataset.count_rows()))),
    "filter": lambda dataset: dataset.filter(ds.field("id") >= 0).to_table(),
    "fragments": by_fragments,
    "from_dataset": lambda dataset: ds.Scanner.from_dataset(dataset).to_table(),
    "union": lambda dataset: ds.dataset([dataset]).to_table(),
    "bare union": lambda dataset: ds.UnionDataset(dataset.schema, [dataset]).to_table(),
    "sort_by": lambda dataset: dataset.sort_by("id").to_table(),
    "pickle": lambda dataset: pickle.loads(pickle.dumps(dataset)).to_table(),
}


def assert_every_route_gives(table, values):
    scanned = table.scan().to_arrow()
    assert scanned["c"].to_pylist() == values
    for name, read in ROUTES.items():
        assert read(table.dataset()) == scanned, name


def written_by_another(store, kind, given, **options):
    """A table with a NULL of its own writing, and then a file from PyArrow."""
    table = store.create_table("t", schema={"id": "int64", "c": kind})
    table.append(rows(id=[0]))
    with store.transaction() as txn:
        data = rows(id=range(1, len(given) + 1), c=given)
        pq.write_table(data, f"{txn.write_dir('t')}/a.parquet", **options)
    return table


@pytest.fixture
def structs(store):
    table = store.create_table("t")
    table.append(rows(id=[1]))
    table.append(rows(id=[2], s=[None]), add_columns=True)
    table.append(rows(id=[3], s=[{"a": 1, "t": None}]))
    table.append(rows(id=[4], s=pa.array([None], NESTED)))
    table.append(rows(id=[5, 6, 7], s=pa.array([{"a": 2, "t": {"b": "x"}}, {"t": {}}, None], NESTED)))
    return table


@pytest.mark.parametrize(
    ("sql", "arrow", "polars", "ids"),
    [
        ("s.a = 1", ds.field("s", "a") == 1, pl.col("s").struct["a"] == 1, [3]),
        ("s.t.b = 'x'", ds.field("s", "t", "b") == "x", pl.col("s").struct["t"].struct["b"] == "x", [5]),
        ("s.a is null", ds.field("s", "a").is_null(), pl.col("s").struct["a"].is_null(), [1, 2, 4, 6, 7]),
        ("s.t is not null", ds.field("s", "t").is_valid(), pl.col("s").struct["t"].is_not_null(), [5, 6]),
        ("s is null", ds.field("s").is_null(), pl.col("s").is_null(), [1, 2, 4, 7]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_filter_on_a_structs_field_works_whatever_a_file_lacks(structs, sql, arrow, polars, ids):
    for _ in ["as written", "compacted"]:
        dataset = structs.dataset()
        assert dataset.to_table(["id"], arrow)["id"].to_pylist() == ids
        assert ds.Scanner.from_dataset(dataset, filter=arrow).to_table()["id"].to_pylist() == ids
        assert duckdb.sql(f"select list(id order by id) from dataset where {sql}").fetchall() == [(ids,)]
        assert pl.scan_pyarrow_dataset(dataset).filter(polars).collect()["id"].to_list() == ids
        structs.compact()


def test_a_structs_field_is_selected_and_skips_the_files_without_the_struct(structs):
    dataset = structs.dataset()
    assert dataset.to_table({"a": ds.field("s", "a")})["a"].to_pylist() == [None, None, 1, None, 2, None, None]
    assert [fragment.path for fragment in dataset.get_fragments(ds.field("s", "a") == 1)] == dataset.files[2::2]


@pytest.fixture
def wide(store):
    table = store.create_table("t")
    for n in range(3):
        table.append(pa.table({f"c{place}": [10 * n, 10 * n + 1] for place in range(300)}))
    return table


def test_pyarrow_is_told_only_of_the_columns_in_a_filter(wide, monkeypatch):
    told, index = [], _pruning._index

    def counting(schema, guarantees):
        guarantees = list(guarantees)
        told.extend(str(guarantee).count(">=") for _, guarantee in guarantees)
        return index(schema, guarantees)

    monkeypatch.setattr(_pruning, "_index", counting)
    dataset = wide.dataset()
    assert all(fragment.partition_expression.equals(ds.scalar(True)) for fragment in dataset.get_fragments())
    assert (dataset.to_table().shape, max(told)) == ((6, 300), 0)
    assert (dataset.count_rows(ds.field("c299") == 11), max(told)) == (1, 1)
    everything = _pruning.all_of(ds.field(name) > 10 for name in dataset.schema.names)
    assert (dataset.count_rows(everything), max(told)) == (3, 32)


def test_any_column_of_a_wide_table_skips_files(store, wide):
    dataset = wide.dataset()
    for path in dataset.files[::2]:
        os.truncate(path, 1)
    for name in ["c0", "c150", "c299"]:
        assert [fragment.path for fragment in dataset.get_fragments(ds.field(name) == 11)] == dataset.files[1:2]
        assert duckdb.sql(f"select c7 from dataset where {name} = 11").fetchall() == [(11,)]
    with pytest.raises(pa.ArrowInvalid, match="has 1 bytes where"):
        dataset.to_table()
    store.drop_table("t")


@pytest.mark.parametrize(
    ("kind", "given", "values"),
    [
        ("decimal(38,18)", [1e6, 0.5], [Decimal(1000000), Decimal("0.5")]),
        ("int64", pa.array([-1, None], pa.int8()), [-1, None]),
        ("int8", [1.0, None], [1, None]),
        ("date", pa.array([86_400_000], pa.timestamp("ms")), [dt.date(1970, 1, 2)]),
        ("timestamp[ms]", pa.array([10**6], pa.timestamp("ns")), [dt.datetime(1970, 1, 1, 0, 0, 0, 1000)]),
        (
            "timestamp[us,UTC]",
            pa.array([0], pa.timestamp("ms", "Asia/Tokyo")),
            [dt.datetime(1970, 1, 1, tzinfo=dt.UTC)],
        ),
        ("struct<a:int64,b:string>", [{"b": "x", "a": 1}], [{"a": 1, "b": "x"}]),
        ("list<struct<a:int64,b:string>>", [[{"b": "x"}]], [[{"a": None, "b": "x"}]]),
        ("string", pa.array(["x", None]).dictionary_encode(), ["x", None]),
        ("json", ["[1]"], ["[1]"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_other_types_is_read_as_the_table_means_it(store, kind, given, values):
    assert_every_route_gives(written_by_another(store, kind, given), [None, *values])


def test_sparks_timestamps_keep_their_years(store):
    ends = [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999_999)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    given = [{"at": end, "all": [end]} for end in ends]
    table = written_by_another(store, "struct<at:timestamp[us],all:list<timestamp[us]>>", given, **options)
    assert_every_route_gives(table, [None, *given])
    assert table.dataset().to_table(["id"], ds.field("c", "at") > dt.datetime(3000, 1, 1))["id"].to_pylist() == [2]


def test_a_null_vector_is_read(store):
    table = store.create_table("t")
    table.append(rows(id=[1]))
    table.append(rows(id=[2], c=pa.array([[1, 2]], pa.list_(pa.float32(), 2))), add_columns=True)
    table.compact()
    assert_every_route_gives(table, [None, [1, 2]])


def test_a_json_column_is_filtered(store):
    table = store.create_table("t", schema={"id": "int64", "c": "json"})
    table.append(rows(id=[1, 2, 3], c=["[1]", None, "{}"]))
    assert table.dataset().to_table(["id"], ds.field("c").is_valid())["id"].to_pylist() == [1, 3]


def test_no_row_is_skipped_by_bounds_that_a_footer_has_wrong(store, tmp_path):
    levels, path = ["high", "low", "mid"], tmp_path / "old/a.parquet"
    path.parent.mkdir()
    pq.write_table(rows(c=levels), path)
    # fastparquet takes the bounds of categories from their order, not from their text.
    whole, footer = path.read_bytes(), pq.read_metadata(path).serialized_size + 8
    wrong = whole[-footer:].replace(b"mid", b"low").replace(b"parquet-cpp-arrow ", b"fastparquet-python")
    path.write_bytes(whole[:-footer] + wrong)
    dataset = store.create_table("t", location=tmp_path / "old", adopt=True).dataset()
    for level in levels:
        wanted = ds.field("c") == level
        assert dataset.count_rows(wanted) == ds.Scanner.from_dataset(dataset, filter=wanted).count_rows() == 1


def test_no_zero_is_skipped_for_its_sign(store):
    table = store.create_table("t")
    table.append(rows(c=[0.0, -0.0]))
    for zero in [0.0, -0.0]:
        wanted = ds.field("c").isin([zero])
        assert table.dataset().count_rows(wanted) == table.scan().to_arrow().filter(wanted).num_rows > 0


def test_no_nan_is_skipped_by_bounds_that_leave_it_out(store):
    table = written_by_another(store, "float64", [1.0, float("nan")])
    assert table.dataset().to_table(filter=ds.field("c") != 1.0)["id"].to_pylist() == [2]


@pytest.mark.parametrize("given", [[1, 2], [1.0, 2.0]], ids=["PyArrow's reader", "our reader"])
def test_it_does_what_any_dataset_does(store, given, tmp_path):
    table = written_by_another(store, "int64", given)
    dataset, c = table.dataset(), ds.field("c")
    assert isinstance(dataset, ds.FileSystemDataset)
    assert dataset.to_table({"twice": c * 2}, c > 1).to_pydict() == {"twice": [4]}
    assert dataset.to_table(["id"], ds.field(1) == 2).to_pydict() == {"id": [2]}
    assert dataset.to_table(["__filename"])[0].to_pylist() == [dataset.files[0], *[dataset.files[1]] * 2]
    assert {batch.num_rows for batch in dataset.scanner(None, None, 1).to_batches()} == {1}
    filtered = pickle.loads(pickle.dumps(dataset.filter(c > 0)))
    assert (filtered.count_rows(), filtered.filter(c < 2).count_rows(), filtered.count_rows(c > 1)) == (2, 1, 1)
    assert filtered.join(dataset, "id", right_suffix="2").to_table().sort_by("id")["c2"].to_pylist() == [1, 2]
    with pytest.raises(pa.ArrowInvalid, match="missing"):
        dataset.to_table(["missing"])
    ds.write_dataset(dataset, tmp_path / "out", format="parquet")
    assert pq.read_table(tmp_path / "out").sort_by("id") == table.scan().to_arrow()
    assert table.append(dataset).rows == 3


def test_our_reader_skips_the_row_groups_that_cannot_match(store, tmp_path):
    chance, path = random.Random(1), tmp_path / "old/k=1/a.parquet"
    path.parent.mkdir(parents=True)
    n, real = [0, 1, 2, None, None, None, 6, 7], [1.0, math.nan] + [1.0] * 6
    data = rows(n=pa.array(n, pa.int32()), real=real, noise=[chance.randbytes(200_000) for _ in n])
    pq.write_table(data, path, row_group_size=2)
    schema = {"n": "int64", "real": "float64", "noise": "binary", "k": "int64"}
    table = store.create_table("t", schema=schema, partition_keys=["k"], location=tmp_path / "old", adopt=True)
    dataset, everything, n = table.dataset(), table.scan().to_arrow(), ds.field("n")
    for wanted in [n == 2, n == 4, n.is_null(), ~(n < 2), (n == 7) | (ds.field("k") == 1), ds.field("real") != 1]:
        assert dataset.to_table(["n", "noise"], wanted) == everything.filter(wanted).select(["n", "noise"])
    with path.open("r+b") as file:
        file.write(b"\xff" * 400_000)
    assert dataset.to_table(filter=n >= 2)["n"].to_pylist() == [2, 6, 7]
    with pytest.raises(pa.ArrowInvalid, match="cannot be read"):
        dataset.to_table(filter=n >= 1)
    store.drop_table("t")


def test_a_scanner_of_the_tables_own_files_can_be_read_again(events):
    scanner = events.dataset().scanner()
    assert scanner.count_rows() == scanner.to_table().num_rows == 3


@pytest.mark.parametrize("read", [ds.Scanner.to_table, ds.Scanner.count_rows, lambda scanner: scanner.head(1)])
def test_a_scanner_of_our_reader_is_never_empty_the_second_time(store, read):
    dataset = written_by_another(store, "int64", [1.0]).dataset()
    once, again = dataset.scanner(), ds.Scanner.from_dataset(dataset)
    assert read(once) == read(again) == read(again)
    with pytest.raises(pa.ArrowInvalid, match="already scanned"):
        read(once)


def test_it_does_not_keep_the_store_open(lake):
    table = txnstore.open(lake, exclusive=True).create_table("t")
    table.append(rows(n=[1]))
    dataset = table.dataset()
    del table
    with txnstore.open(lake, exclusive=True):
        assert dataset.count_rows() == 1
