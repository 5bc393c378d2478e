"""On a full disk, reading and `maintain` work, writes fail and change nothing, and all is well once there is room."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from small_disk import fill, on_a_small_disk

import txnstore
from support import column, rows

MIB = 1 << 20


def write_until_refused(disk, table):
    """Uses up the room that the store's own file has. Gives the names of the statistics that were set."""
    fill(disk)
    names = []
    with pytest.raises(txnstore.IoError, match="No space left"):
        for number in range(10_000):
            table.update_statistics({f"custom-{number}": "x" * 8000})
            names.append(f"custom-{number}")
    return names


def custom(table):
    return {name for name in table.list_statistics() if name.startswith("custom-")}


@on_a_small_disk("12m")
def test_reading_and_maintenance_work_and_then_writing_does(disk):
    store = txnstore.open(disk / "lake")
    table = store.create_table("t")
    for number in range(5):
        table.overwrite(rows(n=[number], payload=[os.urandom(MIB)]))
    names = write_until_refused(disk, table)

    for write in [lambda: table.append(rows(n=[9])), lambda: table.delete({"n": 4}), lambda: store.create_table("u")]:
        fill(disk)
        with pytest.raises(txnstore.IoError, match="No space left"):
            write()
    # Enough for the journal to be folded again and again, while another program takes all that is given back.
    components = [{"type": "shared_read", "table": f"{'t' * 100}{number}"} for number in range(100)]
    for _ in range(15):
        fill(disk)
        store.ops.unlock(store.ops.lock(components).lock_id)
    # As a server's client reads. The answers would take more than the reserve has.
    for number in range(300):
        fill(disk)
        begun = store.ops.begin(request_id=f"{number:01000}")
        store.ops.commit(begun.txn_id, request_id=f"-{number:01000}")
    with txnstore.open(disk / "lake") as newcomer, newcomer.mutex("m"):
        for reader in [table, newcomer.table("t")]:
            assert (column(reader), reader.aggregate(["count(*)"]), custom(reader)) == (
                [4],
                {"count(*)": 1},
                set(names),
            )
        assert (newcomer.tables(), newcomer.check()) == (["default.t"], [])
        report = newcomer.maintain(retention_ms=0)
    assert (report.files_deleted, report.failures) == (4, [])
    assert shutil.disk_usage(disk).free > 3.5 * MIB

    table.append(rows(n=[5]))
    assert (column(table), store.check()) == ([4, 5], [])
    # The reserve is whole again.
    write_until_refused(disk, table)
    assert column(table) == [4, 5]


@on_a_small_disk("8m")
def test_a_landed_request_keeps_its_answer_and_dropping_a_table_makes_room(disk):
    with txnstore.open(disk / "lake", exclusive=True) as store:
        table = store.create_table("t")
        table.append(rows(payload=[os.urandom(4 * MIB)]))
        made = store.ops.create_table("landed", request_id="once")
        write_until_refused(disk, table)
        assert store.ops.create_table("landed", request_id="once") == made
        store.drop_table("t")
        store.maintain(retention_ms=0)
        store.create_table("u").append(rows(n=[1]))


@on_a_small_disk("8m")
def test_a_commit_larger_than_all_the_room_is_known_to_have_failed(disk):
    for exclusive in [False, True]:
        with txnstore.open(disk / "lake", exclusive=exclusive) as store:
            table = store.create_table("t")
            table.append(rows(n=[1]))
            fill(disk)
            with pytest.raises(txnstore.IoError, match="No space left"):
                table.update_statistics({f"custom-{number}": "x" * 50_000 for number in range(80)})
            fill(disk)
            assert (column(table), custom(table), store.check()) == ([1], set(), [])
            (disk / "ballast").unlink()
            table.append(rows(n=[2]))
        shutil.rmtree(disk / "lake")


@on_a_small_disk("8m")
def test_compactions_fail_at_once_and_are_not_held_against_the_table(disk):
    with txnstore.open(disk / "lake") as store:
        table = store.create_table("t")
        for number in range(12):
            table.append(rows(n=[number]))
        for _ in range(4):
            fill(disk)
            assert "No space left" in store.maintain().failures[0]
        (disk / "ballast").unlink()
        assert store.maintain().compactions == 1

        table.append(rows(n=[12]))
        for progress in [lambda _: write_until_refused(disk, table), None]:
            with pytest.raises(txnstore.IoError, match="No space left"):
                table.compact(progress=progress)
        (disk / "ballast").unlink()
        assert (table.compact().compactions, column(table), store.check()) == (1, list(range(13)), [])


@on_a_small_disk("16m")
def test_a_vacuum_that_lacks_room_gives_back_what_it_took(disk):
    with txnstore.open(disk / "lake") as store:
        table = store.create_table("t")
        for batch in range(8):
            table.update_statistics({f"custom-{batch}-{number}": "x" * 15_000 for number in range(32)})
        table.append(rows(name=["erased-value"], payload=[os.urandom(2 * MIB)]))
        table.delete({"name": "erased-value"})
        # Or else it would be large enough for these records.
        (disk / "lake" / "txnstore.reserve").unlink()
        fill(disk)
        [failure] = store.maintain(retention_ms=0).failures
        assert "vacuum" in failure and "No space left" in failure
        assert shutil.disk_usage(disk).free > 1.5 * MIB
        (disk / "ballast").unlink()
        assert (store.maintain(retention_ms=0).failures, store.check()) == ([], [])
        assert b"erased-value" not in (disk / "lake" / "txnstore.redb").read_bytes()


@on_a_small_disk("16m")
def test_a_store_of_the_first_release_is_upgraded_though_it_has_no_reserve(disk):
    with tarfile.open(Path(__file__).parents[2] / "tests" / "format" / "format-1.tar.xz") as archive:
        archive.extractall(disk, filter="data")
    # Its free pages take no room, as in a file that was never copied.
    subprocess.run(["fallocate", "--dig-holes", "--offset", "512KiB", disk / "lake" / "txnstore.redb"], check=True)
    fill(disk)
    with txnstore.open(disk / "lake") as store:
        assert column(store.table("app.events")) == [10, 11, 12, 20, 30]
        assert store.maintain(retention_ms=0).files_deleted > 0
        (disk / "ballast").unlink()
        store.create_table("u").append(rows(n=[1]))
        assert store.check() == []
