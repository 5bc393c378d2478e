"""Hive's structs, filled in for tests."""

from hive_metastore import ttypes as t

INSERT_ONLY = {"transactional": "true", "transactional_properties": "insert_only"}
CAPABLE = t.ClientCapabilities([t.ClientCapability.INSERT_ONLY_TABLES])


def fields(**types):
    return [t.FieldSchema(name, type) for name, type in types.items()]


def table(name, columns=None, keys=(), location=None, **parameters):
    storage = t.StorageDescriptor(cols=columns or fields(id="bigint"), location=location)
    return t.Table(name, "default", sd=storage, partitionKeys=list(keys), parameters=parameters)


def read(hive, name, database="default", **more):
    return hive.get_table_req(t.GetTableRequest(database, name, CAPABLE, **more)).table


def lock(table, type=t.LockType.EXCLUSIVE, **more):
    return t.LockRequest([t.LockComponent(type, t.LockLevel.TABLE, "default", table)], user="ada", hostname="h", **more)


def open_txn(hive):
    return hive.open_txns(t.OpenTxnRequest(1, "ada", "h")).txn_ids[0]


def allocate(hive, txn, table):
    return (
        hive.allocate_table_write_ids(t.AllocateTableWriteIdsRequest("default", table, [txn])).txnToWriteIds[0].writeId
    )


def column(name, type, **data):
    return t.ColumnStatisticsObj(name, type, t.ColumnStatisticsData(**data))


def of_table(table, *columns):
    return t.ColumnStatistics(t.ColumnStatisticsDesc(True, "default", table), list(columns))


def column_figures(hive, table, names, **more):
    return hive.get_table_statistics_req(t.TableStatsRequest("default", table, names, engine="hive", **more))
