"""Spark, with Iceberg's own runtime, through the catalog and by path.

`make soak` runs this in a process of its own, since Spark takes no jar once it has been started.
"""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest
from real_hive import ROOT, download

import txnstore
from iceberg_readers import TYPE_SETS, every_type, plain_rows
from serving import Server

RUNTIME = "org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.12.0"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("spark") / "lake"


@pytest.fixture(scope="module")
def store(lake):
    with txnstore.open(lake) as store:
        yield store


@pytest.fixture(scope="module")
def spark(lake, store):
    from pyspark.sql import SparkSession

    jars = ROOT / "target" / "iceberg"
    jar = jars / "{1}-{2}.jar".format(*RUNTIME.split(":"))
    if not jar.exists():
        jars.mkdir(parents=True, exist_ok=True)
        download(RUNTIME, jars)
    with Server(lake, "--no-maintenance") as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(lake.with_name("warehouse")),
            "spark.jars": str(jar),
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "rest",
            "spark.sql.catalog.lake.uri": f"{server.url}/iceberg",
            "spark.sql.catalog.lake.cache-enabled": "false",
            "spark.sql.catalog.default_iceberg": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.default_iceberg.type": "hadoop",
            "spark.sql.catalog.default_iceberg.warehouse": str(lake.with_name("warehouse")),
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


def require_same(frame, expected):
    read = frame.toArrow()
    assert read.column_names == expected.column_names
    assert plain_rows(read, expected.schema) == plain_rows(expected, expected.schema)


@TYPE_SETS
@pytest.mark.parametrize("merge_on_read", [False, True])
def test_every_type_that_spark_has(spark, store, kinds, merge_on_read):
    table = store.create_table(f"db.all_{len(kinds)}_{merge_on_read}", merge_on_read=merge_on_read)
    kinds = [kind for kind in kinds if not pa.types.is_time(kind)]
    table.append(every_type(kinds))
    table.append(every_type(kinds, first_id=100))
    table.delete("id in (1, 104)")
    table.alter(rename={"c1": "renamed"}, drop=["c2"], add={"added": "string"})
    require_same(spark.table(f"lake.{table.name}"), table.to_arrow())
    table.compact()
    table.update({"id": 200}, where="id = 2")
    require_same(spark.read.format("iceberg").load(table.export_iceberg()), table.to_arrow())


def test_its_filters_joins_and_tags(spark, store):
    orders = store.create_table("shop.orders", primary_key=["id"], partition_keys=["day", "shop"])
    for day in range(3):
        ids = range(10_000 * day, 10_000 * day + 10_000)
        columns = {
            "id": pa.array(ids, pa.int32()),
            "day": [dt.date(2025, 1, 1 + day)] * len(ids),
            "shop": ["a/b é" if day else None] * len(ids),
            "customer": pa.array([n % 7 for n in ids], pa.int8()),
            "total": pa.array([Decimal(n - 15_000) / 100 for n in ids], pa.decimal128(9, 2)),
        }
        orders.append(pa.table(columns))
    customers = store.create_table("shop.customers")
    joined = pa.array([dt.datetime(2020 + n, 1, 1) for n in range(7)], pa.timestamp("ms", "UTC"))
    customers.append(pa.table({"customer": range(7), "name": list("abcdefg"), "joined": joined}))
    store.tag("before")
    before = orders.scan(where="id % 1000 = 0").to_arrow()
    orders.delete("id % 3 = 0")
    orders.update({"total": 0}, where="id = 29999")
    orders.alter(rename={"total": "amount"}, cast={"id": "int64", "amount": "decimal(18,2)"})

    for query in [
        "select count(*) as n, min(id) as low, max(amount) as high from {}shop.orders",
        "select id, amount from {}shop.orders where id in (3, 4, 15001, 29999)",
        "select count(*) as n from {}shop.orders where day >= date '2025-01-02' and amount < 0",
        "select count(*) as n from {}shop.orders where shop is null",
        "select count(*) as n from {}shop.orders where shop = 'a/b é'",
        "select name, sum(amount) as amount from {0}shop.orders join {0}shop.customers using (customer) "
        "where joined > timestamp '2023-06-01 00:00:00' group by name",
    ]:
        expected = store.sql(query.format("")).to_arrow_table()
        assert expected.num_rows > 0
        require_same(spark.sql(query.format("lake.")), expected)
    require_same(spark.sql("select * from lake.shop.orders version as of 'before' where id % 1000 = 0"), before)
    assert [row.tableName for row in spark.sql("show tables in lake.shop").collect()] == ["customers", "orders"]
    with pytest.raises(Exception, match="does not support endpoint"):
        spark.sql("drop table lake.shop.orders")
