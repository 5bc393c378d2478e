"""`primary_key`, `not_null` and `sort_by`, by every way that rows arrive."""

import random
import uuid
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, in_thread, on_disk, python, rows
from txnstore._arrow import source_of

KINDS = pytest.mark.parametrize("merge_on_read", [True, False])


def keyed(store, merge_on_read=None, **options):
    schema = {"id": "int64", "n": "int64", "p": "string"}
    table = store.create_table("a.t", schema=schema, primary_key="id", merge_on_read=merge_on_read, **options)
    table.append(rows(id=[1, 2, 3], n=[10, 20, 30], p=["x", "x", "y"]))
    return table


def test_a_table_tells_its_rules(store):
    table = store.create_table(
        "a.t", schema={"Id": "int64", "n": "int64"}, primary_key=["id"], not_null="N", sort_by="n"
    )
    assert (table.primary_key, table.not_null, table.sort_by, table.merge_on_read) == (["Id"], ["Id", "n"], ["n"], True)
    assert not store.create_table("a.plain").merge_on_read
    assert store.create_table("a.t", primary_key="id", exist_ok=True).name == "a.t"
    with pytest.raises(txnstore.AlreadyExistsError, match="primary key"):
        store.create_table("a.t", primary_key="n", exist_ok=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"primary_key": "idd"}, "no column"),
        ({"primary_key": ["id", "ID"]}, "twice"),
        ({"sort_by": "tags"}, "no order"),
        ({"not_null": "id", "managed": False}, "managed table"),
    ],
)
def test_rules_that_make_no_sense_are_refused(store, options, cause):
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        store.create_table("a.t", schema={"id": "int64", "tags": "list<string>"}, **options)


def test_the_first_write_must_have_the_key(store):
    table = store.create_table("a.t", primary_key="id")
    with pytest.raises(txnstore.InvalidArgumentError, match="primary_key"):
        table.append(rows(n=[1]))
    table.append(rows(ID=[1]))
    assert table.primary_key == ["ID"]
    with pytest.raises(txnstore.AlreadyExistsError):
        table.append(rows(id=[1]))


@KINDS
@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.append(rows(id=[4, 3], p=["x", "x"])),
        lambda table: table.append(rows(id=[4, 4], p=["x", "y"])),
        lambda table: table.overwrite(rows(id=[3], p=["x"]), partitions="dynamic"),
        lambda table: table.update({"id": 3}, where="id = 1"),
        lambda table: table.update({"id": 9}, where="p = 'x'"),
        lambda table: table.upsert(rows(id=[4, 4], n=[1, 2], p=["x", "x"])),
        lambda table: table.upsert(rows(id=[3], n=[10], p=["x"]), on="n"),
        lambda table: table.merge(rows(id=[3], n=[99], p=["x"]), on="n"),
        lambda table: table.merge(rows(id=[1]), update={"id": "target.id + 1"}),
    ],
)
def test_no_write_repeats_a_key(store, merge_on_read, write):
    table = keyed(store, merge_on_read, partition_keys="p")
    before = on_disk(table)
    with pytest.raises(txnstore.AlreadyExistsError, match='"id" = '):
        write(table)
    assert column(table, "id") == [1, 2, 3]
    assert on_disk(table) == before


@KINDS
def test_a_key_that_is_given_up_can_be_taken_at_once(store, merge_on_read):
    table = keyed(store, merge_on_read, partition_keys="p")
    table.update(expressions={"id": "id + 1"}, where="true")
    table.overwrite(rows(id=[2], p=["x"]), partitions="dynamic")
    with store.transaction() as txn:
        txn.append("a.t", rows(id=[3, 5], p=["y", "y"]))
        txn.delete("a.t", "id in (4, 5)")
        txn.append("a.t", rows(id=[4, 5], p=["x", "x"]))
        with pytest.raises(txnstore.AlreadyExistsError):
            txn.append("a.t", rows(id=[3], p=["x"]))
    assert column(table, "id") == [2, 3, 4, 5]


@KINDS
@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.append(rows(id=[4, None], n=[1, 1])),
        lambda table: table.append(rows(id=[4])),
        lambda table: table.update({"n": None}, where="id = 1"),
        lambda table: table.upsert(rows(id=[1], n=[None], p=["x"])),
        lambda table: table.merge(rows(id=[4])),
    ],
)
def test_no_write_puts_null_where_it_may_not_be(store, merge_on_read, write):
    table = keyed(store, merge_on_read, not_null="n")
    with pytest.raises(txnstore.InvalidArgumentError, match="not null"):
        write(table)
    assert column(table) == [10, 20, 30]


