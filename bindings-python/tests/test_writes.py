import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, directories, on_disk, output_of, rows


def test_files_are_laid_out_as_hive_does(store, events):
    commit = events.append(rows(day=[2], n=[21]))
    assert (commit.rows, commit.commit_number) == (1, 3)
    assert on_disk(events) == [
        "day=1/delta_0000001_0000001_0000/part-00000.parquet",
        "day=2/delta_0000001_0000001_0000/part-00000.parquet",
        "day=2/delta_0000002_0000002_0000/part-00000.parquet",
    ]
    assert pq.read_schema(f"{events.location}/{on_disk(events)[0]}").names == ["n"]


def test_columns_match_by_name_and_a_missing_one_is_null(store):
    table = store.create_table("t", schema={"Id": "int64", "note": "string"})
    table.append(rows(NOTE=["x"], id=[1]))
    table.append(rows(ID=[2]))
    assert table.scan().to_arrow().to_pylist() == [{"Id": 1, "note": "x"}, {"Id": 2, "note": None}]


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ("int64", pa.array([1.0, -0.0, None]), [1, 0, None]),
        ("int8", pa.array([127], pa.uint64()), [127]),
        ("float32", pa.array([0.5, float("inf")]), [0.5, float("inf")]),
        ("float64", pa.array([2**53]), [2.0**53]),
        ("decimal(5,2)", pa.array([Decimal("1.5")]), [Decimal("1.50")]),
        ("date", pa.array([dt.datetime(2020, 1, 2)]), [dt.date(2020, 1, 2)]),
        ("timestamp[ms]", pa.array([10**9], pa.timestamp("ns")), [dt.datetime(1970, 1, 1, 0, 0, 1)]),
        ("timestamp[us,UTC]", pa.array([0], pa.timestamp("s", "Asia/Tokyo")), [dt.datetime.fromtimestamp(0, dt.UTC)]),
        ("string", pa.array(["a"]).dictionary_encode(), ["a"]),
        ("string", pa.array([None], pa.float64()), [None]),
        ("list<int64>", pa.array([[9], [1, None], None], pa.large_list(pa.int8())).slice(1), [[1, None], None]),
        ("struct<a:int64,b:string>", pa.array([{"b": "x"}]), [{"a": None, "b": "x"}]),
    ],
)
def test_a_lossless_cast_is_made(store, stored, given, expected):
    table = store.create_table("t", schema={"c": stored})
    table.append(rows(c=given))
    assert table.scan().to_arrow()["c"].to_pylist() == expected


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        ("int64", [1.5]),
        ("int64", [float("nan")]),
        ("int64", ["1"]),
        ("int64", [True]),
        ("int8", [128]),
        ("uint8", [-1]),
        ("string", [1]),
        ("string", [b"bytes"]),
        ("float32", [0.1]),
        ("float64", [2**53 + 1]),
        ("decimal(5,2)", [Decimal("1.005")]),
        ("decimal(5,2)", [1000]),
        ("date", [dt.datetime(2020, 1, 2, 3)]),
        ("timestamp[ms]", pa.array([1], pa.timestamp("us"))),
        ("timestamp[ns]", [dt.datetime(9999, 1, 1)]),
        ("timestamp[us,UTC]", [dt.datetime(2020, 1, 1)]),
        ("list<int8>", [[1000]]),
        ("struct<a:int64>", [{"a": 1, "b": 2}]),
    ],
)
def test_a_lossy_cast_is_refused_by_name(store, stored, given):
    table = store.create_table("t", schema={"the column": stored})
    with pytest.raises(txnstore.InvalidArgumentError, match="the column"):
        table.append(pa.table({"the column": given}))
    assert (table.aggregate(["count(*)"]), on_disk(table)) == ({"count(*)": 0}, [])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (pa.array(["1"], pa.large_string()), "it is string where the table has int64"),
        ([1.5], "its float64 cannot be stored as int64: the value 1.5 would change"),
    ],
)
def test_a_refused_cast_names_the_types_as_a_schema_does(store, given, words):
    with pytest.raises(txnstore.InvalidArgumentError, match=words):
        store.create_table("t", schema={"c": "int64"}).append(rows(c=given))


