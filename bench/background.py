"""100,000 one-row appends with and without `maintain=True`: the files that they leave, and what they cost.

An argument gives another number of appends.
"""

from __future__ import annotations

import statistics
import sys
from functools import partial
from pathlib import Path

import pyarrow as pa

import txnstore
from measure import elapsed_ms, heading, ms, p99, require_equal, row, run_in_scratch
from upkeep import at_most

APPENDS = 100_000
TURNS = 5


def take_turn(lake: Path, maintain: bool, numbers: range) -> list[float]:
    """The store is open for this turn alone, so its maintenance cannot catch up during the other's, or slow that."""
    with txnstore.open(lake, maintain=maintain) as store:
        table = store.create_table("t", schema={"n": "int64"}, exist_ok=True)
        return [elapsed_ms(partial(table.append, pa.table({"n": [number]}))) for number in numbers]


def live_files(lake: Path, appends: int) -> int:
    """Those at the last append. The replaced ones stay on the disk for the retention."""
    with txnstore.open(lake) as store:
        totals = store.table("t").aggregate(["count(*)", "sum(n)"])
        require_equal("the rows", totals, {"count(*)": appends, "sum(n)": sum(range(appends))})
        return int(store.table("t").list_statistics()["file_count"].value)


def main(scratch: Path) -> None:
    appends = int(sys.argv[1]) if sys.argv[1:] else APPENDS
    times: dict[bool, list[float]] = {False: [], True: []}
    for turn in range(TURNS):
        numbers = range(appends * turn // TURNS, appends * (turn + 1) // TURNS)
        for maintain, taken in times.items():
            taken += take_turn(scratch / str(maintain), maintain, numbers)

    heading(f"{appends:,} appends", "Live files", "Median", "p99", "Slowest", "p99 against none")
    for maintain, taken in times.items():
        files = live_files(scratch / str(maintain), appends)
        costs = map(ms, [statistics.median(taken), p99(taken), max(taken)])
        verdict = at_most(p99(taken) / p99(times[False]), 2) if maintain else ""
        row("`maintain=True`" if maintain else "No maintenance", f"{files:,}", *costs, verdict)


if __name__ == "__main__":
    run_in_scratch(main)
