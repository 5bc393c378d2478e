"""However small files come to be in one directory, `maintain` compacts them, and only once."""

import os

import pyarrow.parquet as pq
import pytest

from support import column, rows

COUNT = 14


def append_each(store):
    table = store.create_table("t")
    for n in range(COUNT):
        table.append(rows(n=[n]))
    return table


def write_each(directory):
    for n in range(COUNT):
        pq.write_table(rows(n=[n]), f"{directory}/{n}.parquet")


def deleted_from(store, _):
    table = append_each(store)
    table.append(rows(n=[-1]))
    table.delete({"n": -1})


def upserted(store, _):
    append_each(store).upsert(rows(n=[0]), on="n")


def restored(store, _):
    table = append_each(store)
    before = table.history()[0].commit_number
    table.overwrite(rows(n=[-1]))
    store.maintain()
    table.restore(before)


def adopted(store, directory):
    directory.mkdir()
    write_each(directory)
    store.create_table("t", location=directory, adopt=True)


def written(store, _, overwrite=False):
    store.create_table("t")
    with store.transaction() as txn:
        write_each(txn.write_dir("t", overwrite=overwrite))


def overwritten(store, directory):
    written(store, directory, overwrite=True)


@pytest.mark.parametrize("fill", [deleted_from, upserted, restored, adopted, written, overwritten])
def test_they_are_compacted(store, tmp_path, fill):
    fill(store, tmp_path / "files")
    assert [store.maintain().compactions for _ in range(2)] == [1, 0]
    assert (len(store.read().files("t")), column(store.table("t"))) == (1, list(range(COUNT)))


def test_edits_between_appends_do_not_let_them_pile_up(store):
    store.ops.set_conf(settings={"delta_pct_threshold": 1000})
    table = store.create_table("t")
    for n in range(25):
        table.append(rows(n=[n, -1]))
        table.delete({"n": -1})
        store.maintain()
        assert len(store.read().files("t")) <= 10


def test_full_files_are_not_compacted_after_an_edit(store):
    store.ops.set_conf(settings={"target_file_size": 4096})
    table = store.create_table("t")
    for n in range(COUNT):
        table.append(rows(n=[2 * n, 2 * n + 1], filler=[os.urandom(3000), os.urandom(3000)]))
    table.delete({"n": 0})
    assert (store.maintain().compactions, len(store.read().files("t"))) == (0, COUNT)


def test_a_lower_threshold_reaches_partitions_that_were_judged(store):
    store.ops.set_conf(settings={"delta_num_threshold": 100})
    append_each(store)
    assert store.maintain().compactions == 0
    store.ops.set_conf(settings={"delta_num_threshold": 10})
    assert len(store.ops.find_needed_compactions()) == 1
    assert store.maintain().compactions == 1
