"""Writes Parquet files as another program would, and prints their bytes by name, as JSON."""

import json

import pyarrow as pa
import pyarrow.parquet as pq


def written(columns=("id", "name"), **options):
    sink = pa.BufferOutputStream()
    rows = pa.table({"id": list(range(100)), "name": ["same"] * 100}).select(columns)
    pq.write_table(rows, sink, store_schema=False, **options)
    return list(sink.getvalue().to_pybytes())


files = {codec: written(compression=codec) for codec in ["snappy", "gzip", "lz4", "zstd"]}
# A footer is believed about integers, so a commit need read no page of this one.
files["brotli"] = written(["id"], compression="brotli")
encodings = {"id": "BYTE_STREAM_SPLIT", "name": "DELTA_BYTE_ARRAY"}
files["split"] = written(compression="none", use_dictionary=False, column_encoding=encodings)
print(json.dumps(files))