@pytest.mark.parametrize("names_files", [False, True])
@pytest.mark.parametrize(("ids", "refusal"), [([4, 1], "there already"), ([4, 4], "two of"), ([4, None], "not null")])
def test_the_files_of_other_writers_keep_the_rules(store, names_files, ids, refusal):
    table = keyed(store)

    def write(ids):
        with store.transaction() as txn:
            with open(f"{txn.write_dir('a.t')}/f.parquet", "wb") as file:
                pq.write_table(rows(id=ids), file, write_statistics=False)
                size = file.tell()
            if names_files:
                txn.add_files("a.t", [{"name": "f.parquet", "size": size, "columns": {"id": {"null_count": 0}}}])

    with pytest.raises(txnstore.Error, match=refusal):
        write(ids)
    write([4, 5])
    assert column(table, "id") == [1, 2, 3, 4, 5]


def test_adopted_files_keep_the_rules(store, tmp_path):
    (tmp_path / "old").mkdir()
    for name, values in [("a", {"id": [1, 2], "n": [1, 2]}), ("b", {"id": [3, 4], "n": [2, None]})]:
        pq.write_table(rows(**values), tmp_path / f"old/{name}.parquet")
    adopt = {"location": tmp_path / "old", "adopt": True}
    with pytest.raises(txnstore.AlreadyExistsError, match="two of"):
        store.create_table("a.t", primary_key="n", **adopt)
    with pytest.raises(txnstore.InvalidArgumentError, match="not null"):
        store.create_table("a.t", not_null="n", **adopt)
    table = store.create_table("a.t", primary_key="id", **adopt)
    table.upsert(rows(id=[4], n=[9]))
    assert column(table) == [1, 2, 2, 9]


def test_the_bare_operations_cannot_pass_the_key(store):
    table = keyed(store)
    begun = store.ops.begin_write("a.t")
    directory = store.ops.table("a.t").location + "/" + begun.directories[0].path
    path = Path(table.location).parents[1] / directory
    path.mkdir()
    pq.write_table(rows(id=[1]), path / "f.parquet")
    file = {"name": "f.parquet", "size": (path / "f.parquet").stat().st_size, "columns": {"id": {"null_count": 0}}}
    store.ops.add_files(begun.txn_id, store.ops.table("a.t").id, begun.write_id, {"": [file]})
    with pytest.raises(txnstore.InvalidArgumentError, match="have not been looked for"):
        store.ops.commit_txn(begun.txn_id)
    store.ops.abort_txn(begun.txn_id)


@KINDS
def test_open_appends_fail_one_another_only_over_the_same_key(store, merge_on_read):
    table = keyed(store, merge_on_read)
    first, second, third = store.transaction(), store.transaction(), store.transaction()
    for txn, ids in [(first, [4, 6]), (second, [5]), (third, [7, 6])]:
        txn.append("a.t", rows(id=ids))
    first.commit()
    table.compact()
    second.commit()
    with pytest.raises(txnstore.AlreadyExistsError, match='"id" = "6"'):
        third.commit()
    assert column(table, "id") == [1, 2, 3, 4, 5, 6]
    assert store.ops.count_open_txns() == 0


def test_of_many_processes_just_one_gets_each_key(store, lake):
    table = store.create_table("a.t", schema={"id": "int64", "n": "int64"}, primary_key="id")
    code = """
        table, won = store.table("a.t"), 0
        for id in range(25):
            table.append(pa.table({"id": [1000 * int(sys.argv[2]) + id]}))
            try:
                table.append(pa.table({"id": [id]}))
                won += 1
            except txnstore.AlreadyExistsError:
                pass
        print(won)
    """
    writers = [python(code, lake, number) for number in range(1, 5)]
    assert sum(int(writer.communicate()[0]) for writer in writers) == 25
    assert column(table, "id") == [1000 * number + id for number in range(5) for id in range(25)]


