"""Appends, counts, bulk work and compaction on the flights, beside the table formats, in one run."""

from __future__ import annotations

import functools
import multiprocessing
import resource
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

import pyarrow as pa
import pyarrow.dataset
from peers import PEERS, Delta, Peer, Txnstore, install_extensions
from pyarrow import compute

import flights
from measure import against_target, elapsed_ms, heading, median_ms, ms, p99, require_equal, row, run_in_scratch

BATCH_ROWS = 1000
COMMITS = 305
FRESH_TABLES = 9
PROCESSES = 8
CONTENDED_SECONDS = 4
BULK_ROWS = 10_000_000
SMALL_FILES = 1000


def batch(rows: pa.Table, number: int) -> pa.Table:
    return rows.slice(number * BATCH_ROWS % (len(rows) - BATCH_ROWS), BATCH_ROWS)


def compare(work: str, times: Sequence[float], target: float, notes: Sequence[str] = ("",) * len(PEERS)) -> None:
    cells = (ms(time) + note for time, note in zip(times, notes, strict=True))
    row(work, *cells, f"{times[1] / times[0]:,.1f}x", against_target(min(times[1:]) / times[0], target))


def first_commit(peer: type[Peer], directory: Path, rows: pa.Table) -> float:
    tables = [peer(directory / f"fresh-{number}", rows.schema) for number in range(FRESH_TABLES)]
    return statistics.median(elapsed_ms(functools.partial(table.append, batch(rows, 0))) for table in tables)


def long_history(peer: type[Peer], directory: Path, rows: pa.Table) -> tuple[float, float, float, float]:
    """The median append around commit 300, the p99 of them all, a count, and an open and count."""
    table = peer(directory / "long", rows.schema)
    times = [elapsed_ms(functools.partial(table.append, batch(rows, number))) for number in range(COMMITS)]
    require_equal("count(*)", table.count(), COMMITS * BATCH_ROWS)
    opened = median_ms(lambda: peer(directory / "long").count(), 15)
    return statistics.median(times[-11:]), p99(times), median_ms(table.count, 100), opened


def contend(peer: type[Peer], directory: Path, start: Barrier) -> tuple[int, int, float]:
    rows, table, done, failed = flights.load(), peer(directory), 0, 0
    start.wait()
    started = time.monotonic()
    while time.monotonic() < started + CONTENDED_SECONDS:
        try:
            table.append(batch(rows, done))
            done += 1
        except Exception:
            failed += 1
    return done, failed, time.monotonic() - started


def contended(peer: type[Peer], directory: Path, rows: pa.Table) -> tuple[float, float]:
    """Commits a second, and the share of appends that failed."""
    table, context = peer(directory / "shared", rows.schema), multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(PROCESSES, mp_context=context) as pool:
        start = manager.Barrier(PROCESSES, timeout=120)
        running = [pool.submit(contend, peer, directory / "shared", start) for _ in range(PROCESSES)]
        done, failed, seconds = zip(*(process.result() for process in running), strict=True)
    require_equal(f"{peer.name}'s rows after contention", table.count(), sum(done) * BATCH_ROWS)
    return sum(done) / max(seconds), sum(failed) / (sum(done) + sum(failed))


def bulk_rows(rows: pa.Table) -> pa.RecordBatchReader:
    cycle, everything = rows.slice(0, 330_000).to_batches(10_000), pa.array(range(10_000))
    # Each batch is a fresh copy, so that a writer that keeps them pays for it.
    batches = (cycle[number % len(cycle)].take(everything) for number in range(BULK_ROWS // 10_000))
    return pa.RecordBatchReader.from_batches(rows.schema, batches)


def bulk(peer: type[Peer] | None, directory: Path) -> tuple[float, float, float, object]:
    """The load, the process's peak resident megabytes by then, the scan, and a sum. None is plain PyArrow."""
    rows, directory = flights.load(), directory / "bulk"
    if peer:
        table = peer(directory, rows.schema)
        load, scan = elapsed_ms(lambda: table.append(bulk_rows(rows))), table.scan
    else:
        layout = pyarrow.dataset.partitioning(pa.schema([rows.schema.field("month")]), flavor="hive")
        load = elapsed_ms(
            lambda: pyarrow.dataset.write_dataset(bulk_rows(rows), directory, format="parquet", partitioning=layout)
        )
        scan = pyarrow.dataset.dataset(directory, partitioning=layout).to_table
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return load, megabytes, median_ms(scan, 3), compute.sum(scan()["distance"]).as_py()


def in_fresh_process(peer: type[Peer] | None, directory: Path) -> tuple[float, float, float, object]:
    # A fork server's children do not inherit this process's peak.
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(bulk, peer, directory).result()


def compaction(peer: type[Peer], directory: Path, rows: pa.Table) -> float:
    table = peer(directory / "small", rows.schema, None)
    for number in range(SMALL_FILES):
        table.append(batch(rows, number))
    took = elapsed_ms(table.compact)
    require_equal("rows after compaction", len(table.scan()), SMALL_FILES * BATCH_ROWS)
    return took


def main(scratch: Path) -> None:
    install_extensions()
    rows, runs = flights.load(), [(peer, scratch / peer.__name__) for peer in PEERS]
    heading("Work", *(peer.name for peer in PEERS), "Beside deltalake", "Beside the best")
    assert PEERS[:2] == [Txnstore, Delta]

    compare("Append 1,000 rows, first commit", [first_commit(*run, rows) for run in runs], 2)
    appends, tails, counts, opens = zip(*(long_history(*run, rows) for run in runs), strict=True)
    compare("The same at commit 300", appends, 5, [f" (p99 {ms(tail)})" for tail in tails])
    compare("`count(*)` on the open table", counts, 300)
    compare("Open and count", opens, 3)

    rates, failures = zip(*(contended(*run, rows) for run in runs), strict=True)
    cells = (f"{rate:.0f} a second, {failed:.0%} failed" for rate, failed in zip(rates, failures, strict=True))
    row(
        "Eight processes appending",
        *cells,
        f"{rates[0] / rates[1]:.1f}x",
        against_target(rates[0] / max(rates[1:]), 10),
    )

    loads, peaks, scans, sums = zip(*(in_fresh_process(*run) for run in [*runs, (None, scratch)]), strict=True)
    require_equal("sums of the bulk loads", len(set(sums)), 1)
    compare("Stream 10 million rows", loads[:-1], 1, [f", {peak:.0f} MB" for peak in peaks[:-1]])
    compare("Scan them", scans[:-1], 1)
    compare("Compact 1,000 files of 1,000 rows", [compaction(*run, rows) for run in runs], 2)
    print(f"\nPlain PyArrow writes the 10 million in {ms(loads[-1])} and reads them in {ms(scans[-1])}.")


if __name__ == "__main__":
    run_in_scratch(main)
