"""Appends and ``count(*)`` on the flights beside deltalake, each at its defaults, in one run."""

from __future__ import annotations

import functools
import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier
from typing import Protocol

import deltalake
import pyarrow as pa
from deltalake.exceptions import DeltaError

import flights
import txnstore
from measure import against_target, elapsed_ms, heading, median_ms, ms, require_equal, row, sync_floor_ms

BATCH_ROWS = 1000
COMMITS = 305
FRESH_TABLES = 15
PROCESSES = 8
APPENDS_EACH = 40
STREAM_ROWS = 10_000_000


class Contender(Protocol):
    def append(self, batch: pa.Table) -> None: ...
    def count(self) -> int: ...


class Txnstore:
    def __init__(self, directory: Path, schema: pa.Schema) -> None:
        self.table = txnstore.open(directory).create_table("t", schema=schema, partition_keys=["month"], exist_ok=True)

    def append(self, batch: pa.Table) -> None:
        self.table.append(batch)

    def count(self) -> int:
        return int(self.table.aggregate(["count(*)"])["count(*)"])


class Delta:
    """With its table kept open, which is its fastest use."""

    def __init__(self, directory: Path, schema: pa.Schema) -> None:
        self.table = deltalake.DeltaTable.create(directory, schema, mode="ignore", partition_by=["month"])

    def append(self, batch: pa.Table) -> None:
        deltalake.write_deltalake(self.table, batch, mode="append")

    def count(self) -> int:
        # txnstore's answer is that of the latest commit, so this one's must be too.
        self.table.update_incremental()
        return self.table.count()


Opener = Callable[[Path, pa.Schema], Contender]
CONTENDERS: list[Opener] = [Txnstore, Delta]


def batch(rows: pa.Table, number: int) -> pa.Table:
    return rows.slice(number * BATCH_ROWS, BATCH_ROWS)


def first_commit(opener: Opener, directory: Path, rows: pa.Table) -> float:
    tables = [opener(directory / f"fresh-{number}", rows.schema) for number in range(FRESH_TABLES)]
    return statistics.median(elapsed_ms(functools.partial(table.append, batch(rows, 0))) for table in tables)


def commit_300_and_count(opener: Opener, directory: Path, rows: pa.Table) -> tuple[float, float]:
    table = opener(directory / "long", rows.schema)
    times = [elapsed_ms(functools.partial(table.append, batch(rows, number))) for number in range(COMMITS)]
    require_equal("count(*)", table.count(), COMMITS * BATCH_ROWS)
    return statistics.median(times[-11:]), median_ms(table.count, 200)


def contend(opener: Opener, directory: Path, process: int, start: Barrier) -> tuple[float, float, int]:
    rows, failed = flights.load(), 0
    table = opener(directory, rows.schema)
    start.wait()
    started = time.monotonic()
    for number in range(process * APPENDS_EACH, (process + 1) * APPENDS_EACH):
        try:
            table.append(batch(rows, number))
        except (DeltaError, txnstore.Error):
            failed += 1
    return started, time.monotonic(), failed


def contended(opener: Opener, directory: Path, rows: pa.Table) -> tuple[float, int]:
    """Commits a second, and the appends that failed."""
    table, context = opener(directory / "shared", rows.schema), multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(PROCESSES, mp_context=context) as pool:
        work = functools.partial(contend, opener, directory / "shared", start=manager.Barrier(PROCESSES))
        starts, ends, failures = zip(*pool.map(work, range(PROCESSES)), strict=True)
    committed = PROCESSES * APPENDS_EACH - sum(failures)
    require_equal("rows after contention", table.count(), committed * BATCH_ROWS)
    return committed / (max(ends) - min(starts)), sum(failures)


def stream(opener: Opener, directory: Path) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of the whole process."""
    rows = flights.load()
    table, cycle = opener(directory / "stream", rows.schema), rows.slice(0, 330_000).to_batches(10_000)
    # Each batch is a fresh copy, so that a writer that keeps them pays for it.
    batches = (cycle[number % len(cycle)].take(pa.array(range(10_000))) for number in range(STREAM_ROWS // 10_000))
    reader = pa.RecordBatchReader.from_batches(rows.schema, batches)
    seconds = elapsed_ms(lambda: table.append(reader)) / 1000  # type: ignore[arg-type]
    require_equal("rows streamed", table.count(), STREAM_ROWS)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_fresh_process(opener: Opener, directory: Path) -> tuple[float, float]:
    # A fork server's children do not inherit this process's peak.
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(stream, opener, directory).result()


def main(scratch: Path) -> None:
    rows = flights.load()
    runs = [(opener, scratch / str(place)) for place, opener in enumerate(CONTENDERS)]
    print(
        f"deltalake {deltalake.__version__}, which syncs nothing. A bare sync here takes {ms(sync_floor_ms(scratch))}."
    )
    heading("Work", "txnstore", "deltalake", "Ratio")

    ours, theirs = (first_commit(*run, rows) for run in runs)
    row("Append 1,000 rows, first commit", ms(ours), ms(theirs), against_target(theirs / ours, 1))
    (ours, our_count), (theirs, their_count) = (commit_300_and_count(*run, rows) for run in runs)
    row("The same at commit 300", ms(ours), ms(theirs), against_target(theirs / ours, 5))
    row("`count(*)` after those", ms(our_count), ms(their_count), against_target(their_count / our_count, 100))
    rates = [contended(*run, rows) for run in runs]
    cells = [f"{rate:.0f} a second, {failed} of {PROCESSES * APPENDS_EACH} failed" for rate, failed in rates]
    row("Eight processes appending", *cells, against_target(rates[0][0] / rates[1][0], 5))
    streams = [in_fresh_process(*run) for run in runs]
    cells = [f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in streams]
    row("Stream 10 million rows", *cells, f"target under 500 MB{'' if streams[0][1] < 500 else ', MISSED'}")


if __name__ == "__main__":
    # Beside the build, since the temporary directory may be in memory, where a sync is free.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=Path(__file__).parent.parent / "target") as directory:
        main(Path(directory).resolve())
