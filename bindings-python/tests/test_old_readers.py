"""Our files open in last year's readers, which `make tools` installs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

from support import python, rows

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(sys.prefix, "old-readers"))}
READ = """
import json, sys
import polars as pl
rows = pl.scan_parquet(sys.argv[1:])
filters = [pl.lit(True), pl.col("x") > 5, pl.col("x").is_nan(), pl.col("x") == 0, pl.col("single") < 0]
print(json.dumps([pl.__version__, *(rows.filter(wanted).collect()["n"].to_list() for wanted in filters)]))
"""


def test_polars_1_reads_and_filters_floats(store):
    table = store.create_table("t")
    for n, x in [([0, 1], [1.0, float("nan")]), ([2, 3], [-1.0, -0.0]), ([4, 5], [7.0, None])]:
        table.append(rows(n=n, x=x, single=pa.array(x, pa.float32()), nested=[[{"x": value}] for value in x]))
    output = subprocess.check_output([sys.executable, "-c", READ, *store.read().files("t")], env=ENVIRONMENT)
    assert json.loads(output) == ["1.41.2", [0, 1, 2, 3, 4, 5], [1, 4], [1], [3], [2]]


def test_polars_1_keeps_a_null_map_or_is_refused_it(store, lake):
    store.create_table("t").append(rows(m=pa.array([None, []], pa.map_(pa.string(), pa.int8()))))
    code = """
        print(store.table("t").to_polars()["m"].to_list())
        sys.modules["pyarrow"] = None
        try:
            store.table("t").to_polars()
        except txnstore.InvalidArgumentError as error:
            print(error.context["column"])
    """
    with python(code, lake, env=ENVIRONMENT) as process:
        assert process.stdout.read().splitlines() == ["[None, []]", "m"]
