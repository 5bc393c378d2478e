import os
from pathlib import Path

import pytest

import txnstore
from support import column, output_of, rows


def test_a_missing_store_is_made_only_if_asked(lake):
    with pytest.raises(txnstore.NotFoundError):
        txnstore.open(lake, create=False)
    assert not lake.exists()


@pytest.mark.parametrize("contents", [b"", b"not a store", os.urandom(100_000)], ids=["empty", "text", "noise"])
def test_a_file_that_is_no_store_is_refused_untouched(lake, contents):
    lake.mkdir()
    (lake / "txnstore.redb").write_bytes(contents)
    with pytest.raises(txnstore.CorruptedError, match=r"txnstore\.redb"):
        txnstore.open(lake)
    assert (lake / "txnstore.redb").read_bytes() == contents
    with pytest.raises(txnstore.InvalidArgumentError, match="is a file"):
        txnstore.open(lake / "txnstore.redb")


def test_a_cut_store_is_refused_untouched(lake):
    with txnstore.open(lake) as store:
        store.create_table("t").append(rows(n=[1]))
    whole = (lake / "txnstore.redb").read_bytes()
    for length in [100, 4096, len(whole) // 2, len(whole) - 4096]:
        (lake / "txnstore.redb").write_bytes(whole[:length])
        with pytest.raises(txnstore.CorruptedError):
            txnstore.open(lake)
        assert (lake / "txnstore.redb").read_bytes() == whole[:length]


@pytest.mark.parametrize(("first", "second"), [(True, True), (True, False), (False, True)])
def test_exclusive_keeps_a_second_opener_out(lake, first, second):
    with txnstore.open(lake, exclusive=first) as store:
        store.create_table("t").append(rows(n=[1]))
        with pytest.raises(txnstore.UnavailableError, match="exclusive"):
            txnstore.open(lake, exclusive=second)
    with txnstore.open(lake, exclusive=second) as store:
        assert column(store.table("t")) == [1]


def test_a_store_in_memory_leaves_nothing():
    with txnstore.open(":memory:") as store:
        table = store.create_table("t")
        table.append(rows(n=[1]))
        location = Path(table.location)
        assert column(table) == [1]
    assert not location.parent.parent.exists()


def test_closing_ends_what_is_open_and_refuses_more(store, events, lake):
    other = txnstore.open(lake)
    txn = other.transaction()
    txn.append("app.events", rows(day=[1], n=[0]))
    other.close()
    assert store.ops.count_open_txns() == 0
    for use in [txn.commit, other.tables, other.transaction]:
        with pytest.raises(txnstore.InvalidArgumentError, match="closed"):
            use()


def test_a_relative_store_survives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with txnstore.open("lake") as store:
        monkeypatch.chdir("/")
        store.create_table("t").append(rows(n=[1]))
    assert (tmp_path / "lake/default.db/t").is_dir()


def test_a_relative_location_starts_at_the_working_directory(lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with txnstore.open(lake) as store:
        assert store.create_table("t", location="one").location == str(tmp_path / "one")
        assert store.create_table("u", location=Path("missing/../two")).location == str(tmp_path / "two")
        assert store.create_table("v", location="hdfs://host/v", managed=False).location == "hdfs://host/v"
        with pytest.raises(txnstore.InvalidArgumentError, match="holds the store itself"):
            store.create_table("w", location="")


def test_polars_alone_needs_no_pyarrow(lake):
    code = """
        for name in [name for name in sys.modules if name.startswith("pyarrow")]:
            sys.modules[name] = None
        import polars
        table = store.create_table("t", partition_keys=["k"])
        table.append(polars.DataFrame({"k": ["a", "b"], "n": [1, 2]}))
        print(table.scan().to_polars().rows(), table.aggregate(["sum(n)"]))
    """
    assert output_of(code, lake) == "[('a', 1), ('b', 2)] {'sum(n)': 3}"
