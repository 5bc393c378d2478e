"""Loading and scanning the flights in wasmtime, beside native Rust, each on one core.

Both read an Arrow IPC stream from a file, and scan into another, so that Python converts no bytes.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import pyarrow as pa
from embedding import Instance, Runtime, Table
from wasmtime.component import Variant

import flights
import txnstore
from drivers import built
from measure import (
    elapsed_ms,
    elapsed_ms_and_growth_mib,
    heading,
    in_fresh_process,
    ms,
    require_equal,
    row,
    run_in_scratch,
)

ROUNDS = 5
MOST_SLOWDOWN = 3
TABLE = "bench.flights"


def write_input(scratch: Path, times: int) -> int:
    rows = flights.load()
    with pa.ipc.new_stream(str(scratch / "input"), rows.schema) as writer:
        for _ in range(times):
            writer.write_table(rows, max_chunksize=10_000)
    return len(rows) * times


@contextmanager
def new_store(scratch: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        with txnstore.open(Path(directory, "lake")) as store:
            store.create_table(TABLE)
        yield Path(directory)


@contextmanager
def table_in_wasmtime(runtime: Runtime, directory: Path) -> Iterator[Table]:
    store = Instance(runtime, {"/run": directory, "/scratch": directory.parent}).open("/run/lake")
    yield Table.open(store, TABLE)
    store.close()


def load(table: Table) -> None:
    table.append(Variant("arrow-file", "/scratch/input"))


def in_wasmtime(runtime: Runtime, directory: Path) -> list[float]:
    with table_in_wasmtime(runtime, directory) as table:
        return [elapsed_ms(lambda: load(table)), elapsed_ms(lambda: table.scan().save_arrow("/run/output"))]


def in_rust(program: Path, directory: Path) -> list[float]:
    paths = [directory / "lake", directory.parent / "input", directory / "output"]
    return list(json.loads(subprocess.check_output([program, *paths])))


def memory_of_load(scratch: Path) -> float:
    with new_store(scratch) as directory, table_in_wasmtime(Runtime(), directory) as table:
        return elapsed_ms_and_growth_mib(lambda: load(table))[1]


def main(scratch: Path) -> None:
    runtime, program, count = Runtime(), built("examples/rows"), write_input(scratch, 1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rounds: dict[str, list[list[float]]] = {"Rust": [], "wasmtime": []}
    for _ in range(ROUNDS):
        for host, times in rounds.items():
            with new_store(scratch) as directory:
                times.append(in_rust(program, directory) if host == "Rust" else in_wasmtime(runtime, directory))
                scanned = pa.ipc.open_stream((directory / "output").read_bytes()).read_all()
                require_equal(f"rows in {host}", len(scanned), count)

    heading(f"{count:,} flights", "Rust, one thread", "wasmtime", "Beside Rust")
    for place, work in enumerate(["Load", "Scan"]):
        native, wasm = (median(each[place] for each in times) for times in rounds.values())
        verdict = f"at most {MOST_SLOWDOWN}x{', MISSED' * (wasm / native > MOST_SLOWDOWN)}"
        row(work, ms(native), ms(wasm), f"{wasm / native:.2f}x ({verdict})")

    heading("Rows streamed into wasmtime", "Memory")
    for copies in [1, 10, 30]:
        count = write_input(scratch, copies)
        row(f"{count:,}", f"{in_fresh_process(memory_of_load, scratch):.0f} MiB")


if __name__ == "__main__":
    run_in_scratch(main)
