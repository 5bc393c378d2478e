"""The records name no file that is not there."""

from pathlib import Path

import pyarrow as pa
import pytest

import txnstore

FILE = {"name": "f", "size": 3}


def absent(path):
    return "there is no file"


def shorter(path):
    path.write_bytes(b"a")
    return "has 1 bytes, not 3"


def a_directory(path):
    path.mkdir()
    return "there is no file"


def a_link(path):
    path.with_name("other").write_bytes(b"abc")
    path.symlink_to("other")
    return "there is no file"


@pytest.fixture
def local(tmp_path):
    with txnstore.open(tmp_path / "local") as store:
        yield store


@pytest.fixture(params=[absent, shorter, a_directory, a_link])
def refused_until_written(request):
    def check(directory, call):
        path = directory / "f"
        directory.mkdir(parents=True)
        with pytest.raises(txnstore.InvalidArgumentError, match=request.param(path)):
            call()
        if path.is_dir():
            path.rmdir()
        path.unlink(missing_ok=True)
        path.write_bytes(b"abc")
        return call()

    return check


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("operation", ["add_files", "commit"])
def test_a_writes_files(local, refused_until_written, operation, overwrite):
    table = local.create_table("t", schema={"p": "int64", "n": "int64"}, partition_keys=["p"])
    how = {"overwrite": True, "replace": "all"} if overwrite else {}
    begun = local.call("begin_write", {"table": "t", "partitions": ["p=1"], **how})
    txn = {"txn_id": begun["txn_id"]}
    write = {**txn, "table_id": local.ops.table("t").id, "write_id": begun["write_id"], "files": {"p=01": [FILE]}}
    arguments = write if operation == "add_files" else {**txn, "writes": [write]}
    directory = Path(table.location, begun["directories"][0]["path"])
    refused_until_written(directory, lambda: local.call(operation, arguments))
    local.call("commit", txn)
    with local.read() as snapshot:
        assert snapshot.files("t") == [str(directory / "f")]


def test_a_compactions_files(local, refused_until_written):
    table = local.create_table("t")
    for n in range(2):
        table.append(pa.table({"n": [n]}))
    plan = local.call("claim_compaction", {"id": local.ops.compact("t", "major").id})
    directory = Path(table.location, plan["merges"][0]["output"])
    arguments = {"txn_id": plan["txn_id"], "outputs": [[FILE]]}
    assert refused_until_written(directory, lambda: local.call("publish_compaction", arguments))


def test_adopted_files(local, tmp_path, refused_until_written):
    definition = {"table": "t", "location": str(tmp_path / "old"), "adopt": True, "adopted": {"": [FILE]}}
    refused_until_written(tmp_path / "old", lambda: local.call("create_table", definition))
    (tmp_path / "old/f").unlink()
    local.call("create_table", {**definition, "exist_ok": True})


def test_a_name_that_leads_out_of_its_directory_is_not_looked_at(local):
    local.create_table("t")
    begun = local.ops.begin_write("t")
    files = {"": [{"name": "../../../txnstore.redb", "size": 1}]}
    with pytest.raises(txnstore.InvalidArgumentError, match="one path component"):
        local.ops.add_files(begun.txn_id, local.ops.table("t").id, begun.write_id, files)


def test_a_store_in_memory_takes_only_its_owners_word():
    with txnstore.open(":memory:") as store:
        table_id = store.ops.table(store.create_table("t").name).id
        store.ops.grant("eve", "modify")
        eve = store.acting_as("eve").ops
        begun = eve.begin_write("t")
        with pytest.raises(txnstore.InvalidArgumentError, match="there is no file"):
            eve.add_files(begun.txn_id, table_id, begun.write_id, {"": [FILE]})
        store.ops.add_files(begun.txn_id, table_id, begun.write_id, {"": [FILE]})
