"""Timing and reporting for the benchmarks."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def elapsed_ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def median_ms(work: Callable[[], object], runs: int) -> float:
    return statistics.median(elapsed_ms(work) for _ in range(runs))


def sync_floor_ms(directory: Path) -> float:
    """What the disk takes to make one overwritten page durable."""
    with open(directory / "floor", "wb", buffering=0) as file:

        def sync() -> None:
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fsync(file.fileno())

        return median_ms(sync, 200)


def require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"{what}: found {found}, expected {expected}")


def row(*cells: object) -> None:
    """One line of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def ms(milliseconds: float) -> str:
    return f"{milliseconds * 1000:.1f} µs" if milliseconds < 0.1 else f"{milliseconds:.2f} ms"


def against_target(ratio: float, target: float) -> str:
    return f"{ratio:,.1f}x (target {target:g}x{'' if ratio >= target else ', MISSED'})"
