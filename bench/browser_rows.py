"""The flights in Chromium, on OPFS: beside native Rust on one thread, and beside hyparquet-writer.

A load streams Arrow IPC from a file. A scan gives Arrow IPC, which Rust writes to a file and the page keeps.
Rust is held to one core. Chromium is not: one worker handles the rows, while the page and the browser move bytes.

hyparquet-writer runs in the page, with its default of Snappy, and its file is written to OPFS. It is given its
integers as numbers and writes INT32, where txnstore writes INT64. Only txnstore syncs and commits.

The sides take turns, and each figure is the median of the rounds after one to warm up.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa
from wasi_rows import MOST_SLOWDOWN, ROUNDS, in_rust, new_store, write_input

import flights
from drivers import BENCH, Driver, built
from measure import heading, memory_mib, ms, require_equal, row, run_in_scratch

SMALL_APPEND_ROWS = 10
# What txnstore and hyparquet-writer are given, by their names in hosts/rows_page.mjs.
WRITES = {
    "Columns: Arrow IPC bytes for txnstore, arrays for hyparquet-writer": ("ipc", "columns"),
    "The same array of objects for both": ("rows", "rows"),
}


@contextmanager
def chromium(scratch: Path) -> Iterator[Driver]:
    script = BENCH / "hosts" / "browser_rows.mjs"
    with (
        tempfile.TemporaryDirectory(dir=scratch) as profile,
        Driver("node", script, profile, scratch / "input") as page,
    ):
        yield page


def on_one_core(program: Path, scratch: Path) -> list[float]:
    cores = os.sched_getaffinity(0)
    with new_store(scratch) as directory:
        os.sched_setaffinity(0, {min(cores)})
        times = in_rust(program, directory)
        os.sched_setaffinity(0, cores)
        scanned = pa.ipc.open_stream((directory / "output").read_bytes()).read_all()
    require_equal("Rust's scan is the flights", scanned.equals(flights.load()), True)
    return times


def medians(rounds: list[list[float]]) -> list[float]:
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def beside(ours: float, theirs: float, most: float) -> str:
    return f"{ours / theirs:.2f}x (at most {most:g}x{', MISSED' * (ours / theirs > most)})"


def load_and_scan(page: Driver, program: Path | None, scratch: Path, rounds: int) -> None:
    native, browser = [], []
    for _ in range(1 + rounds):
        if program:
            native.append(on_one_core(program, scratch))
        browser.append(page.ask("loadAndScan"))
    for place, work in enumerate(["Load", "Scan"]):
        ours = medians(browser)[place]
        if program:
            theirs = medians(native)[place]
            row(work, ms(theirs), ms(ours), beside(ours, theirs, MOST_SLOWDOWN))
        else:
            row(work, "", ms(ours), "")


def writes(page: Driver, rounds: int) -> None:
    for given, (our_form, their_form) in WRITES.items():
        times = [[page.ask("writeWithPeer", their_form), page.ask("write", our_form)] for _ in range(1 + rounds)]
        theirs, ours = medians(times)
        row(given, ms(theirs), ms(ours), beside(ours, theirs, 1))


def memory_of_load(scratch: Path, copies: int) -> None:
    count = write_input(scratch, copies)
    with chromium(scratch) as page:
        page.ask("newTable")
        before = {pid: memory_mib("VmRSS", pid) for pid in page.ask("renderers")}
        for pid in before:
            Path(f"/proc/{pid}/clear_refs").write_text("5")
        loaded = page.ask("loadForWasmBytes")
        growth = max(memory_mib("VmHWM", pid) - resident for pid, resident in before.items())
    require_equal("rows loaded", loaded["rows"], count)
    row(f"{count:,}", f"{loaded['bytes'] / 2**20:.0f} MiB", f"{growth:.0f} MiB")


def main(options: argparse.Namespace, scratch: Path) -> None:
    program, count = None if options.no_native else built("examples/rows"), write_input(scratch, 1)
    with chromium(scratch) as page:
        page.ask("decodeInput")
        if "load" in options.parts:
            heading(f"{count:,} flights", "Rust, one thread", "Chromium", "Beside Rust")
            load_and_scan(page, program, scratch, options.rounds)
        if "write" in options.parts:
            heading("Writing them, given", "hyparquet-writer", "txnstore", "Beside hyparquet-writer")
            writes(page, options.rounds)
        if "append" in options.parts:
            times = page.ask("smallAppends", SMALL_APPEND_ROWS)
            print(f"\nAn append of {SMALL_APPEND_ROWS} flights, as objects, takes {ms(median(times))}.")
    if "memory" in options.parts:
        heading("Rows streamed into Chromium", "The worker's WASM memory", "Peak growth of the tab's process")
        for copies in [1, 10]:
            memory_of_load(scratch, copies)


if __name__ == "__main__":
    parts = ["load", "write", "append", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--no-native", action="store_true", help="leaves out Rust, which needs a release build")
    run_in_scratch(partial(main, parser.parse_args()))
