"""``txnstore.spark`` on real Spark, with a server on PostgreSQL and the files in S3."""

import datetime
import decimal
import importlib
import sys

import pyarrow as pa
import pytest

import txnstore
from serving import Server
from support import column, rows


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    importlib.import_module("txnstore.spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        environment.setenv("PYSPARK_PYTHON", sys.executable)
        # Two threads, and three attempts for each task.
        with SparkSession.builder.master("local[2,3]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def store(postgres, seaweed):
    with (
        Server(postgres.new_database(), "--no-maintenance") as server,
        txnstore.open(server.url, storage_options=seaweed.options) as store,
    ):
        store.ops.set_conf(settings={"warehouse": seaweed.new_prefix()})
        yield store
        assert store.check() == []


def numbers(spark, start, end):
    return spark.range(start, end, numPartitions=3).selectExpr("id as n", "id % 2 as day")


def test_a_task_that_fails_after_writing_adds_no_row_twice(spark, store, seaweed, monkeypatch):
    table = store.create_table("retried", partition_keys=["day"])
    frame = numbers(spark, 0, 600)
    real = type(frame).mapInArrow

    def failing_once(write):
        def task(batches):
            from pyspark import TaskContext

            shares = list(write(batches))
            if TaskContext.get().attemptNumber() == 0:
                raise RuntimeError("the executor is lost, with its files in place")
            yield from shares

        return task

    with monkeypatch.context() as patch, store.transaction() as txn:
        patch.setattr(type(frame), "mapInArrow", lambda self, write, schema: real(self, failing_once(write), schema))
        txnstore.spark.append(frame, txn, "retried")
        assert table.aggregate(["count(*)"]) == {"count(*)": 0}
    assert [(commit.operation, commit.rows) for commit in table.history()] == [("append", 600)]
    assert len(seaweed.objects(table.location)) == 12
    store.maintain()
    assert len(seaweed.objects(table.location)) == 6
    assert table.aggregate(["count(*)", "sum(n)"]) == {"count(*)": 600, "sum(n)": sum(range(600))}

    with store.read() as snapshot:
        frame = txnstore.spark.read(spark, snapshot, "retried")
        table.append(rows(n=[-1], day=[0]))
        assert sorted(map(tuple, frame.collect())) == [(n, n % 2) for n in range(600)]


def test_a_read_has_only_the_rows_that_match(spark, store):
    table = store.create_table("filtered", partition_keys=["day"])
    table.append(rows(n=range(9), day=[0, 0, 0, 1, 1, 1, 2, 2, 2]))
    with store.read() as snapshot:
        frame = txnstore.spark.read(spark, snapshot, "filtered", columns=["day"], where="n > $n", params={"n": 4})
        assert sorted(row.day for row in frame.collect()) == [1, 2, 2, 2]
        assert txnstore.spark.read(spark, snapshot, "filtered", where={"n": 99}).count() == 0


def test_an_overwrite_replaces_what_it_names_or_aborts(spark, store):
    table = store.create_table("replaced", partition_keys=["day"])
    table.append(rows(n=[100, 101, 102], day=[0, 1, 2]))
    with store.transaction() as txn:
        txnstore.spark.overwrite(numbers(spark, 0, 4), txn, "replaced", partitions="dynamic")
    assert column(table) == [0, 1, 2, 3, 102]

    txn = store.transaction()
    with pytest.raises(txnstore.InvalidArgumentError, match='rows in "day=1"'):
        txnstore.spark.overwrite(numbers(spark, 4, 8), txn, "replaced", partitions={"day": 0})
    with pytest.raises(txnstore.TxnAbortedError):
        txn.commit()
    with pytest.raises(txnstore.InvalidArgumentError, match="extra"), store.transaction() as txn:
        txnstore.spark.append(spark.sql("select 1 as day, 2 as extra"), txn, "replaced")
    assert (column(table), store.ops.show_locks()) == ([0, 1, 2, 3, 102], [])


def test_values_come_through_spark_unchanged(spark, store):
    moment = datetime.datetime(2013, 1, 1, 5, 0, 0, 1)
    data = rows(
        key=["a/b", None],
        big=pa.array([2**64 - 1, None], pa.uint64()),
        price=[decimal.Decimal("1.50"), None],
        local=[moment, None],
        zoned=[moment.replace(tzinfo=datetime.UTC), None],
        nested=[[{"x": 1.5}], []],
    )
    store.create_table("source", partition_keys=["key"]).append(data)
    copy = store.create_table("copy", schema=data.schema, partition_keys=["key"])
    with store.transaction() as txn:
        assert txnstore.spark.read(spark, txn, "copy").count() == 0
        txnstore.spark.append(txnstore.spark.read(spark, txn, "source"), txn, "copy")
        some = txnstore.spark.read(spark, txn, "copy", columns=["PRICE"], partitions={"key": "a/b"})
        assert [row.asDict() for row in some.collect()] == [{"price": decimal.Decimal("1.50")}]
    assert copy.scan().to_arrow().sort_by("key") == store.table("source").scan().to_arrow().sort_by("key")


def test_a_keyed_table_is_read_as_edited_and_renamed_and_keeps_its_key(spark, store):
    from pyspark.errors import PythonException

    table = store.create_table("keyed", partition_keys=["day"], primary_key="id")
    table.append(rows(id=range(6), old=range(6), day=[0, 1] * 3))
    table.delete("id = 0")
    table.update({"old": 50}, where="id = 5")
    table.alter(rename={"old": "n"})

    def append(start, end, key):
        with store.transaction() as txn:
            txnstore.spark.append(numbers(spark, start, end).selectExpr(f"{key} as id", "n", "day"), txn, "keyed")

    # A task finds a key that the table has. Only the commit can find one that two tasks wrote.
    with pytest.raises(PythonException, match="is there already"):
        append(5, 8, "n")
    with pytest.raises(txnstore.AlreadyExistsError, match="two of"):
        append(6, 8, 6)
    append(6, 8, "n")
    with store.read() as snapshot:
        frame = txnstore.spark.read(spark, snapshot, "keyed", columns=["id", "n"])
        assert sorted(map(tuple, frame.collect())) == [(1, 1), (2, 2), (3, 3), (4, 4), (5, 50), (6, 6), (7, 7)]