def test_a_new_column_needs_asking_for_and_is_null_in_older_rows(events):
    with pytest.raises(txnstore.InvalidArgumentError, match=r'no column "note".*add_columns'):
        events.append(rows(day=[1], note=["x"]))
    events.append(rows(day=[1], note=["x"]), add_columns=True)
    for _ in range(2):
        assert column(events, "note") == ["x", None, None, None]
        assert events.dataset().to_table()["note"].null_count == 3
        assert events.aggregate(["count(note)", "max(note)", "sum(n)"]) == {
            "count(note)": 1,
            "max(note)": "x",
            "sum(n)": 41,
        }
        events.compact()


@pytest.mark.parametrize("nulls", [pa.nulls(1), pa.array([None], pa.float64())], ids=["untyped", "typed"])
@pytest.mark.parametrize("value", ["x", [1], {"a": 1}])
def test_an_all_null_column_fixes_no_type(store, nulls, value):
    table = store.create_table("t")
    table.append(rows(n=[1], c=nulls))
    assert table.schema.field("c").type == nulls.type
    table.append(rows(n=[2], c=[value]))
    for _ in range(2):
        assert table.scan().to_arrow()["c"].to_pylist() == table.dataset().to_table()["c"].to_pylist() == [None, value]
        table.compact()
    with pytest.raises(txnstore.InvalidArgumentError):
        table.append(rows(c=[1.5]))


def test_an_empty_list_fixes_no_item_type(store):
    table = store.create_table("t")
    table.append(rows(c=[[]]))
    table.append(rows(c=[["x"]]))
    assert table.scan().to_arrow()["c"].to_pylist() == table.dataset().to_table()["c"].to_pylist() == [[], ["x"]]


def test_no_rows_still_set_the_schema(store):
    table = store.create_table("t", partition_keys=["k"])
    schema = pa.schema({"k": pa.int8(), "n": pa.int64()})
    assert table.append(schema.empty_table()).rows == 0
    assert (table.schema, table.scan().to_arrow().num_rows, table.dataset().count_rows()) == (schema, 0, 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (rows(k=[1.5], n=[1]), "cannot be of type float64"),
        (rows(k=["__HIVE_DEFAULT_PARTITION__"], n=[1]), "stands for NULL"),
        (rows(k=["x" * 300], n=[1]), "the limit is 255"),
        (rows(n=[1]), 'no column "k"'),
        (rows(k=[1]), "not a partition key"),
        (rows(k=[1], n=[1], N=[2]), "same name"),
        (pa.table({}), "no columns"),
        (pa.chunked_array([[1]]), "not a stream of rows"),
        ([1, 2], "row 0: it must be a dict"),
        ((1, 2), "not a tuple"),
        (None, "not a NoneType"),
        (iter([]), "one by one, in one transaction"),
    ],
)
def test_bad_data_is_refused(store, data, cause):
    table = store.create_table("t", partition_keys=["k"])
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        table.append(data)
    assert (len(table.schema), on_disk(table), store.ops.get_open_txns_info()) == (0, [], [])


def failing_stream(error):
    batch = pa.record_batch({"day": [1, 3] * 500_000, "n": [0] * 1_000_000})

    def batches():
        yield from [batch] * 5
        raise error

    return pa.RecordBatchReader.from_batches(batch.schema, batches())


def test_a_stream_that_fails_halfway_changes_nothing(store, events):
    before = on_disk(events)
    with pytest.raises(txnstore.InvalidArgumentError, match="the source went away"):
        events.append(failing_stream(OSError("the source went away")))
    with pytest.raises(KeyboardInterrupt):
        events.overwrite(failing_stream(KeyboardInterrupt()), partitions="all")
    assert (column(events), on_disk(events)) == ([10, 11, 20], before)


def test_a_failed_write_leaves_its_transaction_usable(store, events):
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[2], n=[21]))
        with pytest.raises(txnstore.InvalidArgumentError):
            txn.overwrite("app.events", failing_stream(ValueError()), partitions="all")
    assert column(events) == [10, 11, 20, 21]


