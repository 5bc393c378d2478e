"""Appending ten rows, beside Lance, SQLite, and the bare system calls that make such a write durable."""

from __future__ import annotations

import itertools
import os
import sqlite3
import statistics
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from measure import against_target, elapsed_ms, heading, ms, require_equal, row, run_in_scratch
from peers import Lance, Txnstore

ROWS = pa.table({"id": range(10), "name": [f"name {n}" for n in range(10)], "x": [n / 2 for n in range(10)]})
# Each round has new tables, since Lance's appends slow down as its history grows.
ROUNDS, APPENDS = 10, 30


def bare_calls(directory: Path) -> Callable[[], None]:
    """A file in a new directory, each name synced, and then a record in a page that is already allocated."""
    directory.mkdir()
    encoded, numbers = pa.BufferOutputStream(), itertools.count()
    pq.write_table(ROWS, encoded)
    data, journal = encoded.getvalue().to_pybytes(), os.open(directory / "journal", os.O_RDWR | os.O_CREAT)
    os.write(journal, bytes(4096))

    def append() -> None:
        new = f"{directory}/{next(numbers)}"
        os.mkdir(new)
        file = os.open(f"{new}/rows", os.O_WRONLY | os.O_CREAT)
        os.write(file, data)
        for descriptor in [file, os.open(new, os.O_RDONLY), os.open(directory, os.O_RDONLY)]:
            os.fsync(descriptor)
            os.close(descriptor)
        os.pwrite(journal, bytes(512), 0)
        os.fdatasync(journal)

    return append


def one_round(directory: Path) -> list[list[float]]:
    ours, lance = Txnstore(directory / "ours", ROWS.schema, None), Lance(directory / "lance", ROWS.schema)
    sqlite, tuples = sqlite3.connect(directory / "sqlite"), [tuple(one.values()) for one in ROWS.to_pylist()]
    sqlite.executescript("pragma journal_mode = wal; pragma synchronous = full; create table t (id, name, x)")

    def insert() -> None:
        with sqlite:
            sqlite.executemany("insert into t values (?, ?, ?)", tuples)

    works = [lambda: ours.append(ROWS), lambda: lance.append(ROWS), insert, bare_calls(directory / "bare")]
    times = [list(map(elapsed_ms, works)) for _ in range(APPENDS)]
    counts = [ours.count(), lance.count(), sqlite.execute("select count(*) from t").fetchone()[0]]
    require_equal("the rows", counts, [APPENDS * len(ROWS)] * 3)
    return times


def main(scratch: Path) -> None:
    times = [turn for number in range(ROUNDS) for turn in one_round(scratch / str(number))]
    ours, lance, sqlite, bare = map(statistics.median, zip(*times, strict=True))
    heading("Append 10 rows", "Median", "Its time over txnstore's")
    row("txnstore", ms(ours), "")
    row(Lance.name, ms(lance), against_target(lance / ours, 2))
    row(f"SQLite {sqlite3.sqlite_version}, WAL, `synchronous=FULL`", ms(sqlite), against_target(sqlite / ours, None))
    row("The bare system calls", ms(bare), against_target(bare / ours, round(1 / 1.3, 2)))


if __name__ == "__main__":
    run_in_scratch(main)
