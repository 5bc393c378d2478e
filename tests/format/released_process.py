"""Runs in the released package. Each line of input is code and its variables, and each line of output an outcome."""

import json
import os
import signal
import sys
import traceback
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pyarrow as pa
import pyarrow.parquet as pq

import txnstore


def data(rows):
    return pa.Table.from_pylist(rows, pa.schema({"id": pa.int64(), "n": pa.int64(), "p": pa.int64()}))


def write_file(txn, rows, *, reports=False, overwrite=False):
    path = Path(txn.write_dir("a.t", {"p": rows[0]["p"]}, overwrite=overwrite), "own.parquet")
    pq.write_table(data(rows).drop_columns("p"), path)
    if reports:
        file = {"name": path.name, "size": path.stat().st_size, "row_count": len(rows)}
        txn.add_files("a.t", [file], partition={"p": rows[0]["p"]})


def read_files(urls):
    rows = []
    for url in urls:
        with build_opener(ProxyHandler({})).open(url) as reply:
            file = pq.ParquetFile(pa.BufferReader(reply.read()))
        rows += [row | {"p": int("/p=1/" in url)} for row in file.read().to_pylist()]
    return rows


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def dying_stream(rows):
    """Kills the process while a write is reading it."""

    def batches():
        yield from data(rows).to_batches()
        die()

    return pa.RecordBatchReader.from_batches(data(rows).schema, batches())


def main():
    assert not hasattr(txnstore.Table, "alter"), f"{txnstore.__file__} is not the release"
    variables = dict(globals())
    for line in sys.stdin:
        code, given = json.loads(line)
        variables |= given | {"result": None}
        try:
            exec(code, variables)
            outcome = {"result": variables["result"]}
        except txnstore.Error as error:
            outcome = {"refusal": type(error).__name__, "message": str(error)}
        except Exception:
            outcome = {"failure": traceback.format_exc()}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
