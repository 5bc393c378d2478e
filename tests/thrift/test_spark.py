"""Spark SQL with its built-in Hive client, unmodified. Part of ``make soak``."""

import os

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from hive_clients import Metastore


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    with Metastore(tmp_path_factory.mktemp("lake"), "--hive-version", 2) as server:
        yield server


@pytest.fixture(scope="module")
def sql(metastore, tmp_path_factory):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.hadoop.hive.metastore.uris": metastore.uri,
        "spark.sql.warehouse.dir": f"file:{metastore.store}",
        "spark.hadoop.hive.exec.scratchdir": str(tmp_path_factory.mktemp("scratch") / "hive"),
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
    }
    with SparkSession.builder.master("local[1]").config(map=settings).enableHiveSupport().getOrCreate() as spark:
        spark.sql("create database air")
        yield lambda text: [tuple(row) for row in spark.sql(text).collect()]


@pytest.mark.parametrize("format", ["using parquet", "stored as parquet", "stored as textfile"])
def test_a_partitioned_table(format, sql, metastore):
    name = f"air.{format.replace(' ', '_')}"
    sql(f"create table {name} (id bigint, note string) {format} partitioned by (month int, origin string, day date)")
    assert sql(f"select * from {name}") == []
    sql(f"insert into {name} partition (month=1, origin='JFK', day='2013-01-01') values (1, 'a'), (2, null)")
    sql(f"insert into {name} values (3, 'b', 2, 'a/b', date'2013-02-01'), (4, 'c', 10, null, date'2013-10-01')")
    assert len(sql(f"show partitions {name}")) == 3
    filters = {
        "month > 1": [3, 4],
        "month in (1, 10) and origin like 'J%'": [1, 2],
        "origin = 'a/b' or day >= date'2013-10-01'": [3, 4],
        "origin is null": [4],
        "month != 2": [1, 2, 4],
    }
    for condition, ids in filters.items():
        assert sql(f"select id from {name} where {condition} order by id") == [(id,) for id in ids], condition
    assert metastore.metric('requests_total{route="thrift/get_partitions_by_filter",outcome="ok"}')

    sql(f"analyze table {name} compute statistics for columns id")
    sql(f"analyze table {name} partition (month=1, origin, day) compute statistics")
    assert dict(sql(f"describe extended {name} id")).items() >= {"min": "1", "max": "4"}.items()
    january = f"{name} partition (month=1, origin='JFK', day='2013-01-01')"
    assert any("2 rows" in row[1] for row in sql(f"describe extended {january}"))

    sql(f"insert overwrite {january} values (5, 'd')")
    sql(f"alter table {name} drop partition (month=2)")
    sql(f"alter table {name} add columns (delay double)")
    sql(f"alter table {name} rename to {name}_2")
    assert sql(f"select id, delay from {name}_2 order by id") == [(4, None), (5, None)]
    assert metastore.call("table", table=f"{name}_2")["partition_keys"] == ["month", "origin", "day"]
    sql(f"drop table {name}_2")


def test_create_as_select_views_and_renames(sql):
    sql("create table air.numbers using parquet as select id from range(5)")
    sql("create view air.large as select id from air.numbers where id > 2")
    assert sql("select sum(id) from air.large") == [(7,)]
    assert [row[1] for row in sql("show views in air")] == ["large"]
    sql("alter table air.numbers rename to air.digits")
    assert sql("select count(*) from air.digits") == [(5,)]
    with pytest.raises(AnalysisException, match="UNRESOLVED_ROUTINE"):
        sql("select no_such_function(1)")


def test_a_managed_table_is_refused_and_not_misread(sql, metastore):
    metastore.call("create_table", table="air.managed", schema={"id": "int64"})
    with pytest.raises(Exception, match="INSERT_ONLY_TABLES"):
        sql("select * from air.managed")
