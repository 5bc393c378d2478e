"""Timing and reporting for the benchmarks."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def elapsed_ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def median_ms(work: Callable[[], object], runs: int) -> float:
    return statistics.median(elapsed_ms(work) for _ in range(runs))


def p99(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=100)[-1]


def run_in_scratch(main: Callable[[Path], None]) -> None:
    # Beside the build, since the temporary directory may be in memory, where a sync is free.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=Path(__file__).parent.parent / "target") as directory:
        before = sync_floor_ms(Path(directory))
        main(Path(directory).resolve())
        print(f"\nA bare sync took {ms(before)} before, and {ms(sync_floor_ms(Path(directory)))} after.")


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
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.2f} s"
    return f"{milliseconds * 1000:.1f} µs" if milliseconds < 0.1 else f"{milliseconds:.2f} ms"


def against_target(ratio: float, target: float) -> str:
    return f"{ratio:,.1f}x (target {target:g}x{'' if ratio >= target else ', MISSED'})"