def test_transactions_over_two_keyed_tables_do_not_deadlock(store):
    for name in ["a.one", "a.two"]:
        store.create_table(name, schema={"id": "int64"}, primary_key="id")

    def load(names, first):
        for id in range(first, first + 10):
            with store.transaction() as txn:
                for name in names:
                    txn.append(name, rows(id=[id]))

    for done in [in_thread(lambda: load(["a.one", "a.two"], 0)), in_thread(lambda: load(["a.two", "a.one"], 10))]:
        done.result()
    assert column(store.table("a.one"), "id") == column(store.table("a.two"), "id") == list(range(20))


@KINDS
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    ("type_name", "key"),
    [
        ("int64", lambda n: n * 7919 - 10**8),
        ("uint32", lambda n: 2**32 - 1 - n * 29),
        ("uint64", lambda n: 2**63 + (n - 40_000) * 11),
        ("string", lambda n: f"{'é' * 40}{n * 31:x}"),
        ("uuid", lambda n: uuid.UUID(int=n * 3**70 % 2**128).bytes),
        ("timestamp[ms,UTC]", lambda n: (n - 40_000) * 1009),
    ],
)
def test_indexes_lose_no_key(memory, merge_on_read, is_sorted, type_name, key):
    """Two row groups of many pages, with Bloom filters."""
    table = memory.create_table(
        "a.t",
        schema={"id": type_name, "n": "int64"},
        primary_key="id",
        sort_by=["id"] * is_sorted,
        merge_on_read=merge_on_read,
    )
    stored = getattr(table.schema.field("id").type, "storage_type", table.schema.field("id").type)

    def of(numbers):
        return rows(id=pa.array(map(key, numbers), stored), n=numbers)

    numbers = random.Random(1).sample(range(0, 160_000, 2), 80_000)
    table.append(of(numbers))
    for number in [numbers[0], numbers[-1], 0, 159_998, 8192]:
        assert table.upsert(of([number, number + 1])).updated == 1
    with pytest.raises(txnstore.AlreadyExistsError):
        table.append(of([77, numbers[500]]))
    assert table.delete(of(numbers[::1000]).select(["id"])).deleted == 80
    assert table.aggregate("count(*)")["count(*)"] == len(table.to_arrow()) == 80_000 + 5 - 80


def test_only_keys_that_their_bounds_do_not_tell_get_a_bloom_filter(store):
    for name, step in [("a.dense", 1), ("a.sparse", 1000)]:
        store.create_table(name, primary_key="id").append(rows(id=range(0, 20_000 * step, step), n=range(20_000)))
    with store.read() as snapshot:
        dense, sparse = (pq.read_metadata(*snapshot.files(name)).row_group(0) for name in ["a.dense", "a.sparse"])
    assert [group.column(0).has_column_index for group in (dense, sparse)] == [True, True]
    assert not dense.column(1).has_offset_index
    assert (dense.column(0).bloom_filter_offset is None, sparse.column(0).bloom_filter_offset is None) == (True, False)


@KINDS
def test_writes_and_compactions_keep_files_sorted(store, merge_on_read):
    table = store.create_table("a.t", sort_by=["n", "s"], partition_keys="p", merge_on_read=merge_on_read)
    dice = random.Random(2)
    for _ in range(3):
        numbers = [dice.choice([None, *range(20)]) for _ in range(200)]
        table.append(rows(n=numbers, s=[str(dice.random()) for _ in numbers], p=[1, 2] * 100))
    table.update(expressions={"n": "20 - n"}, where="n % 3 = 0")

    def files_are_sorted():
        with store.read() as snapshot:
            files = [pq.ParquetFile(file).read() for file in snapshot.files("a.t")]
        keys = [[(row["n"] is not None, row["n"], row["s"]) for row in file.to_pylist()] for file in files]
        return all(rows == sorted(rows) for rows in keys), len(files)

    assert merge_on_read or files_are_sorted()[0]
    table.compact()
    assert files_are_sorted() == (True, 2)


def test_a_compaction_sorts_the_files_from_before_sort_by(store):
    table = store.create_table("a.t")
    table.append(rows(n=[3, 1, 2]))
    table.alter(sort_by="n")
    assert table.compact().compactions == 1
    assert table.to_arrow()["n"].to_pylist() == [1, 2, 3]
    assert table.compact().compactions == 0


