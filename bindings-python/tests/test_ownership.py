"""A store writes and deletes only where it can prove that the location is its own."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, in_thread, on_disk, rows


def everything(directory):
    return sorted(str(path.relative_to(directory)) for path in Path(directory).rglob("*"))


def outside(lake, location, appends=12):
    """A closed store, whose one table lies outside it and is due for compaction."""
    with txnstore.open(lake) as store:
        table = store.create_table("t", location=location)
        for n in range(appends):
            table.append(rows(n=[n]))
    return list(range(appends))


def only_reads(store, name="t"):
    """Tries all that writes or deletes, and gives the rows."""
    table = store.table(name)
    before = everything(table.location)

    def write_dir():
        with store.transaction() as txn:
            txn.write_dir(name)

    def as_hive_does():
        store.ops.allocate_write_id(store.ops.open_txns()[0], name)

    writes = [lambda: table.append(rows(n=[-1])), lambda: table.overwrite(rows(n=[-1])), lambda: table.delete({"n": 0})]
    for write in [*writes, write_dir, as_hive_does]:
        with pytest.raises(txnstore.UnmodifiableError, match=r"can only be read.*`claim`"):
            write()
    store.maintain(retention_ms=0)
    assert everything(table.location) == before
    assert "can only be read" in store.check()[0]
    return column(table)


def test_a_copy_only_reads_what_lies_outside_it(lake, tmp_path):
    numbers = outside(lake, tmp_path / "data")
    with txnstore.open(lake) as store:
        store.table("t").overwrite(rows(n=numbers))
        for _ in range(11):
            store.table("t").append(rows(n=[99]))
        store.create_table("inside").append(rows(n=[1]))
    with txnstore.open(shutil.copytree(lake, tmp_path / "copy")) as copy, txnstore.open(lake) as store:
        assert only_reads(copy) == numbers + [99] * 11
        assert [failure.split(":")[0] for failure in copy.maintain(retention_ms=0).failures] == [
            "cannot compact default.t",
            "cannot clean default.t",
        ]
        copy.table("inside").overwrite(rows(n=[2]))
        copy.create_table("new", location=tmp_path / "new").append(rows(n=[3]))
        copy.drop_table("t")
        assert (copy.maintain(retention_ms=0).failures, copy.check()) == ([], [])

        store.table("t").append(rows(n=[100]))
        assert (store.maintain(retention_ms=0).failures, store.check()) == ([], [])
        assert (column(store.table("t")), column(store.table("inside"))) == (numbers + [99] * 11 + [100], [1])


def test_a_copy_neither_deletes_a_table_that_it_drops_nor_another_stores_drafts(lake, tmp_path):
    with txnstore.open(lake) as store:
        store.ops.set_conf(settings={"warehouse": str(tmp_path / "warehouse")})
        location = Path(store.create_table("t").location)
        store.table("t").append(rows(n=[1]))
    (location / ".staging-1-1").mkdir()
    before = everything(location)
    with txnstore.open(shutil.copytree(lake, tmp_path / "copy")) as copy:
        copy.maintain(retention_ms=0)
        copy.drop_table("t")
        copy.maintain(retention_ms=0)
        assert copy.maintain(retention_ms=0).failures == []
    assert everything(location) == before


def test_a_copy_only_reads_what_a_link_has_taken_outside_it(lake, tmp_path):
    numbers = outside(lake, None)
    (lake / "default.db").symlink_to((lake / "default.db").rename(tmp_path / "larger disk"))
    with txnstore.open(shutil.copytree(lake, tmp_path / "copy", symlinks=True)) as copy, txnstore.open(lake) as store:
        assert only_reads(copy) == numbers
        store.table("t").append(rows(n=[98]))
        assert copy.claim().tables == ["default.t"]
        copy.table("t").append(rows(n=[99]))
        assert (column(copy.table("t")), only_reads(store)) == ([*numbers, 99], [*numbers, 98])


def test_a_renamed_store_keeps_its_locations(lake, tmp_path):
    numbers = outside(lake, tmp_path / "data")
    with txnstore.open(lake.rename(tmp_path / "renamed")) as store:
        store.table("t").append(rows(n=[99]))
        assert (store.maintain(retention_ms=0).compactions, column(store.table("t"))) == (1, [*numbers, 99])
        assert (store.claim().tables, store.check()) == ([], [])


def test_a_claim_makes_the_former_owner_a_reader_and_spares_its_rows(lake, tmp_path):
    outside(lake, tmp_path / "data", appends=1)
    with txnstore.open(lake) as former:
        with former.transaction() as txn:
            txn.append("t", rows(n=[1]))
            shutil.copytree(lake, tmp_path / "copy")
        former.table("t").append(rows(n=[2]))
        with txnstore.open(tmp_path / "copy") as store:
            claim = store.claim()
            left = [str(tmp_path / "data" / f"delta_000000{id}_000000{id}_0000") for id in [2, 3]]
            assert (claim.tables, claim.left, store.claim().tables) == (["default.t"], left, [])
            store.table("t").append(rows(n=[7]))
            assert (store.maintain(retention_ms=0).failures, store.check()) == ([], [])
            assert (column(store.table("t")), only_reads(former)) == ([0, 7], [0, 1, 2])

            assert former.claim().tables == ["default.t"]
            former.table("t").append(rows(n=[3]))
            assert (column(former.table("t")), only_reads(store)) == ([0, 1, 2, 3], [0, 7])


def claim_during_a_compaction(former, store, cleans):
    """Both give their output the same name, since one is a copy of the other."""

    def claim(_):
        if store.claim().tables:
            store.table("t").compact()
            store.maintain(retention_ms=0 if cleans else None)

    with pytest.raises((txnstore.IoError, txnstore.UnmodifiableError, txnstore.CorruptedError)):
        former.table("t").compact(progress=claim)
    store.table("t").append(rows(n=[99]))
    assert store.check() == []
    return column(store.table("t"))


@pytest.mark.parametrize("cleans", [False, True])
def test_the_former_owners_last_compaction_neither_harms_nor_stops_the_new_one(lake, tmp_path, cleans):
    numbers = outside(lake, tmp_path / "data", appends=3)
    with txnstore.open(shutil.copytree(lake, tmp_path / "copy")) as store, txnstore.open(lake) as former:
        assert claim_during_a_compaction(former, store, cleans) == [*numbers, 99]


@pytest.mark.parametrize("where", ["inside", "outside"])
@pytest.mark.parametrize("later", [1, 3])
def test_older_records_that_are_put_back_spare_the_later_commits(lake, tmp_path, where, later):
    with txnstore.open(lake) as store:
        table = store.create_table("t", location=tmp_path / "data" if where == "outside" else None)
        table.append(rows(n=[0]))
        older = (lake / "txnstore.redb").read_bytes()
        for n in range(later):
            table.append(rows(n=[n + 1]))
    (lake / "txnstore.redb").write_bytes(older)
    with txnstore.open(lake) as store:
        # However often it tries, it does not catch up.
        assert only_reads(store) == only_reads(store) == [0]
        left = store.claim().left
        store.table("t").append(rows(n=[9]))
        assert (store.maintain(retention_ms=0).failures, column(store.table("t")), store.check()) == ([], [0, 9], [])
        assert [pq.read_table(directory)["n"].to_pylist() for directory in left] == [[n + 1] for n in range(later)]


def test_older_records_spare_the_output_of_a_later_compaction(lake, tmp_path):
    numbers = outside(lake, tmp_path / "data")
    older = (lake / "txnstore.redb").read_bytes()
    with txnstore.open(lake) as store:
        store.maintain(retention_ms=0)
    (lake / "txnstore.redb").write_bytes(older)
    with txnstore.open(lake) as store:
        assert "can only be read" in store.maintain(retention_ms=0).failures[0]
    [file] = on_disk(tmp_path / "data")
    assert pq.read_table(tmp_path / "data" / file)["n"].to_pylist() == numbers


def test_a_location_that_lost_its_marks_is_judged_by_its_directories(lake, tmp_path):
    outside(lake, tmp_path / "data", appends=1)
    older, copy = (lake / "txnstore.redb").read_bytes(), shutil.copytree(lake, tmp_path / "copy")
    shutil.rmtree(tmp_path / "data" / "_txnstore")
    with txnstore.open(copy) as store:
        assert only_reads(store) == [0]
    with txnstore.open(lake) as store:
        store.table("t").append(rows(n=[1]))
    [mark] = (tmp_path / "data" / "_txnstore").iterdir()
    mark.rename(mark.with_name(".DS_Store"))
    (lake / "txnstore.redb").write_bytes(older)
    with txnstore.open(lake) as store:
        assert only_reads(store) == [0]


@pytest.mark.parametrize("way", ["append", "write_dir"])
def test_a_write_that_meets_anothers_directory_stops_all_deleting(store, way):
    table = store.create_table("t")
    table.append(rows(n=[0]))
    theirs = Path(table.location, "delta_0000002_0000002_0000")
    theirs.mkdir()
    pq.write_table(rows(n=[1]), theirs / "part-00000.parquet")
    with (
        pytest.raises(txnstore.UnmodifiableError, match="another writer's files"),
        store.transaction() as txn,
    ):
        txn.append("t", rows(n=[2])) if way == "append" else txn.write_dir("t")
    assert (only_reads(store), store.claim().left) == ([0], [str(theirs)])
    table.append(rows(n=[2]))
    assert (store.maintain(retention_ms=0).failures, column(table)) == ([], [0, 2])
    assert pq.read_table(theirs)["n"].to_pylist() == [1]


def test_stores_that_share_a_warehouse_keep_apart(tmp_path):
    stores = [txnstore.open(tmp_path / name) for name in "abc"]
    for store in stores:
        store.ops.set_conf(settings={"warehouse": str(tmp_path / "warehouse")})
    tables = [store.create_table("t") for store in stores]
    for n, (store, table) in enumerate(zip(stores, tables, strict=True)):
        table.append(rows(n=[-1]))
        table.overwrite(rows(n=[n]))
        assert (store.maintain(retention_ms=0).failures, store.check()) == ([], [])
    assert [column(table) for table in tables] == [[0], [1], [2]]


def test_a_location_is_refused_to_other_stores_until_its_table_is_dropped(store, tmp_path):
    (tmp_path / "old").mkdir()
    pq.write_table(rows(n=[1]), tmp_path / "old" / "a.parquet")
    store.create_table("adopted", location=tmp_path / "old", adopt=True)
    store.create_table("empty", location=tmp_path / "new")
    with txnstore.open(tmp_path / "other") as other:
        with pytest.raises(txnstore.InvalidArgumentError, match="a table of txnstore"):
            other.create_table("adopted", location=tmp_path / "old", adopt=True)
        with pytest.raises(txnstore.InvalidArgumentError, match="not empty"):
            other.create_table("empty", location=tmp_path / "new")
        store.drop_table("adopted")
        store.drop_table("empty")
        assert everything(tmp_path / "old") == ["a.parquet"]
        other.create_table("empty", location=tmp_path / "new").append(rows(n=[2]))
        assert column(other.create_table("adopted", location=tmp_path / "old", adopt=True)) == [1]


def test_files_that_were_adopted_inside_a_store_are_refused_to_others(store, lake, tmp_path):
    (lake / "old").mkdir()
    pq.write_table(rows(n=[1]), lake / "old" / "a.parquet")
    store.create_table("t", location=lake / "old", adopt=True)
    with txnstore.open(tmp_path / "other") as other, pytest.raises(txnstore.InvalidArgumentError, match="of txnstore"):
        other.create_table("t", location=lake / "old", adopt=True)


def test_no_table_is_made_where_another_stores_partition_would_be(store, tmp_path):
    store.create_table("t", location=tmp_path / "data", partition_keys=["p", "q"])
    with txnstore.open(tmp_path / "other") as other:
        for partition in ["p=1", "p=1/q=2/"]:
            with pytest.raises(txnstore.InvalidArgumentError, match=r"would be a partition of .*data,"):
                other.create_table("t", location=f"{tmp_path}/data/{partition}")
        other.create_table("t", location=tmp_path / "p=1").append(rows(n=[1]))
    with pytest.raises(txnstore.AlreadyExistsError, match="overlaps"):
        store.create_table("u", location=tmp_path / "data" / "p=1")


def test_a_backup_is_restored_with_no_claim(lake, tmp_path):
    numbers = outside(lake, tmp_path / "data")
    with txnstore.open(lake) as store:
        store.backup(tmp_path / "backup")
        store.table("t").append(rows(n=[99]))
    shutil.rmtree(lake)
    with txnstore.open(shutil.copytree(tmp_path / "backup", lake)) as store:
        store.table("t").append(rows(n=[50]))
        assert (store.maintain(retention_ms=0).failures, store.check()) == ([], [])
        assert column(store.table("t")) == [*numbers, 50]


def test_the_stores_own_writers_never_take_one_another_for_strangers(store, tmp_path):
    table = store.create_table("t", location=tmp_path / "data")

    def write():
        for n in range(25):
            table.append(rows(n=[n]))

    writers = [in_thread(write) for _ in range(4)]
    while not all(writer.done() for writer in writers):
        assert store.maintain(retention_ms=0).failures == []
    for writer in writers:
        writer.result()
    table.append(rows(n=[0]))
    assert (len(column(table)), len(everything(tmp_path / "data" / "_txnstore"))) == (101, 1)


def test_only_an_admin_claims(store):
    store.ops.grant("ana", "modify")
    with pytest.raises(txnstore.PermissionDeniedError):
        store.acting_as("ana").claim()