@pytest.mark.parametrize(
    ("partitions", "left"),
    [
        ("all", [5]),
        ("dynamic", [5, 20, 30]),
        ({"day": 1}, [5, 30]),
        ({"day": [1, 3], "shop": "a"}, [5, 20]),
        ({"shop": ["a", None]}, [5, 20]),
        (["day=1/shop=a", {"day": 1, "shop": "b"}], [5, 30]),
    ],
)
def test_an_overwrite_replaces_what_it_selects(store, partitions, left):
    table = store.create_table("t", partition_keys=["day", "shop"])
    table.append(rows(day=[1, 1, 3], shop=["a", "b", "a"], n=[10, 20, 30]))
    table.overwrite(rows(day=[1], shop=["a"], n=[5]), partitions=partitions)
    assert column(table) == left
    assert table.aggregate(["count(*)", "max(n)"]) == {"count(*)": len(left), "max(n)": left[-1]}
    assert len(table.partitions()) == len(left)


def test_an_emptied_partition_keeps_an_empty_base_for_hives_readers(store, events, lake):
    events.overwrite(rows(day=[1], n=[0]), partitions="all")
    store.maintain()
    assert sorted(path.name for path in (lake / "app.db/events/day=2").iterdir()) == [
        "base_0000002",
        "delta_0000001_0000001_0000",
    ]
    assert directories(store, "app.events") == ["day=1/base_0000002"]


@pytest.mark.parametrize(
    ("partitions", "cause"),
    [
        (None, "must say which"),
        ({"day": 2}, "day=1"),
        ([], "day=1"),
        ({}, "empty mapping"),
        ({"dya": 1}, "not a partition key"),
        ({"day": "x"}, "not a valid integer"),
        ({"day": 1.5}, "not a value of type int64"),
        (["day"], "key=value"),
        ("al", "dynamic"),
    ],
)
def test_a_bad_selection_is_refused(events, partitions, cause):
    before = on_disk(events)
    with pytest.raises(txnstore.InvalidArgumentError, match=cause):
        events.overwrite(rows(day=[1], n=[0]), partitions=partitions)
    assert (column(events), on_disk(events)) == ([10, 11, 20], before)


def test_large_input_is_split_into_files_of_the_target_size(store, flights):
    store.ops.set_conf({"target_file_size": 1 << 20})
    table = store.create_table("t")
    table.append(flights)
    assert len(on_disk(table)) > 3
    assert table.scan().to_arrow() == flights
    assert table.aggregate(["sum(distance)"]) == {"sum(distance)": 350_217_607}


def test_one_append_fills_5000_partitions_with_few_open_files(lake):
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        batch = pa.record_batch({"k": list(range(5000)) * 40, "n": list(range(200_000)), "pad": ["x" * 100] * 200_000})
        table = store.create_table("t", partition_keys=["k"])
        table.append(pa.RecordBatchReader.from_batches(batch.schema, [batch] * 4))
        print(table.dataset().count_rows(), len(table.dataset().files), *table.aggregate(["sum(n)"]).values())
        print(table.scan(partitions={"k": 4999}).to_arrow()["n"].to_pylist() == list(range(4999, 200_000, 5000)) * 4)
    """
    assert output_of(code, lake).split() == ["800000", "5000", str(4 * sum(range(200_000))), "True"]


def test_a_disk_that_takes_no_more_changes_nothing(store, events, lake):
    code = """
        import resource
        table = store.table("app.events")
        for limit, count in [(1 << 20, 500_000), (1000, 1)]:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
            try:
                table.append(pa.table({"day": [1] * count, "n": [hash(str(n)) for n in range(count)]}))
            except txnstore.Error as error:
                print(error.kind, "File too large" in error.message)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        table.append(pa.table({"day": [2], "n": [21]}))
    """
    assert output_of(code, lake).splitlines() == ["io True", "io True"]
    assert (column(events), len(on_disk(events))) == ([10, 11, 20, 21], 3)
