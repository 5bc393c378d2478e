"""The main job, on real data. Exits with 1 if any figure disagrees.

Eight processes append the flights in small batches, while a ninth is killed in the middle of a write.
"""

from __future__ import annotations

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import TypeVar

import duckdb

import flights
import txnstore

TABLE = "air.flights"
WRITERS = 8
BATCH_ROWS = 1000
AGGREGATES = ["count(*)", "max(dep_delay)"]

T = TypeVar("T")
disagreements: list[str] = []


def append_share(table: txnstore.Table, writer: int) -> int:
    rows = flights.load()
    starts = range(writer * BATCH_ROWS, rows.num_rows, WRITERS * BATCH_ROWS)
    return sum(table.append(rows.slice(start, BATCH_ROWS)).rows for start in starts)


def write_and_never_commit(store: txnstore.Store, has_written: Event) -> None:
    """Locks the whole table, so every other writer waits until this one is found dead."""
    with store.transaction(label="doomed") as txn:
        txn.overwrite(TABLE, flights.load().slice(0, BATCH_ROWS), partitions="all")
        has_written.set()
        time.sleep(3600)


def load(store: txnstore.Store, table: txnstore.Table) -> int:
    context = multiprocessing.get_context("spawn")
    has_written = context.Event()
    doomed = context.Process(target=write_and_never_commit, args=(store, has_written), daemon=True)
    doomed.start()
    if not has_written.wait(120):
        sys.exit("the ninth process never began its write")
    with ProcessPoolExecutor(WRITERS, mp_context=context) as pool:
        shares = [pool.submit(append_share, table, writer) for writer in range(WRITERS)]
        while waiting(store) < WRITERS and not any(share.done() for share in shares):
            time.sleep(0.01)
        print(f"  {waiting(store)} writers wait behind process {doomed.pid}, which is halfway through an overwrite.")
        doomed.kill()
        killed = time.perf_counter()
        while any(lock.pid == doomed.pid for lock in store.ops.show_locks()):
            time.sleep(0.001)
        print(f"  kill -9 {doomed.pid}: its lock was free after {(time.perf_counter() - killed) * 1000:.0f} ms.")
        rows = sum(share.result() for share in shares)
        print(f"  {rows:,} rows were appended in {time.perf_counter() - killed:.1f} s, and no append failed.")
    return rows


def waiting(store: txnstore.Store) -> int:
    return len({lock.lock_id for lock in store.ops.show_locks() if lock.state == "waiting"})


def best_of_three(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and the milliseconds it took."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        result = work()
        times.append((time.perf_counter() - started) * 1000)
    return result, min(times)


def compare(snapshot: txnstore.Snapshot, expected: tuple[object, ...]) -> None:
    rows = snapshot.scan_duckdb(TABLE)
    from_statistics = best_of_three(lambda: tuple(snapshot.aggregate(TABLE, AGGREGATES).values()))
    from_scan = best_of_three(lambda: rows.aggregate(", ".join(AGGREGATES)).fetchall()[0])
    print(f"  {'':<14}{AGGREGATES[0]:>10}{AGGREGATES[1]:>16}{'time':>13}")
    for source, (figures, ms) in [("statistics", from_statistics), ("DuckDB's scan", from_scan)]:
        print(f"  {source:<14}{figures[0]:>10,}{figures[1]:>16,}{ms:>10.3f} ms")
        expect(source, figures, expected)


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        disagreements.append(f"{what}: {found}, where {expected} is right")


def show_progress(progress: txnstore.Progress) -> None:
    is_done = progress.done == progress.total
    if is_done or sys.stdout.isatty():
        bar = f"[{'#' * round(40 * progress.fraction):<40}] {progress.done}/{progress.total} partitions"
        print(f"\r  {bar}", end="\n" if is_done else "", flush=True)


def show_files(when: str, table: txnstore.Table) -> tuple[int, int]:
    """The files in the latest snapshot, and those on disk."""
    on_disk = list(Path(table.location).rglob("*.parquet"))
    live, megabytes = len(table.dataset().files), sum(path.stat().st_size for path in on_disk) / 1e6
    print(f"  {when:<32}{live:>4} live files,{len(on_disk):>4} on disk ({megabytes:.1f} MB)")
    return live, len(on_disk)


def main(directory: str) -> None:
    source = duckdb.from_arrow(flights.load())
    expected = source.aggregate(", ".join(AGGREGATES)).fetchall()[0]
    with txnstore.open(directory) as store:
        table = store.create_table(TABLE, partition_keys=["month"])
        print(f"{WRITERS} processes append the flights, {BATCH_ROWS:,} rows at a time")
        expect("rows acknowledged", load(store, table), expected[0])

        with store.read() as reader:
            print("\nOne snapshot, answered two ways")
            compare(reader, expected)
            print("\nCompaction, while that reader stays open")
            small_files, _ = show_files("before", table)
            table.compact(progress=show_progress)
            store.maintain(retention_ms=0)
            expect("files under the reader", show_files("after, with the reader open", table), (12, small_files + 12))
            expect("rows that the reader still reads", reader.scan(TABLE).to_arrow().num_rows, expected[0])
        store.maintain(retention_ms=0)
        expect("files at the end", show_files("after the reader has closed", table), (12, 12))

        with store.read() as snapshot:
            print("\nThe compacted table")
            compare(snapshot, expected)
        expect("problems in the store", store.check(), [])
    if disagreements:
        sys.exit("\n".join(["\nFigures disagree:", *disagreements]))
    print("\nEvery figure agrees.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="txnstore-demo-") as scratch:
        main(scratch)
