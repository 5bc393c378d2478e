"""PyIceberg, DuckDB and Polars in a process of their own, and rows in a form that does not depend on who read them."""

import os
import pickle
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pytest

import awkward

ENGINES = ["pyiceberg", "duckdb", "polars"]
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class ReaderError(Exception):
    pass


class Readers:
    def __init__(self):
        extensions = Path(sys.prefix) / "iceberg-readers"
        assert extensions.is_dir(), "run `make tools`"
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("reader_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": str(extensions), "POLARS_ICEBERG_PLANNER": "pyiceberg"},
        )

    def ask(self, function, **arguments):
        pickle.dump((function, arguments), self.process.stdin)
        self.process.stdin.flush()
        answer, failure = pickle.load(self.process.stdout)
        if failure:
            raise ReaderError(f"{function}: {failure}")
        return answer

    def require(self, expected, engines=ENGINES, **source):
        """Each engine must read the rows of that Arrow table, under its names."""
        for engine in engines:
            read = self.ask(f"with_{engine}", **source)
            assert read.column_names == expected.column_names, engine
            assert plain_rows(read, expected.schema) == plain_rows(expected, expected.schema), (engine, source)


@pytest.fixture(scope="session")
def readers():
    readers = Readers()
    with readers.process:
        yield readers


def plain_rows(table, schema):
    columns = [[plain(value, field.type) for value in table[field.name]] for field in schema]
    return sorted(zip(*columns, strict=True), key=repr)


def plain(value, kind):
    """`kind` is the type that the column has in txnstore."""
    if not value.is_valid:
        return None
    if isinstance(value, pa.ExtensionScalar | pa.DictionaryScalar):
        return plain(value.value, kind)
    if pa.types.is_struct(kind):
        assert list(value) == [field.name for field in kind]
        return {field.name: plain(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(plain(pair[0], kind.key_type), plain(pair[1], kind.item_type)) for pair in value.values]
    if pa.types.is_nested(kind):
        return [plain(item, kind.value_type) for item in value.values]
    if pa.types.is_timestamp(kind):
        return value.value * NANOS[value.type.unit], value.type.tz is None
    if pa.types.is_time(kind):
        return value.value * NANOS[value.type.unit]
    if pa.types.is_floating(kind):
        return repr(float(value.as_py()))
    if pa.types.is_integer(kind):
        return int(value.as_py())
    return uuid.UUID(value.as_py()).bytes if kind == pa.uuid() and isinstance(value.as_py(), str) else value.as_py()


def is_unheld(kind):
    return pa.types.is_duration(kind) or kind == pa.time64("ns") or getattr(kind, "precision", 0) > 38


STORED = {stored: values for _, stored, values in awkward.TYPES}
UNHELD_TYPES = [kind for kind in STORED if is_unheld(kind)]
# Nanoseconds need Iceberg's version 3, and are tried apart.
HELD_TYPES = [kind for kind in STORED if not is_unheld(kind) and getattr(kind, "unit", "") != "ns"]
# One column of any other type has each whole file copied, so these are also tried by themselves.
COPIED = re.compile(r"null|uint|halffloat|json|fixed_size_list|\[ms|tz=(?!UTC)")
PLAIN_TYPES = [kind for kind in HELD_TYPES if not COPIED.search(str(kind))]
TYPE_SETS = pytest.mark.parametrize("kinds", [HELD_TYPES, PLAIN_TYPES], ids=["copied", "plain"])


def every_type(kinds, first_id=0, rows=13):
    def column(kind):
        values = [*STORED[kind], None]
        return awkward.array([values[row % len(values)] for row in range(rows)], kind)

    return pa.table({"id": range(first_id, first_id + rows), **{f"c{n}": column(kind) for n, kind in enumerate(kinds)}})


def every_file(directory):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in directory.rglob("*") if path.is_file()}
