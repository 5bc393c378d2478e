"""Changing a table's columns and rules. `test_random_histories.py` has random alters."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, in_thread, on_disk, rows, until_waiting


@pytest.fixture(params=[True, False], ids=["merge_on_read", "copy_on_write"])
def create(store, request):
    def create(data, **options):
        table = store.create_table("a.t", schema=data.schema, merge_on_read=request.param, **options)
        table.append(data)
        return table

    return create


def everything(store, table):
    """Its rows, which every route must agree on."""
    found = table.to_arrow().to_pylist()
    for other in [table.dataset().to_table(), table.scan_duckdb().to_arrow_table()]:
        assert sorted(other.to_pylist(), key=str) == sorted(found, key=str)
    assert table.scan_polars().collect().height == len(found)
    return found


def test_columns_swap_names_and_keep_their_values_and_figures(store, create):
    table = create(rows(a=[1, 2], b=[10, 20], p=[1, 2]), partition_keys="p")
    before, files = table.history()[0].commit_number, on_disk(table)
    table.alter(rename={"a": "b", "B": "a"})
    assert (on_disk(table) == files) == table.merge_on_read
    table.append(rows(a=[30], b=[3], p=[1]))
    assert everything(store, table) == [{"b": 1, "a": 10, "p": 1}, {"b": 3, "a": 30, "p": 1}, {"b": 2, "a": 20, "p": 2}]
    assert table.aggregate(["sum(a)", "max(b)"]) == {"sum(a)": 60, "max(b)": 3}
    assert column(table.scan(where="a = 20"), "b") == [2]
    assert [entry.operation for entry in table.history()] == ["append", "alter", "append"]
    with store.read(as_of=before) as past:
        assert (column(past.scan("a.t"), "a"), past.aggregate("a.t", "sum(a)")) == ([1, 2], {"sum(a)": 3})


def test_a_dropped_name_never_shows_its_old_values(store, create):
    table = create(rows(id=[1], n=[10], s=[{"x": 1, "y": 2}]))
    before = table.history()[0].commit_number
    table.alter(drop=["n", "s.x"], add={"n": "int64", "s.x": "string"})
    table.append(rows(id=[2], n=[20], s=[{"x": "new"}]))
    wanted = [{"id": 1, "s": {"y": 2, "x": None}, "n": None}, {"id": 2, "s": {"y": None, "x": "new"}, "n": 20}]
    for upkeep in [lambda: None, table.analyze, table.compact]:
        upkeep()
        assert everything(store, table) == wanted
        assert table.aggregate(["count(n)", "min(n)"]) == {"count(n)": 1, "min(n)": 20}
        assert table.scan(where="n = 10").to_arrow().num_rows == 0
        with store.read(as_of=before) as past:
            assert past.aggregate("a.t", "min(n)") == {"min(n)": 10}


def test_fields_inside_lists_and_maps_change_too(store, create):
    point = pa.struct({"x": pa.int8(), "y": pa.int8()})
    values = {"x": 1, "y": 2}
    table = create(
        rows(
            l=pa.array([[values, None], None], pa.list_(point)),
            m=pa.array([[("k", values)], []], pa.map_(pa.string(), point)),
        )
    )
    table.alter(
        rename={"l.x": "y", "l.element.y": "x", "m.x": "m.z"},
        drop="m.value.y",
        add={"l.n": "int8"},
        cast={"l.y": "int64"},
    )
    assert table.to_arrow().to_pylist() == [
        {"l": [{"y": 1, "x": 2, "n": None}, None], "m": [("k", {"z": 1})]},
        {"l": None, "m": []},
    ]
    assert table.schema.field("l").type.value_type.field("y").type == pa.int64()


def test_widening_rewrites_no_file_and_other_casts_are_checked(store, create):
    table = create(rows(n=pa.array([1, 300], pa.int32()), d=pa.array([Decimal("1.50")] * 2, pa.decimal128(5, 2))))
    files = on_disk(table)
    table.alter(cast={"n": "int64", "d": "decimal(18,2)"})
    assert on_disk(table) == files
    table.append(rows(n=[2**40]))
    assert table.aggregate("sum(n)") == {"sum(n)": 2**40 + 301}
    for cast, lost in [({"n": "int32"}, str(2**40)), ({"d": "int64"}, "1.50"), ({"n": "string"}, "convert it")]:
        with pytest.raises(txnstore.InvalidArgumentError, match=lost):
            table.alter(cast=cast)
    table.delete("n > 1000")
    table.alter(cast={"n": "int16", "d": "decimal(9,4)"})
    assert everything(store, table) == [{"n": n, "d": Decimal("1.5000")} for n in [1, 300]]
    assert table.aggregate("sum(d)") == {"sum(d)": Decimal("3")}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rename": {"n": "id"}}, "same name"),
        ({"rename": {"p": "q"}}, "partition key"),
        ({"rename": {"s.x": "y"}}, "another field"),
        ({"drop": "nn"}, "no column"),
        ({"drop": "id"}, "primary key"),
        ({"drop": ["s.x", "s.y"]}, "all that its"),
        ({"add": {"N": "int8"}}, "already"),
        ({"add": {"m": "int8"}, "not_null": "m"}, "holds NULL"),
        ({"cast": {"s": "struct<x:int64>"}}, 'lose its field "y"'),
        ({"primary_key": "n"}, "two of the rows"),
        ({"properties": {"compactorthreshold.hive.compactor.delta.num.threshold": "many"}}, "threshold"),
    ],
)
def test_an_alter_that_is_refused_changes_nothing(store, create, change, cause):
    table = create(rows(id=[1, 2], n=[5, 5], s=[{"x": 1, "y": 2}] * 2, p=[1, 1]), primary_key="id", partition_keys="p")
    before = (table.schema, table.to_arrow(), len(table.history()), on_disk(table))
    with pytest.raises(txnstore.Error, match=cause):
        table.alter(**change)
    assert (table.schema, table.to_arrow(), len(table.history()), on_disk(table)) == before


def test_rules_and_properties_change(store, create):
    table = create(rows(id=[1, 2, 2], n=[1, None, 3]), properties={"a": "1", "b": "2"})
    table.delete("n is null")
    was = table.merge_on_read
    table.alter(rename={"id": "key"}, primary_key="key", not_null="n", properties={"a": None, "c": "3"})
    assert (table.primary_key, table.not_null, table.merge_on_read) == (["key"], ["key", "n"], was)
    assert table.properties == {"b": "2", "c": "3"}
    with pytest.raises(txnstore.AlreadyExistsError):
        table.append(rows(key=[2], n=[4]))
    table.alter(primary_key=[], not_null=[], merge_on_read=False)
    table.append(rows(key=[2, None]))
    with store.read() as snapshot:
        assert column(snapshot.scan("a.t"), "key") == [1, 2, 2, None]
        assert sum(pq.read_table(file, columns=["key"]).num_rows for file in snapshot.files("a.t")) == 4


def test_a_transaction_writes_before_and_after_its_alter(store, create):
    table = create(rows(a=[1]))
    with store.transaction() as txn:
        txn.append("a.t", rows(a=[2], c=[20]), add_columns=True)
        txn.alter("a.t", rename={"a": "b", "c": "a"})
        txn.append("a.t", rows(b=[3], a=[30], c=[300]), add_columns=True)
        txn.alter("a.t", rename={"c": "d"})
        txn.delete("a.t", "b = 1")
        assert table.schema.names == ["a"]
        assert txn.aggregate("a.t", ["sum(a)", "sum(d)"], fallback="scan") == {"sum(a)": 50, "sum(d)": 300}
    assert everything(store, table) == [{"b": 2, "a": 20, "d": None}, {"b": 3, "a": 30, "d": 300}]


@pytest.mark.parametrize(
    ("change", "lands"),
    [({"add": {"c": "int8"}}, True), ({"cast": {"a": "int64"}}, True), ({"rename": {"a": "b", "b": "a"}}, False)],
)
def test_a_write_that_began_before_an_alter_lands_rightly_or_conflicts(store, create, change, lands):
    data = rows(a=pa.array([1], pa.int32()), b=pa.array([10], pa.int32()))
    table = create(data)

    def batches():
        table.alter(**change)
        yield from data.to_batches()

    slow = pa.RecordBatchReader.from_batches(data.schema, batches())
    if lands:
        table.append(slow)
        assert column(table, "a") == [1, 1]
    else:
        with pytest.raises(txnstore.WriteConflictError, match="altered"):
            table.append(slow)
        assert column(table, "a") == [10]


def test_a_transaction_that_has_read_conflicts_and_one_that_has_not_goes_on(store, create):
    table, other = create(rows(a=[1])), store.create_table("a.other")
    reader, blind = store.transaction(), store.transaction()
    reader.scan("a.t").to_arrow()
    blind.append(other.name, rows(n=[1]))
    table.alter(rename={"a": "b"})
    with pytest.raises(txnstore.WriteConflictError):
        reader.append("a.t", rows(b=[2]))
    blind.append("a.t", rows(b=[3]))
    assert column(blind.scan("a.t"), "b") == [1, 3]
    blind.commit()


@pytest.mark.parametrize("call", ["append", "overwrite", "upsert", "merge"])
def test_a_write_widens_only_what_its_values_need(store, create, call):
    narrow = pa.array([1], pa.int8())
    table = create(rows(id=narrow, fits=narrow, large=narrow, fraction=narrow), primary_key="id")
    data = rows(id=[2], fits=[2], large=[2**40], fraction=[0.5])
    with pytest.raises(txnstore.InvalidArgumentError):
        getattr(table, call)(data)
    getattr(table, call)(data, widen=True)
    assert list(map(str, table.schema.types)) == ["int8", "int8", "int64", "double"]
    assert everything(store, table)[-1] == data.to_pylist()[0]


def test_only_the_nested_fields_that_need_it_are_widened(store, create):
    table = create(rows(s=pa.array([{"x": 1, "y": 1}], pa.struct({"x": pa.int8(), "y": pa.int8()}))))
    table.append(rows(s=[{"x": 1000, "y": 1}]), widen=True)
    assert table.schema.types == [pa.struct({"x": pa.int64(), "y": pa.int8()})]


def test_a_widening_that_would_lose_a_value_is_refused(store, create):
    table = create(rows(n=[2**60 + 1]))
    with pytest.raises(txnstore.InvalidArgumentError, match=str(2**60 + 1)):
        table.append(rows(n=[0.5]), widen=True)
    assert table.schema.types == [pa.int64()]


def test_objects_add_nested_fields_and_widen_too(store, create):
    table = create(rows(s=pa.array([{"x": 1}], pa.struct({"x": pa.int8()})), d=pa.array([1], pa.decimal128(3, 1))))
    data = pd.DataFrame({"s": [{"x": 1000, "y": "new"}], "d": [Decimal("1234.567")]})
    with pytest.raises(txnstore.InvalidArgumentError):
        table.append(data, widen=True)
    table.append(data, widen=True, add_columns=True)
    assert everything(store, table) == [{"s": {"x": 1, "y": None}, "d": 1}, data.to_dict("records")[0]]
    assert table.schema.field("d").type == pa.decimal128(38, 3)


def test_the_schema_is_replaced_and_brought_back(store, create):
    table = create(rows(id=[1, 2], n=[10, 20], p=[1, 2]), partition_keys="p", primary_key="id", sort_by="n")
    before = table.delete("id = 2").commit_number
    data = pd.DataFrame({"name": ["x"], "id": ["one"], "p": [3]})
    for wrong, partitions, cause in [(data, "dynamic", "every row"), (data[["name", "p"]], "all", "primary_key")]:
        with pytest.raises(txnstore.InvalidArgumentError, match=cause):
            table.overwrite(wrong, partitions=partitions, replace_schema=True)
    replaced = table.overwrite(data, partitions="all", replace_schema=True).commit_number
    assert (everything(store, table), table.sort_by) == (data.to_dict("records"), [])
    with pytest.raises(txnstore.InvalidArgumentError, match="id"):
        table.restore(before)
    table.restore(before, schema=True)
    assert (everything(store, table), table.sort_by) == ([{"id": 1, "n": 10, "p": 1}], ["n"])
    assert table.aggregate("sum(n)", fallback="scan") == {"sum(n)": 10}
    table.restore(replaced, schema=True)
    assert everything(store, table) == data.to_dict("records")


def test_a_restore_puts_old_rows_in_the_present_columns(store, create):
    table = create(rows(a=[1, 1], b=[10, None]))
    before = table.history()[0].commit_number
    table.alter(rename={"a": "key"}, drop="b", add={"b": "int64"})
    table.overwrite(rows(key=[5], b=[50]))
    table.restore(before)
    assert everything(store, table) == [{"key": 1, "b": None}] * 2
    table.overwrite(rows(key=[5]))
    table.alter(primary_key="key")
    with pytest.raises(txnstore.AlreadyExistsError):
        table.restore(before)


def test_files_carry_ids_that_are_never_used_again(store, create):
    table = create(rows(a=[1], s=[{"x": [1]}]))
    table.alter(drop="a", add={"a": "int64"}, rename={"s": "t"})
    table.compact()
    with store.read() as snapshot:
        schema = pq.read_schema(*snapshot.files("a.t"))
    fields = [schema.field("t"), schema.field("t").type.field("x"), schema.field("a")]
    assert [field.metadata[b"PARQUET:field_id"] for field in fields] == [b"2", b"3", b"5"]


@pytest.mark.parametrize("merge_on_read", [False, True])
def test_a_restore_to_a_time_without_a_column_shows_none_of_its_values(store, merge_on_read):
    table = store.create_table("a.back", merge_on_read=merge_on_read)
    first = table.append(pa.table({"id": [1], "a": [10], "s": [{"x": 1, "y": 2}]}))
    dropped = table.alter(drop=["a", "s.y"])
    table.restore(first.commit_number, schema=True)
    table.restore(dropped.commit_number)
    assert table.to_arrow().to_pylist() == [{"id": 1, "a": None, "s": {"x": 1, "y": None}}]


def test_a_schema_is_restored_after_a_later_column_was_analyzed(store):
    table = store.create_table("a.back")
    first = table.append(pa.table({"a": [1]}))
    table.alter(add={"b": "int64"})
    table.analyze()
    table.restore(first.commit_number, schema=True)
    assert table.to_arrow().to_pylist() == [{"a": 1}]


def test_an_append_is_not_held_to_a_key_that_was_removed_while_it_read_its_rows(store):
    table, row = store.create_table("a.keyed", schema={"id": "int64"}, primary_key="id"), pa.table({"id": [7]})

    def slowly():
        table.alter(primary_key=[])
        table.append(row)
        yield from row.to_batches()

    table.append(pa.RecordBatchReader.from_batches(row.schema, slowly()))
    assert table.to_arrow()["id"].to_pylist() == [7, 7]


def test_a_distinct_count_does_not_mix_the_widths_of_a_column(store):
    table = store.create_table("a.wide", partition_keys=["p"], schema={"p": "int8", "x": "int32"})
    table.append(pa.table({"p": [1] * 5, "x": range(5)}))
    table.analyze()
    table.alter(rename={"x": "y"}, cast={"y": "int64"})
    table.append(pa.table({"p": [2] * 5, "y": range(5)}))
    table.analyze(partitions={"p": 2})
    assert store.ops.get_table_statistics("a.wide").columns["y"].distinct_count is None
    table.analyze()
    assert store.ops.get_table_statistics("a.wide").columns["y"].distinct_count == 5


def test_no_file_comes_to_a_directory_from_before_an_alter(store):
    store.create_table("a.swap", schema={"a": "int64", "b": "int64"}, merge_on_read=True)
    with pytest.raises(txnstore.InvalidArgumentError, match="fill a directory before"), store.transaction() as txn:
        directory = txn.write_dir("a.swap")
        txn.alter("a.swap", rename={"a": "b", "b": "a"})
        pq.write_table(pa.table({"a": [2], "b": [20]}), f"{directory}/late.parquet")


def test_a_named_file_cannot_bring_a_dropped_column_back(store):
    table = store.create_table("a.stale", schema={"a": "int64", "b": "int64"}, merge_on_read=True)
    table.alter(drop="b")
    with pytest.raises(txnstore.InvalidArgumentError, match='"b"'), store.transaction() as txn:
        path = Path(txn.write_dir("a.stale"), "x.parquet")
        pq.write_table(pa.table({"a": [2], "b": [20]}), path)
        txn.add_files("a.stale", [{"name": path.name, "size": path.stat().st_size, "row_count": 1}])


@pytest.mark.parametrize("change", [{"primary_key": "a"}, {"not_null": "b"}, {"rename": {"a": "b", "b": "a"}}])
def test_a_write_conflicts_with_an_alter_that_its_own_transaction_makes_meanwhile(store, change):
    data = pa.table({"a": [1, 1], "b": [2, None]})
    table = store.create_table("a.own", schema=data.schema, merge_on_read=True)
    with pytest.raises(txnstore.WriteConflictError, match="altered after the write began"), store.transaction() as txn:

        def slowly():
            txn.alter("a.own", **change)
            yield from data.to_batches()

        txn.append("a.own", pa.RecordBatchReader.from_batches(data.schema, slowly()))
    assert len(table.to_arrow()) == 0


def test_a_write_that_would_widen_a_column_conflicts_with_its_renaming(store):
    table = store.create_table("a.narrow", schema={"n": "int8"})
    with store.transaction() as txn:
        txn.alter(table.name, rename={"n": "m"})
        write = in_thread(lambda: table.append(rows(n=[1000]), widen=True))
        until_waiting(store)
    with pytest.raises(txnstore.WriteConflictError, match="altered after the write began"):
        write.result(60)
    assert table.schema == pa.schema({"m": pa.int8()})
