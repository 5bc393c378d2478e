"""`export` gives plain Parquet, which other engines read at their defaults."""

import datetime as dt
import os
import signal
import subprocess
import sys

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import awkward
import txnstore


def read_by_each(directory, columns):
    frame = pandas.read_parquet(directory)[columns].astype(object)
    return {
        "duckdb": duckdb.sql(f"from '{directory}/**/*.parquet'").select(*columns).to_arrow_table().to_pylist(),
        "polars": polars.read_parquet(directory).select(columns).to_dicts(),
        "pandas": frame.where(frame.notna(), None).to_dict("records"),
    }


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def test_the_files_have_one_schema_and_no_deleted_row(store, tmp_path):
    table = store.create_table("t", partition_keys=["Shop", "year"], primary_key=["id"])
    table.append(
        pa.table({"id": [1, 2, 3], "Shop": ["a/b", "é 1", "a/b"], "year": [2024, 2024, 2025], "old": [4, 5, 6]})
    )
    table.alter(rename={"old": "new"}, add={"note": "string"})
    table.upsert(pa.table({"id": [1], "Shop": ["a/b"], "year": [2024], "new": [7], "note": ["x"]}))
    with store.read() as snap:
        expected = by_id(snap.scan("t").to_arrow().to_pylist())
        table.delete("id = 2")
        export = snap.export("t", tmp_path / "new" / "out")
        assert export.commit_number == snap.commit_number
    files = list((tmp_path / "new").rglob("*.parquet"))
    assert (export.rows, export.files, export.partition_keys) == (3, 3, ["Shop", "year"])
    assert export.bytes == sum(file.stat().st_size for file in files)
    assert {tuple(pq.read_schema(file).names) for file in files} == {("id", "new", "note")}
    assert os.listdir(tmp_path / "new") == ["out"]
    for engine, rows in read_by_each(tmp_path / "new" / "out", list(expected[0])).items():
        assert by_id(rows) == expected, engine


@pytest.mark.parametrize(
    "values",
    [
        ["007", "8"],
        ["a", None],
        ["a", ""],
        ["a", "NULL"],
        ["true", "false"],
        ["inf", "nan"],
        ["2024-01-01"],
        [1, None],
        [1, 2**40],
        [True, False],
        [dt.datetime(2024, 1, 1, 5)],
    ],
    ids=str,
)
def test_a_key_that_a_reader_would_misread_from_a_path_is_in_the_files(store, tmp_path, values):
    table = store.create_table("t", partition_keys=["k", "year"])
    table.append(pa.table({"id": range(len(values)), "k": values, "year": [2024] * len(values)}))
    assert table.export(tmp_path / "out").partition_keys == ["year"]
    for engine, rows in read_by_each(tmp_path / "out", ["id", "k"]).items():
        assert [row["k"] for row in by_id(rows)] == values, engine


def test_every_type_comes_back_from_an_export(store, tmp_path):
    columns = {f"c{n}": awkward.array(values[-1:], kind) for n, (kind, _, values) in enumerate(awkward.TYPES)}
    table = store.create_table("t", partition_keys=["day"])
    table.append(pa.table({**columns, "day": [dt.date(2024, 1, 1)]}))
    table.export(tmp_path / "out")
    again = store.create_table("again", location=str(tmp_path / "out"), adopt=True, schema={"day": "date"})
    assert str(again.to_arrow().select(table.schema.names)) == str(table.to_arrow())


def test_a_filter_leaves_no_empty_partition_and_no_rows_leave_the_schema(store, tmp_path):
    table = store.create_table("t", partition_keys=["year"])
    table.append(pa.table({"id": [1, 3, 2], "year": [2024, 2024, 2025]}))
    assert table.export(tmp_path / "some", where="id = $id", params={"id": 2}).rows == 1
    assert os.listdir(tmp_path / "some") == ["year=2025"]
    assert table.export(tmp_path / "none", where="id > 5").rows == 0
    assert read_by_each(tmp_path / "none", ["id", "year"]) == {"duckdb": [], "polars": [], "pandas": []}


def test_it_takes_only_a_new_or_empty_directory(store, tmp_path, monkeypatch):
    table, out = store.create_table("t"), tmp_path / "to" / "base_1"
    with pytest.raises(txnstore.InvalidArgumentError, match="no columns yet"):
        table.export(out)
    table.append(pa.table({"id": [1]}))
    out.mkdir(mode=0o700, parents=True)
    with monkeypatch.context() as there, pytest.raises(txnstore.InvalidArgumentError, match="working directory"):
        there.chdir(out)
        table.export(".")
    table.export(out)
    assert (os.listdir(out), out.stat().st_mode & 0o777) == (["part-00000.parquet"], 0o700)
    for taken in [out, out / "part-00000.parquet"]:
        with pytest.raises(txnstore.AlreadyExistsError, match="new or empty directory"):
            table.export(taken)
    with pytest.raises(txnstore.InvalidArgumentError, match="directory of this machine"):
        table.export("s3://bucket/out")
    assert os.listdir(out.parent) == ["base_1"]


def test_an_export_that_fails_or_dies_never_appears(tmp_path):
    lake, out = tmp_path / "lake", tmp_path / "to" / "out"
    with txnstore.open(lake) as store:
        table = store.create_table("t", partition_keys=["year"])
        table.append(pa.table({"id": [1, 2], "year": [2024, 2025]}))
        [last] = lake.rglob("year=2025/*/*.parquet")
        last.unlink()
        with pytest.raises(txnstore.CorruptedError, match="is missing"):
            table.export(out)
        assert os.listdir(out.parent) == []

        # The limit on a file's size kills it at its first write.
        program = """if True:
            import resource, signal, sys, txnstore
            snap = txnstore.open(sys.argv[1], read_only=True).read()
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
            snap.export("t", sys.argv[2])
        """
        assert subprocess.run([sys.executable, "-c", program, lake, out]).returncode == -signal.SIGXFSZ
        assert not out.exists() and list(out.parent.rglob("*.parquet"))
        table.export(out, where="year = 2024")
        assert os.listdir(out.parent) == ["out"]
