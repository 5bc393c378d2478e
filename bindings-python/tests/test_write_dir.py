import os

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, on_disk, rows


def test_any_writer_can_fill_a_directory(store, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 3})
        pq.write_table(rows(n=[30, None]), f"{directory}/a.parquet")
        duckdb.sql(f"copy (select 3 as day, 31::int as n) to '{directory}/b.parquet'")
        open(f"{directory}/_SUCCESS", "w").close()
    assert column(events) == [10, 11, 20, 30, 31, None]
    assert events.dataset(partitions={"day": 3}).to_table().to_pydict() == {"day": [3, 3, 3], "n": [30, None, 31]}
    assert events.aggregate(["count(n)", "max(n)", "sum(day)"]) == {"count(n)": 5, "max(n)": 31, "sum(day)": 13}


def test_the_first_files_set_the_schema(store):
    table = store.create_table("t", partition_keys=["day"])
    with store.transaction() as txn:
        pq.write_table(rows(n=[1]), txn.write_dir("t", {"day": 7}) + "/a.parquet")
    assert table.scan().to_arrow() == rows(n=[1], day=[7])


def test_an_overwrite_with_no_files_empties_the_partition(store, events):
    with store.transaction() as txn:
        txn.write_dir("app.events", "day=1", overwrite=True)
    assert column(events) == [20]


def test_only_what_a_footer_proves_is_answered(store):
    table = store.create_table("t")
    data = rows(n=[1, 2], f=[1.0, float("nan")], s=["a", "z" * 5000])
    with store.transaction() as txn:
        pq.write_table(data, txn.write_dir("t") + "/a.parquet")
    assert table.aggregate(["count(*)", "min(n)", "count(f)"]) == {"count(*)": 2, "min(n)": 1, "count(f)": 2}
    expected = {"sum(n)": "3", "max(f)": "nan", "max(s)": "z" * 5000}
    for expression, value in expected.items():
        with pytest.raises(txnstore.StatsUnavailableError, match=r"a\.parquet.*fallback"):
            table.aggregate([expression])
        assert str(table.aggregate([expression], fallback="scan")[expression]) == value


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: pq.write_table(rows(n=["x"]), path), 'column "n"'),
        (lambda path: pq.write_table(rows(n=[1.5]), path), "would change"),
        (lambda path: pq.write_table(rows(N=[1]), path), "must be spelt"),
        (lambda path: pq.write_table(rows(other=[1]), path), 'no column "other"'),
        (lambda path: pq.write_table(rows(n=[1, 2], day=[1, 2]), path), "other partitions"),
        (lambda path: pa.output_stream(path).write(b"PAR1 half a file"), "not whole Parquet"),
        (os.mkdir, "not a plain file"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_removed(store, events, write, cause):
    before = on_disk(events)
    with pytest.raises(txnstore.InvalidArgumentError, match=cause) as raised, store.transaction() as txn:
        write(txn.write_dir("app.events", {"day": 1}) + "/bad.parquet")
    assert "bad.parquet" in raised.value.message
    assert (column(events), on_disk(events), store.ops.show_locks()) == ([10, 11, 20], before, [])


def test_add_files_takes_the_callers_figures_and_only_the_named_files(store, events):
    with store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 3})
        for name in ["kept", "retried"]:
            pq.write_table(rows(n=[30, 31]), f"{directory}/{name}")
        file = {"name": "kept", "size": os.path.getsize(f"{directory}/kept"), "row_count": 2}
        for wrong in [{"name": "../kept"}, {"size": 1}, {"row_count": -1}, {"columns": {"n": {"min": "x"}}}]:
            with pytest.raises(txnstore.InvalidArgumentError):
                txn.add_files("app.events", [file | wrong], partition={"day": 3})
        figures = {"n": {"min": 30, "max": 31, "bounds_exact": True}}
        txn.add_files("app.events", [file | {"columns": figures}], partition="day=3")
    assert column(events) == [10, 11, 20, 30, 31]
    assert events.aggregate(["count(*)", "max(n)"]) == {"count(*)": 5, "max(n)": 31}
    with pytest.raises(txnstore.StatsUnavailableError):
        events.aggregate(["count(n)"])
    assert events.aggregate(["count(n)"], partitions={"day": [1, 2]}) == {"count(n)": 3}


def test_operations_alone_run_the_main_job(store, lake):
    store.call("create_table", {"table": "t", "schema": {"n": "int64"}})
    write = store.call("begin_write", {"table": "t"})
    directory = lake / write["location"] / write["directories"][0]["path"]
    directory.mkdir(parents=True)
    pq.write_table(rows(n=[1, 2]), directory / "a")
    files = {"": [{"name": "a", "size": (directory / "a").stat().st_size, "row_count": 2}]}
    added = {
        "txn_id": write["txn_id"],
        "table_id": store.ops.table("t").id,
        "write_id": write["write_id"],
        "files": files,
    }
    assert store.call("commit", {"txn_id": write["txn_id"], "writes": [added]})["rows"] == 2
    assert store.call("aggregate", {"table": "t", "expressions": ["count(*)"]}) == {"count(*)": 2}
    assert column(store.table("t")) == [1, 2]


def test_a_table_of_another_format_is_refused(store, events):
    with pytest.raises(txnstore.InvalidArgumentError, match="a Delta table"), store.transaction() as txn:
        directory = txn.write_dir("app.events", {"day": 1})
        deltalake.write_deltalake(directory, rows(n=[1]))
        deltalake.write_deltalake(directory, rows(n=[2]), mode="overwrite")
    assert column(events) == [10, 11, 20]
