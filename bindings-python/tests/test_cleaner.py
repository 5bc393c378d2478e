"""What the cleaner finds with no record of it, and the directories of emptied partitions."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, python, rows
from txnstore._testing import open_with_clock

STALLED_APPEND = """
import glob

table = store.table(sys.argv[2])

def batches():
    while not glob.glob(f"{table.location}/.staging-*"):
        yield pa.record_batch({"n": pa.repeat(1, 50_000)})
        time.sleep(0.01)
    print("drafted")
    sys.stdin.readline()

table.append(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()))
"""


def drafts(table):
    return list(Path(table.location).glob(".staging-*"))


def test_a_dead_writers_drafts_are_found_among_many_tables(lake):
    store, _ = open_with_clock(lake)
    tables = [store.create_table(f"t{number}") for number in range(20)]
    # The clock stands still, so each round looks in the same few tables unasked.
    looked_in = []
    store.maintain(progress=lambda step: looked_in.append(step.table))
    table = next(table for table in tables if table.name not in looked_in)
    with python(STALLED_APPEND, lake, table.name) as writer:
        assert writer.stdout.readline() == "drafted\n"
        store.maintain()
        assert drafts(table)
        writer.kill()
    assert store.maintain().failures == []
    assert (drafts(table), list((lake / "txnstore.drafts").iterdir())) == ([], [])


def test_drafts_whose_note_was_lost_are_found_in_time(lake):
    store, clock = open_with_clock(lake)
    table, *_ = [store.create_table(f"t{number}") for number in range(20)]
    table.append(rows(n=[1]))
    shutil.rmtree(lake / "txnstore.drafts")
    (Path(table.location) / ".staging-7-0").mkdir()
    for _ in range(50):
        clock.advance(30_000)
        store.maintain()
    assert drafts(table) == []


def test_an_emptied_partition_goes_and_hives_readers_never_see_its_rows_again(store, events):
    directory = Path(events.location) / "day=2"
    events.delete({"day": 2})
    seen = []

    def look(_):
        names = [path.name for path in directory.glob("*")]
        seen.append(txnstore.select_directories(names, store.ops.get_valid_write_ids(events.name).text).read)

    store.maintain(retention_ms=0, progress=look)
    assert (seen, directory.exists()) == ([["base_0000002"], []], False)
    events.append(rows(day=[2], n=[21]))
    assert column(events) == [10, 11, 21]


def test_an_emptied_partition_stays_for_a_snapshot_that_has_its_rows(store, events):
    with store.read() as reader:
        events.delete({"day": 2})
        store.maintain(retention_ms=0)
        assert column(reader.scan(events.name)) == [10, 11, 20]
        assert reader.aggregate(events.name, ["max(n)"]) == {"max(n)": 20}


@pytest.mark.parametrize("step", [0, 1])
def test_an_append_to_a_partition_that_is_being_removed_stays(store, events, step):
    events.delete({"day": 2})
    steps = iter([bool] * step + [lambda: events.append(rows(day=[2], n=[21]))])
    store.maintain(retention_ms=0, progress=lambda _: next(steps, bool)())
    store.maintain(retention_ms=0)
    assert (column(events), events.aggregate(["max(n)"])) == ([10, 11, 21], {"max(n)": 21})


def test_a_file_of_no_rows_does_not_keep_an_adopted_partition(store, tmp_path):
    (tmp_path / "old/who=ada").mkdir(parents=True)
    pq.write_table(rows(n=[1]), tmp_path / "old/who=ada/a.parquet")
    pq.write_table(rows(n=[1]).slice(0, 0), tmp_path / "old/who=ada/b.parquet")
    store.create_table("t", location=tmp_path / "old", adopt=True).delete({"n": 1})
    store.maintain(retention_ms=0)
    assert list(tmp_path.glob("old/who=*")) == []


def test_cleaning_ends_in_a_dropped_table_whose_past_another_cleaner_has_ended(memory):
    table_id = memory.ops.table(memory.create_table("t", partition_keys=["p"]).name).id
    more_than_a_page = [f"p={number}" for number in range(2100)]
    write = memory.ops.begin_write("t", partitions=more_than_a_page, overwrite=True, replace="dynamic")
    memory.ops.add_files(write.txn_id, table_id=table_id, write_id=write.write_id, files={})
    memory.ops.commit(write.txn_id)
    memory.drop_table("t")
    memory.ops.list_garbage(retention_ms=0, table_ids=[])
    memory.ops.forget_garbage(memory.ops.list_garbage(table_ids=[table_id]))
    assert [garbage.more for garbage in memory.ops.list_garbage(table_ids=[table_id])] == [False]
