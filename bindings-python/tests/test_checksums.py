"""A byte of one of our data files that has changed is never read as a value."""

import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, rows


def only_file(store):
    with store.read() as snapshot:
        return Path(*snapshot.files("a.t"))


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


@pytest.mark.parametrize("count", [20, 20_000])
def test_a_change_anywhere_is_found(store, count):
    table, dice = store.create_table("a.t", primary_key="id"), random.Random(1)
    data = rows(id=dice.sample(range(2**62), count), n=dice.sample(range(2**62), count))
    table.append(data)
    path = only_file(store)
    size = path.stat().st_size
    for at in [*range(0, size, size // 40), *range(size - 1, size - 900, -47)]:
        flip(path, at)
        assert "checksum" in "".join(store.check(deep=True))
        try:
            assert table.to_arrow() == data
        except txnstore.CorruptedError as error:
            assert "checksum" in str(error)
        flip(path, at)
    assert store.check(deep=True) == []


@pytest.mark.parametrize(
    "work",
    [
        lambda store, table, _: table.to_arrow(),
        lambda store, table, _: table.compact(),
        lambda store, table, _: table.analyze(),
        lambda store, table, _: table.delete("n % 2 = 0"),
        lambda store, table, _: table.alter(rename={"n": "m"}),
        lambda store, table, target: store.backup(target),
    ],
)
def test_nothing_makes_a_changed_value_the_truth(store, tmp_path, work):
    table, values = store.create_table("a.t"), random.Random(1).sample(range(2**62), 100)
    table.append(rows(n=values))
    path = only_file(store)
    table.append(rows(n=[1]))
    at = path.read_bytes().index(values[50].to_bytes(8, "little"))
    flip(path, at)
    with pytest.raises(txnstore.CorruptedError, match="checksum"):
        work(store, table, tmp_path / "copy")
    flip(path, at)
    assert column(table) == sorted([1, *values])


def test_a_deep_check_holds_the_file_of_another_writer_against_its_figures(store):
    store.create_table("a.t")
    with store.transaction() as txn:
        pq.write_table(rows(n=[2**40, 2**41, 2**42]), f"{txn.write_dir('a.t')}/f.parquet", compression="none")
    path = only_file(store)
    at = path.read_bytes().index((2**42).to_bytes(8, "little"))
    flip(path, at)
    assert (store.check(), len(store.check(deep=True))) == ([], 1)
    flip(path, at)
