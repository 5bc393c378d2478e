"""Input past a limit is refused before it is converted."""

import numpy as np
import pyarrow as pa
import pytest

import txnstore


def with_fields(count, name="s"):
    fields = pa.StructArray.from_arrays([pa.array([1])] * count, [f"f{number}" for number in range(count)])
    return pa.table({name: fields})


def struct_of(count):
    return f"struct<{','.join(f'f{number}:int8' for number in range(count))}>"


def too_wide():
    return pytest.raises(txnstore.LimitExceededError, match="10001 columns and nested fields")


def test_nested_fields_count_as_columns(store):
    table = store.create_table("t", schema={"id": "int64", "m": "map<string,int8>", "l": f"list<{struct_of(9996)}>"})
    with too_wide():
        table.append(with_fields(2), add_columns=True)
    with too_wide():
        store.create_table("u", schema={"s": struct_of(10_001)})
    assert (store.tables(), table.schema.names) == ([table.name], ["id", "m", "l"])


def test_two_writes_cannot_pass_the_limit_together(store):
    table = store.create_table("t", schema={"s": struct_of(9999)})
    first, second = [store.ops.begin_write(table="t") for _ in range(2)]

    def commit(begun, column):
        write = {"txn_id": begun["txn_id"], "table_id": 1, "write_id": begun["write_id"], "files": {}}
        store.ops.commit(txn_id=begun["txn_id"], writes=[{**write, "schema": {column: "int8"}}])

    commit(first, "a")
    with too_wide():
        commit(second, "b")
    assert table.schema.names == ["s", "a"]


# Each takes no memory as it is, and more than any machine has once it is converted.
ENDLESS = {"range": range(10**15), "numpy": np.broadcast_to(np.int64(1), 10**15)}


@pytest.mark.parametrize("values", ENDLESS.values(), ids=ENDLESS)
def test_a_list_is_refused_by_its_length(store, values):
    table = store.create_table("t", schema={"id": "int64", "p": "int64"}, partition_keys=["p"])
    for where in [{"id": values}, {"p": values}, {"id": {"any_of": values}}]:
        with pytest.raises(txnstore.InvalidArgumentError, match="where may list 1000000 values"):
            table.delete(where)
    with pytest.raises(txnstore.LimitExceededError, match=r"partitions: .* too many items"):
        table.scan(partitions={"p": values})
    with pytest.raises(txnstore.LimitExceededError, match=r"txn_ids: .* too many items"):
        store.ops.abort_txns(txn_ids=values)
    with pytest.raises(txnstore.LimitExceededError, match="too many items"):
        table.update_statistics({"custom-a": values})


def test_text_and_bytes_are_no_lists(store):
    table = store.create_table("t")
    row = {"s": "x" * 1_100_000, "b": b"x" * 1_100_000}
    table.append(pa.Table.from_pylist([row]))
    assert table.delete(row).rows == 1
