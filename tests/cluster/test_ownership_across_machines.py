"""Ownership of locations through a server, on S3 and on PostgreSQL."""

import json
import shutil

import pytest
from test_ownership import claim_during_a_compaction, everything, outside

import txnstore
from serving import run
from support import column, rows


def refuses_to_write(store):
    with pytest.raises(txnstore.UnmodifiableError, match="`claim`"):
        store.table("t").append(rows(n=[-1]))
    assert store.maintain(retention_ms=0).files_deleted == 0
    assert "can only be read" in store.check()[0]


def fill(store, **definition):
    """With something for the cleaner to delete."""
    table = store.create_table("t", **definition)
    table.append(rows(n=[0]))
    table.overwrite(rows(n=[1]))


def writes_and_cleans(store):
    store.table("t").append(rows(n=[2]))
    done = store.maintain(retention_ms=0)
    assert (done.failures, done.files_deleted > 0, column(store.table("t")), store.check()) == ([], True, [1, 2], [])


@pytest.mark.parametrize("files", ["disk", "s3"])
def test_a_copy_behind_a_server_reads_until_the_command_claims(files, s3, serve, tmp_path):
    location = s3.new_prefix() if files == "s3" else str(tmp_path / "data")
    with txnstore.open(tmp_path / "lake") as store:
        fill(store, location=location)
    url = serve(shutil.copytree(tmp_path / "lake", tmp_path / "copy"), "--no-maintenance").url
    with txnstore.open(url) as copy, txnstore.open(tmp_path / "lake") as former:
        refuses_to_write(copy)
        assert json.loads(run("claim", url, "--json").stdout) == {"tables": ["default.t"], "left": []}
        refuses_to_write(former)
        writes_and_cleans(copy)


def test_an_upload_replaces_no_file_of_another_writer(serve, tmp_path):
    outside(tmp_path / "lake", tmp_path / "data", appends=1)
    theirs = tmp_path / "data" / "delta_0000002_0000002_0000" / "part-00000.parquet"
    theirs.parent.mkdir()
    theirs.write_bytes(b"theirs")
    with txnstore.open(serve(tmp_path / "lake", "--no-maintenance").url) as store:
        for _ in range(2):
            refuses_to_write(store)
        assert store.claim().left[0].endswith(theirs.parent.name)
        store.table("t").append(rows(n=[1]))
        assert (store.maintain(retention_ms=0).failures, column(store.table("t"))) == ([], [0, 1])
    assert theirs.read_bytes() == b"theirs"


@pytest.mark.parametrize("files", ["disk", "s3"])
def test_a_clients_compaction_spares_the_store_that_has_claimed_its_table(files, s3, serve, tmp_path):
    numbers = outside(tmp_path / "lake", s3.new_prefix() if files == "s3" else tmp_path / "data", appends=3)
    copy = shutil.copytree(tmp_path / "lake", tmp_path / "copy")
    with txnstore.open(serve(tmp_path / "lake", "--no-maintenance").url) as former, txnstore.open(copy) as store:
        assert claim_during_a_compaction(former, store, cleans=True) == [*numbers, 99]


def test_older_records_spare_later_objects_and_marks_do_not_pile_up(s3, tmp_path):
    location, records = s3.new_prefix(), tmp_path / "txnstore.redb"
    with txnstore.open(tmp_path) as store:
        fill(store, location=location)
        older = records.read_bytes()
        for n in range(20):
            store.table("t").append(rows(n=[n]))
    before = s3.everything(location)
    assert 0 < sum(name.startswith("_txnstore/") for name in before) <= 16
    records.write_bytes(older)
    with txnstore.open(tmp_path) as store:
        refuses_to_write(store)
        assert (s3.everything(location), len(store.claim().left)) == (before, 20)
        writes_and_cleans(store)


def test_a_restored_dump_is_a_copy_even_of_the_tables_in_its_directory(postgres, database, serve, tmp_path):
    with txnstore.open(serve(database, "--no-maintenance", "--directory", tmp_path).url) as store:
        fill(store)
        restored, before = postgres.new_database(), everything(tmp_path)
        postgres.sql("set role txnstore;" + postgres.dump(database), restored)
        with txnstore.open(serve(restored, "--no-maintenance").url) as copy:
            refuses_to_write(copy)
            assert (everything(tmp_path), copy.claim().tables) == (before, ["default.t"])
            refuses_to_write(store)
            writes_and_cleans(copy)


@pytest.mark.parametrize("where", ["inside", "outside"])
def test_a_move_there_and_back_needs_no_claim(where, database, serve, tmp_path):
    lake = tmp_path / "lake"
    with txnstore.open(lake) as store:
        fill(store, location=tmp_path / "data" if where == "outside" else None)
    run("move", lake, database).check_returncode()
    with txnstore.open(serve(database, "--no-maintenance").url) as store:
        store.table("t").overwrite(rows(n=[1]))
    run("move", database, lake).check_returncode()
    with txnstore.open(lake) as store:
        writes_and_cleans(store)


def test_a_copy_that_is_moved_stays_a_copy(database, serve, tmp_path):
    with txnstore.open(tmp_path / "lake") as store:
        fill(store, location=tmp_path / "data")
    run("move", shutil.copytree(tmp_path / "lake", tmp_path / "copy"), database).check_returncode()
    with txnstore.open(serve(database, "--no-maintenance").url) as copy:
        refuses_to_write(copy)