def test_an_edit_does_not_pass_an_unsorted_file_off_as_sorted(store):
    table = store.create_table("a.t")
    table.append(rows(n=[3, 1, 2, 0]))
    table.alter(sort_by="n")
    table.delete("n = 0")
    table.compact()
    assert table.to_arrow()["n"].to_pylist() == [1, 2, 3]


def test_the_shares_of_one_transaction_do_not_repeat_a_key(store):
    """As Spark's tasks write them."""
    table, txn = keyed(store), store.transaction()
    txn_id = txn._txn.id_for_shares()
    shares = [store._native.append_share(txn_id, "a.t", source_of(rows(id=[6])), False) for _ in range(2)]
    txn._txn.accept_shares("a.t", shares, None)
    with pytest.raises(txnstore.AlreadyExistsError, match="two of"):
        txn.commit()
    assert column(table, "id") == [1, 2, 3]


@pytest.mark.parametrize(("ids", "problem"), [([1], '"id" = "1" is in two of the rows'), ([None], "holds NULL")])
def test_a_deep_check_finds_a_rule_that_a_writer_has_lied_about(store, ids, problem):
    table = keyed(store)
    begun = store.ops.begin_write(
        "a.t", edit={"operation": "update", "rows": 1, "read_at": table.history()[0].commit_number}
    )
    path = Path(table.location, begun.directories[0].path, "f.parquet")
    path.parent.mkdir()
    pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), path)
    file = {"name": "f.parquet", "size": path.stat().st_size}
    added = {"txn_id": begun.txn_id, "table_id": store.ops.table("a.t").id, "write_id": begun.write_id}
    store.call("add_files", added | {"files": {"": [file]}, "effects": {"keys_checked_at": begun.latest}})
    store.ops.commit_txn(begun.txn_id)
    assert store.check() == []
    assert problem in "".join(store.check(deep=True))


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_engines_read_keys_that_leap_from_one_end_of_their_range_to_the_other(store, bits):
    low, high, kind = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1, pa.type_for_alias(f"int{bits}")
    ends = range(min(5000, high))
    ids = [key for step in ends for key in (low + step, high - step)]
    table = store.create_table("a.t", primary_key="id")
    table.append(pa.table({"id": pa.array(ids, kind)}))
    with store.read() as snapshot:
        (path,) = snapshot.files("a.t")
    assert pq.read_table(path)["id"].to_pylist() == ids
    assert polars.read_parquet(path)["id"].to_list() == ids
    assert [key for (key,) in duckdb.read_parquet(path).fetchall()] == ids
    assert table.upsert(pa.table({"id": pa.array([low, 0, high], kind)})).updated == 2


@KINDS
@pytest.mark.parametrize("where", ["id = 0", "n = 2"])
def test_an_edit_does_not_hide_a_key_that_another_added_after_its_transaction(store, merge_on_read, where):
    table = store.create_table("a.t", primary_key="id", merge_on_read=merge_on_read)
    table.append(rows(id=[0, 1], n=[0, 0]))
    with pytest.raises(txnstore.AlreadyExistsError), store.transaction() as txn:
        txn.append("a.t", rows(id=[5], n=[1]))
        table.append(rows(id=[5], n=[2]))
        txn.update("a.t", {"n": 3}, where=where)
    assert column(table, "id") == [0, 1, 5]


@KINDS
def test_a_transaction_never_sees_a_key_twice(store, merge_on_read):
    table = keyed(store, merge_on_read)
    txn = store.transaction()
    txn.scan("a.t").to_arrow()
    table.delete("id = 1")
    with pytest.raises(txnstore.WriteConflictError, match="its snapshot still has"):
        txn.append("a.t", rows(id=[1]))
    assert store.ops.count_open_txns() == 0

    split = store.create_table("a.split", primary_key="id", partition_keys=["p"], merge_on_read=merge_on_read)
    split.append(rows(id=[0, 1], p=[0, 1]))
    with pytest.raises(txnstore.WriteConflictError, match="its snapshot still has"), store.transaction() as txn:
        txn.scan("a.split").to_arrow()
        split.delete("p = 1")
        txn.update("a.split", {"id": 1}, where="p = 0")

    with store.transaction() as txn:
        txn.append(store.create_table("a.other").name, rows(n=[1]))
        table.delete("id = 2")
        txn.append("a.t", rows(id=[2]))
        assert sorted(txn.scan("a.t").to_arrow()["id"].to_pylist()) == [2, 3]
