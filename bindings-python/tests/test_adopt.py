"""Directories that others wrote become tables in place."""

import os

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, on_disk, rows

DATA = rows(city=["a b+c/é", None, "", "NULL", "a b+c/é"], year=[2023, 2024, None, 2024, 2023], n=[1, 2, 3, 4, 5])
KEYS = ["city", "year"]


def spark(path):
    """Its layout: Hive's escapes, markers and checksums."""
    for number, row in enumerate(DATA.to_pylist()):
        values = [
            "__HIVE_DEFAULT_PARTITION__" if row[key] is None else str(row[key]).replace("/", "%2F") for key in KEYS
        ]
        write(path / f"city={values[0]}/year={values[1]}/part-{number}.c000.snappy.parquet", rows(n=[row["n"]]))
    for marker in ["_SUCCESS", "._SUCCESS.crc", "city=/.part-2.c000.snappy.parquet.crc", "_temporary/0/part-9"]:
        (path / marker).parent.mkdir(parents=True, exist_ok=True)
        (path / marker).write_text("no data")


WRITERS = {
    "pyarrow": lambda path: ds.write_dataset(
        DATA, path, format="parquet", partitioning=KEYS, partitioning_flavor="hive"
    ),
    "duckdb": lambda path: duckdb.from_arrow(DATA).write_parquet(str(path), partition_by=KEYS),
    "polars": lambda path: pl.DataFrame(DATA).write_parquet(path, partition_by=KEYS),
    "spark": spark,
}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(data, path)


def by_n(source):
    return source.sort_by("n").select(DATA.column_names).to_pylist()


@pytest.mark.parametrize("writer", WRITERS)
def test_a_writers_directory_is_adopted_edited_and_cleaned(store, tmp_path, writer):
    old = tmp_path / "old"
    WRITERS[writer](old)
    before = on_disk(old)
    table = store.create_table("t", location=old, adopt=True, schema={"year": "int64"}, partition_keys=KEYS)
    assert (on_disk(old), table.history()[0].operation, table.history()[0].rows) == (before, "adopt", 5)
    assert by_n(table.scan().to_arrow()) == by_n(table.dataset().to_table()) == DATA.to_pylist()
    assert table.aggregate(["count(city)", "max(n)", "min(year)"]) == {"count(city)": 4, "max(n)": 5, "min(year)": 2023}
    assert store.create_table("t", location=old, adopt=True, exist_ok=True).history() == table.history()

    table.analyze()
    assert table.aggregate(["sum(n)"]) == {"sum(n)": 15}
    table.append(DATA)
    table.delete({"n": 1})
    table.compact()
    store.maintain(retention_ms=0)
    assert column(table) == [2, 2, 3, 3, 4, 4, 5, 5]
    assert not [path for path in on_disk(old) if path in before and path.endswith(".parquet")]


def test_keys_are_found_and_are_strings_unless_a_file_types_them(store, tmp_path):
    write(tmp_path / "old/a=01/b=2/f.parquet", rows(b=[2], n=[1]))
    table = store.create_table("t", location=tmp_path / "old", adopt=True)
    assert (table.partition_keys, table.scan().to_arrow().to_pylist()) == (["a", "b"], [{"b": 2, "n": 1, "a": "01"}])


def test_schemas_that_differ_compatibly(store, tmp_path):
    write(tmp_path / "old/1.parquet", rows(n=pa.array([1], pa.int32()), x=[None], f=[3]))
    write(tmp_path / "old/2.parquet", rows(x=pa.array(["a"], pa.large_string()), n=[2**40], f=[0.5], late=[True]))
    table = store.create_table("t", location=tmp_path / "old", adopt=True)
    expected = {"n": [1, 2**40], "x": [None, "a"], "f": [3.0, 0.5], "late": [None, True]}
    assert table.scan().to_arrow().to_pydict() == table.dataset().to_table().to_pydict() == expected
    assert table.aggregate(["min(n)", "count(f)", "count(late)"]) == {"min(n)": 1, "count(f)": 2, "count(late)": 1}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("k=1/z.parquet", rows(n=["text"]), "other files have int64"),
        ("k=1/z.parquet", rows(N=[1]), "spelt"),
        ("k=1/z.parquet", rows(n=[1], k=["2"]), "other partitions"),
        ("k=1/notes.txt", b"not Parquet, and long enough", "not whole Parquet"),
        ("k=1/z.parquet", b"", "not whole Parquet"),
        ("z.parquet", rows(n=[1]), "needs a value for the key"),
        ("k=1/sub/z.parquet", rows(n=[1]), "not a partition's name"),
        ("_delta_log/0.json", b"{}", "Delta table"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_its_name(store, tmp_path, name, content, words):
    old = tmp_path / "old"
    write(old / "k=1/a.parquet", rows(n=[1]))
    (old / name).parent.mkdir(exist_ok=True)
    (old / name).write_bytes(content) if isinstance(content, bytes) else write(old / name, content)
    before = on_disk(old)
    with pytest.raises(txnstore.InvalidArgumentError, match=words) as refusal:
        store.create_table("t", location=old, adopt=True)
    assert str(old / name) in str(refusal.value)
    assert (store.tables(), on_disk(old)) == ([], before)


@pytest.mark.parametrize("adopted", ["", "table", "table/data", "table/data/k=1"])
@pytest.mark.parametrize(
    ("sign", "words"),
    [
        ("_delta_log/0.json", "Delta table"),
        (".hoodie/hoodie.properties", "Hudi table"),
        ("_spark_metadata/0", "Spark stream"),
        ("metadata/00000-a.metadata.json", "Iceberg table"),
        ("data/k=1/delta_0000001_0000001_0000/_orc_acid_version", "Hive or of txnstore"),
        ("data/k=1/ducklake-0198.parquet", "DuckLake table"),
    ],
)
def test_another_formats_table_is_refused_whole_or_in_part(store, tmp_path, sign, words, adopted):
    write(tmp_path / "old/table/data/k=1/a.parquet", rows(n=[1]))
    write(tmp_path / "old/table" / sign, rows(n=[1]))
    with pytest.raises(txnstore.InvalidArgumentError, match=words):
        store.create_table("t", location=tmp_path / "old" / adopted, adopt=True)
    assert store.tables() == []


def test_another_stores_table_is_refused(events, tmp_path):
    [file] = events.dataset(partitions={"day": 1}).files
    with txnstore.open(tmp_path / "other") as other:
        parts = dict.fromkeys([os.path.join(events.location, "day=1"), os.path.dirname(file)], "Hive or of txnstore")
        for location, owner in {events.location: "a table of txnstore", **parts}.items():
            with pytest.raises(txnstore.InvalidArgumentError, match=owner):
                other.create_table("t", location=location, adopt=True)


def test_names_that_only_look_like_a_formats_are_adopted(store, tmp_path):
    for name in ["data/base_20240101/a.parquet", "metadata/notes.parquet", "neighbour/_delta_log/0.json"]:
        write(tmp_path / name, rows(n=[1]))
    assert column(store.create_table("t", location=tmp_path / "data/base_20240101", adopt=True)) == [1]


def test_a_location_must_be_given_hold_files_and_be_no_other_tables(store, events, tmp_path):
    for location, error in [(None, txnstore.InvalidArgumentError), (tmp_path / "none", txnstore.InvalidArgumentError)]:
        with pytest.raises(error, match="adopt"):
            store.create_table("t", location=location, adopt=True)
    for location in [events.location, os.path.join(events.location, "day=1")]:
        with pytest.raises(txnstore.AlreadyExistsError, match=r"belongs to app\.events"):
            store.create_table("t", location=location, adopt=True)
