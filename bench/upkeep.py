"""What an idle `maintain` costs, and how long it stalls another process's appends, as the store grows."""

from __future__ import annotations

import multiprocessing
import statistics
import time
from multiprocessing.connection import Connection
from pathlib import Path

import pyarrow as pa

import txnstore
from measure import elapsed_ms, heading, median_ms, ms, require_equal, row, run_in_scratch

SIZES = (200, 2000)
ROUNDS = 100
ROW = pa.table({"n": [1]})


def fill(lake: Path, size: int) -> txnstore.Store:
    """Every table has rows, and a compaction whose inputs wait for the retention to pass."""
    store = txnstore.open(lake)
    for number in range(size):
        table = store.create_table(f"t{number}")
        table.append(ROW)
        table.append(ROW)
        require_equal("the compactions", table.compact().compactions, 1)
    store.maintain()
    return store


def append_until_told(lake: Path, pipe: Connection) -> None:
    """Answers each message with the times of the appends since the last."""
    table = txnstore.open(lake).create_table("bystander", properties={"no_auto_compaction": "true"})
    while True:
        times = [elapsed_ms(lambda: table.append(ROW))]
        while not pipe.poll():
            times.append(elapsed_ms(lambda: table.append(ROW)))
        pipe.recv()
        pipe.send(times)


def append_times(store: txnstore.Store, lake: Path) -> tuple[list[float], list[float]]:
    """Those of another process: on its own, and then beside rounds of maintenance."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    writer = context.Process(target=append_until_told, args=(lake, theirs), daemon=True)
    writer.start()

    def since_last() -> list[float]:
        ours.send(None)
        times: list[float] = ours.recv()
        return times

    try:
        since_last()
        time.sleep(0.5)
        alone = since_last()
        for _ in range(ROUNDS):
            store.maintain()
        return alone, since_last()
    finally:
        writer.kill()
        writer.join()


def at_most(ratio: float, target: float) -> str:
    return f"{ratio:.2f}x (target at most {target:g}x{'' if ratio <= target else ', MISSED'})"


def main(scratch: Path) -> None:
    stores = {size: fill(scratch / str(size), size) for size in SIZES}
    idle = {size: median_ms(store.maintain, ROUNDS) for size, store in stores.items()}
    heading(
        "Tables, and recent compactions",
        "Idle `maintain`",
        "Against the smallest",
        "An append",
        "Slowest append alone",
        "Slowest beside `maintain`",
        "In appends",
    )
    for size, store in stores.items():
        alone, beside = append_times(store, scratch / str(size))
        append, growth = statistics.median(alone), at_most(idle[size] / idle[SIZES[0]], 2)
        stall = at_most(max(beside) / append, 20)
        row(f"{size:,}", ms(idle[size]), growth, ms(append), ms(max(alone)), ms(max(beside)), stall)


if __name__ == "__main__":
    run_in_scratch(main)
