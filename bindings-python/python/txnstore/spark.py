"""Spark DataFrames from snapshots, and into transactions. It needs PySpark 4, and txnstore on the executors.

The executors open the store as the driver did, so on a cluster it must be a server's URL.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from ._arrow import source_of
from ._errors import InvalidArgumentError
from ._file_reader import FileReader, Listing
from ._snapshot import Snapshot
from ._transaction import Transaction
from ._types import Partitions, Replace, Where, listed

__all__ = ["append", "overwrite", "read"]

_BYTES_PER_TASK = 128 << 20

# Spark lacks these types, and has one that holds all their values.
_WIDER: dict[pa.DataType, pa.DataType] = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
}


def read(
    spark: SparkSession,
    snapshot: Snapshot,
    table: str,
    *,
    columns: Iterable[str] | None = None,
    partitions: Partitions | None = None,
    where: Where | None = None,
    params: Mapping[str, Any] | None = None,
) -> DataFrame:
    """A table's rows at a snapshot. They can be read while it is open, and for the retention period after.

    Spark pushes no filter down to it, so ``columns``, ``partitions`` and ``where`` are the way to read less.
    """
    origin = snapshot._store._shareable_origin()
    _, definition, files = Listing.of(snapshot._native.file_facts(table, partitions, where, params), where, params)
    chosen = snapshot.scan(table, columns=listed(columns), partitions=[]).to_arrow().schema
    shown = StructType([_spark_field(field) for field in chosen])
    sent = to_arrow_schema(shown)

    context = spark.sparkContext
    needed = max(context.defaultParallelism, math.ceil(sum(file.size for file in files) / _BYTES_PER_TASK))
    tasks = max(1, min(len(files), needed))
    by_size = context.broadcast(sorted(files, key=lambda file: file.size))

    def scan(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        own = [file for batch in numbers for task in batch[0].to_pylist() for file in by_size.value[task::tasks]]
        with origin.open() as store:
            for batch in FileReader(definition, store._native).read(own, chosen.names):
                yield batch.cast(sent)

    return spark.range(tasks, numPartitions=tasks).mapInArrow(scan, shown)


def append(frame: DataFrame, txn: Transaction, table: str, *, add_columns: bool = False) -> None:
    """Adds a frame's rows, which each executor writes itself. If it fails, the transaction is aborted.

    Only the attempt of each task that Spark accepts counts, so a retried or speculative one adds no row twice.
    """
    _write(frame, txn, table, None, add_columns)


def overwrite(
    frame: DataFrame, txn: Transaction, table: str, *, partitions: Replace | None = None, add_columns: bool = False
) -> None:
    """Replaces rows with a frame's, as :func:`append` adds them.

    Args:
        partitions: As in :meth:`Transaction.overwrite`. With ``"dynamic"`` the frame is computed
            twice, first to find its partitions.
    """
    txn._store._shareable_origin()
    keys = txn._store.table(table).partition_keys
    replaced: Any = partitions
    if partitions == "dynamic" and keys:
        replaced = frame.select(*(f"`{key.replace('`', '``')}`" for key in keys)).distinct().toArrow().to_pylist()
    txn.overwrite(table, to_arrow_schema(frame.schema).empty_table(), partitions=replaced, add_columns=add_columns)
    _write(frame, txn, table, None if isinstance(replaced, str) else replaced, add_columns)


def _write(frame: DataFrame, txn: Transaction, table: str, within: Partitions | None, add_columns: bool) -> None:
    origin, txn_id = txn._store._shareable_origin(), txn._txn.id_for_shares()

    def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rest = iter(batches)
        for first in rest:
            rows = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], rest))
            with origin.open() as store:
                share = store._native.append_share(txn_id, table, source_of(rows), add_columns)
            yield pa.record_batch({"share": [share]})

    try:
        # Columns that do not fit are refused here, by name, and not by a task.
        txn.append(table, to_arrow_schema(frame.schema).empty_table(), add_columns=add_columns)
        shares = frame.mapInArrow(write, "share string").collect()
        txn._txn.accept_shares(table, [row.share for row in shares], within)
    except BaseException:
        txn.close()
        raise


def _spark_field(field: pa.Field[Any]) -> StructField:
    try:
        return StructField(field.name, from_arrow_type(_WIDER.get(field.type, field.type), prefer_timestamp_ntz=True))
    except TypeError as error:
        message = f"Spark has no type for column {field.name!r}, {field.type}; leave it out with columns"
        raise InvalidArgumentError(message) from error
