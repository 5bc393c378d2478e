"""When Iceberg metadata is written, and when the cleaner takes it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from iceberg_readers import every_file
from serving import run


@pytest.fixture
def table(store):
    table = store.create_table("t", primary_key=["id"])
    table.append(pa.table({"id": [1, 2, 3], "name": ["ada", "bob", "cyd"]}))
    yield table
    assert store.check() == []


def exports(lake):
    return sorted(map(str, lake.rglob("*.metadata.json")))


def test_an_unchanged_table_is_exported_once(store, lake, table):
    location, other = table.export_iceberg(), store.create_table("other")
    other.append(pa.table({"n": [1]}))
    store.maintain(retention_ms=0)
    before = every_file(lake)
    assert table.export_iceberg() == location
    with txnstore.open(lake, read_only=True) as reader:
        assert reader.table("t").export_iceberg() == location
        with pytest.raises(txnstore.UnmodifiableError, match="read_only"):
            reader.table("other").export_iceberg()
    assert every_file(lake) == before
    with store.read() as snap:
        assert snap.export_iceberg("t") == location


def test_an_export_stays_for_the_retention_and_goes_with_its_files(store, lake, table, readers):
    rows, location = table.to_arrow(), table.export_iceberg()
    table.delete("id = 2")
    table.compact()
    store.maintain()
    readers.require(rows, location=location)
    latest = table.export_iceberg()
    store.maintain(retention_ms=0)
    assert exports(lake) == [latest]
    readers.require(table.to_arrow(), location=latest)


def test_a_tag_or_a_snapshot_holds_it(store, lake, table, readers):
    store.tag("first")
    rows, first = table.to_arrow(), table.export_iceberg()
    table.overwrite(pa.table({"id": [7]}))
    store.tag("second")
    table.append(pa.table({"id": [8]}))
    with store.read() as snap:
        third = snap.export_iceberg("t")
        table.overwrite(pa.table({"id": [9]}))
        with store.read(tag="second") as tagged:
            second = tagged.export_iceberg("t")
        store.maintain(retention_ms=0)
        assert exports(lake) == sorted([first, second, third])
    store.maintain(retention_ms=0)
    assert exports(lake) == sorted([first, second])
    readers.require(rows, location=first)
    with store.read(tag="first") as tagged:
        assert tagged.export_iceberg("t") == first
    store.drop_tag("first")
    store.drop_tag("second")
    store.maintain()
    assert not list(lake.rglob("_txnstore_iceberg"))


def test_an_erasure_leaves_no_value_in_an_export(store, lake):
    table = store.create_table("people", primary_key=["id"])
    # Milliseconds make the export copy the file.
    table.append(pa.table({"id": [1, 2], "name": ["forget-me", "b"], "at": pa.array([1, 2], pa.timestamp("ms"))}))
    table.export_iceberg()
    table.delete("id = 1")
    table.export_iceberg()
    assert any(b"forget-me" in path.read_bytes() for path in lake.rglob("copy-*"))
    assert store.maintain(retention_ms=0).held_back == []
    assert not list(lake.rglob("_txnstore_iceberg"))
    table.export_iceberg()
    store.drop_table("people")
    store.maintain(retention_ms=0)
    assert not (lake / "default.db" / "people").exists()


def test_a_later_export_links_the_copies_and_outlives_the_earlier(store, lake, readers):
    table = store.create_table("t")
    table.append(pa.table({"n": pa.array([1], pa.uint64())}))
    [copy] = Path(table.export_iceberg()).parent.glob("copy-*")
    table.append(pa.table({"n": [2]}))
    assert (Path(table.export_iceberg()).parent / copy.name).samefile(copy)
    for lost in Path(table.export_iceberg()).parent.glob("copy-*"):
        lost.unlink()
    table.append(pa.table({"n": [3]}))
    location = table.export_iceberg()
    store.maintain(retention_ms=0)
    readers.require(table.to_arrow(), location=location)


def test_a_copied_or_backed_up_store_exports_its_own_files(store, lake, table, tmp_path, readers):
    rows, location = table.to_arrow(), table.export_iceberg()
    shutil.copytree(lake, tmp_path / "copy")
    store.backup(tmp_path / "backup")
    shutil.rmtree(Path(location).parent)
    assert table.export_iceberg() != location
    for name in ["copy", "backup"]:
        with txnstore.open(tmp_path / name) as other:
            location = other.table("t").export_iceberg()
            assert other.check() == []
        assert all(f"/{name}/" in path for path in readers.ask("planned_files", location=location))
        readers.require(rows, location=location)


def test_a_transaction_cannot_export_its_own_writes(store, table):
    with store.transaction() as txn:
        assert txn.export_iceberg("t") == table.export_iceberg()
        txn.append("t", pa.table({"id": [4]}))
        with pytest.raises(txnstore.InvalidArgumentError, match="commit before exporting"):
            txn.export_iceberg("t")


def test_the_cleaner_takes_what_a_dead_exporter_left(store, lake, table):
    program = """if True:
        import os, pathlib, sys, txnstore
        store = txnstore.open(sys.argv[1])
        snap = store.read()
        directory = pathlib.Path(store.table("t").location, store.ops.record_export(table="t", txn_id=snap.txn_id))
        directory.mkdir(parents=True)
        (directory / "v1.metadata.json").touch()
        store.maintain()
        assert directory.exists()
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", program, lake], check=True)
    assert len(exports(lake)) == 1
    location = table.export_iceberg()
    store.maintain()
    assert exports(lake) == [location]


def test_the_command_exports_both_ways(store, lake, table, tmp_path, readers):
    store.tag("first")
    rows = table.to_arrow()
    table.delete("id = 1")
    assert run("export-iceberg", lake, "t").stdout == f"{table.export_iceberg()}\n"
    readers.require(rows, location=run("export-iceberg", lake, "t", "--tag", "first").stdout.strip())
    assert run("export", lake, "t", tmp_path / "out", "--where", "id < 3").stdout.startswith(
        "Copied 1 row as of commit 3"
    )
    assert pq.read_table(tmp_path / "out").to_pylist() == [{"id": 2, "name": "bob"}]


def test_a_location_that_is_given_back_keeps_no_export(store, tmp_path):
    table = store.create_table("t", location=str(tmp_path / "own"))
    table.append(pa.table({"n": pa.array([1], pa.uint64())}))
    table.export_iceberg()
    with store.read() as snap:
        store.drop_table("t")
        with pytest.raises(txnstore.NotFoundError, match="given back"):
            snap.export_iceberg("t")
    assert [path.name for path in (tmp_path / "own").iterdir()] == ["delta_0000001_0000001_0000"]
