"""Tags, and a store that is opened read-only."""

import json
import os
import subprocess
import sys
import tarfile

import pyarrow as pa
import pytest
from hosting import ROOT, failure
from wasi.embedding import Rows, Snapshot, Table, Transaction, on_store
from wasmtime.component import Variant

import txnstore

pytestmark = pytest.mark.timeout(300, func_only=True)


@pytest.fixture
def lake(tmp_path):
    with txnstore.open(tmp_path / "lake") as native:
        table = native.create_table("t")
        table.append(pa.table({"n": [1]}))
        native.tag("first")
        table.append(pa.table({"n": [2]}))
    return tmp_path / "lake"


def numbers(scan):
    return sorted(row["n"] for row in scan)


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_a_tag_is_read_after_the_retention(store):
    table = Table.create(store, "db.t")
    commit = table.append([{"n": 1}])["commit_number"]
    table.overwrite([{"n": 2}])
    assert store.create_tag("first", as_of=Variant("integer", commit), tables=["db.t"]) == commit
    assert [(tag["name"], tag["tables"]) for tag in store.list_tags()] == [("first", ["db.t"])]
    assert [held["tag"] for held in on_store(store, "maintain", retention_ms=0, tables="db.t")["held_back"]] == [
        "first"
    ]
    with Snapshot.open(store, tag="first") as snapshot:
        assert numbers(snapshot.scan("db.t")) == [1]
    store.drop_tag("first")
    with failure("not-found", "first"):
        Snapshot.open(store, tag="first")


def test_asking_for_a_later_commit_does_not_wait(store):
    commit = Table.create(store, "t").append([{"n": 1}])["commit_number"]
    answers = [store.call("wait_for_commit", json.dumps({"after": after, "wait_ms": 10**9})) for after in (0, commit)]
    assert answers == [str(commit), "null"]


@pytest.mark.parametrize("writable", [False, True])
def test_a_read_only_opener_reads_and_changes_no_byte(instantiate, lake, writable):
    before, store = contents(lake), instantiate(writable=writable).open("/data/lake", read_only=True)
    table, [tag] = Table.open(store, "t"), store.list_tags()
    assert (numbers(table.scan()), on_store(store, "check", deep=True)) == ([1, 2], [])
    assert numbers(table.changes(since=tag["commit_number"])) == [2]
    with Snapshot.open(store, tag="first") as snapshot:
        assert numbers(snapshot.scan("t")) == [1]
    writes = [
        lambda: table.append([{"n": 3}]),
        lambda: table.append(Rows.gather(store, iter(['[{"n": 3}]']))),
        lambda: table.delete(where="n = 1"),
        lambda: Table.create(store, "more"),
        lambda: on_store(store, "maintain"),
        lambda: store.drop_tag("first"),
        table.compact,
        store.open_txns,
    ]
    for write in writes:
        with failure("unmodifiable", "read_only"):
            write()
    store.close()
    assert contents(lake) == before


def test_a_read_only_opener_makes_no_store(instantiate, tmp_path):
    with failure("not-found", "there is no store"):
        instantiate().open("/data/lake", read_only=True)
    with failure("invalid-argument", "in memory"):
        instantiate().open(":memory:", read_only=True)
    assert os.listdir(tmp_path) == []


def test_a_read_only_opener_sees_the_last_commit_of_a_writer_that_died(instantiate, lake):
    code = "import os, sys, txnstore; t = txnstore.open(sys.argv[1]).table('t'); t.append([{'n': 3}]); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, lake], check=True)
    before, store = contents(lake), instantiate().open("/data/lake", read_only=True)
    assert numbers(Table.open(store, "t").scan()) == [1, 2, 3]
    store.close()
    assert contents(lake) == before


def test_a_read_only_opener_reads_the_earlier_format(instantiate, tmp_path):
    with tarfile.open(ROOT / "tests" / "format" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    [lake] = {path.parent for path in tmp_path.rglob("txnstore.redb")}
    before, store = contents(lake), instantiate().open(f"/data/{lake.relative_to(tmp_path)}", read_only=True)
    tables = store.tables()
    store.close()
    assert contents(lake) == before
    with txnstore.open(lake) as native:
        assert tables == native.tables() != []


def test_a_read_only_opener_notices_a_writer(instantiate, lake):
    store = instantiate().open("/data/lake", read_only=True)
    with txnstore.open(lake) as native:
        native.table("t").overwrite(pa.table({"n": [3]}))
    with failure("unavailable", "another process or instance has written the store"):
        on_store(store, "check")
    store.close()
    assert numbers(Table.open(store.instance.open("/data/lake", read_only=True), "t").scan()) == [3]


def test_a_parsed_event_commits_with_its_partitions_statistics(store):
    table = Table.create(store, "db.t", schema={"day": "date", "doc": "json"}, partition_keys=["day"])
    with Transaction.open(store) as txn:
        txn.append("db.t", [{"day": "2025-03-01", "doc": {"a": [1, 2.5]}}])
        txn.update_partition_statistics("db.t", values={"day=2025-03-01": {"custom-at": 7}})
        assert store.list_partition_statistics("db.t") == []
        txn.commit()
    assert list(table.scan()) == [{"day": {"date": "2025-03-01"}, "doc": '{"a":[1,2.5]}'}]
    [(name, statistics)] = store.list_partition_statistics("db.t")
    assert (name, dict(statistics)["custom-at"]["value"]) == ("day=2025-03-01", 7)
