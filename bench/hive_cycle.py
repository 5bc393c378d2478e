"""A durable open, lock, commit cycle: txnstore beside Hive's TxnStore on PostgreSQL, and in a crowded store.

Needs cargo, Maven, a JDK and PostgreSQL. Both keep their files in the temporary directory, so point TMPDIR at
the disk to be measured. The contenders take turns, and each figure is the median of the rounds.

Some virtual disks ration their flushes after a burst. So the measurements are short, and each row ends with the
time of a bare fdatasync just after it: if that jumps, let the disk rest for a few minutes and run this again.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

BENCH = Path(__file__).resolve().parent
sys.path.insert(0, str(BENCH.parent / "tests" / "hive"))

import real_hive  # noqa: E402

MODES = ["shared", "exclusive"]
THREADS = [1, 8, 64]
LEAST_SPEEDUP = {1: 3, 64: 25}
CROWDS = {"open-txns": "open transactions", "held-locks": "held locks"}
CROWD_SIZE = 100_000
MOST_SLOWDOWN = 2
JVM_WARM_UP_SECONDS = 20
# Hive needs longer for each of 64 threads to finish several cycles.
HIVE_TIME_FACTOR = 5


def build_cycle() -> str:
    cargo = ["cargo", "build", "--release", "--workspace", "--example", "cycle"]
    output = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"], cwd=BENCH)
    return str(next(filter(None, (json.loads(line).get("executable") for line in output.splitlines()))))


@contextmanager
def hive_cycles() -> Iterator[Callable[[int, float], float]]:
    command = real_hive.java_command(BENCH / "hive" / "HiveCycle.java")
    with (
        real_hive.postgres(durable=True) as url,
        subprocess.Popen([*command, url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java,
    ):

        def run(threads: int, seconds: float) -> float:
            assert java.stdin and java.stdout
            print(threads, seconds, file=java.stdin, flush=True)
            return float(java.stdout.readline())

        yield run


def our_cycles(program: str, store: Path, mode: str, threads: int, seconds: float) -> float:
    return float(subprocess.check_output([program, str(store), mode, "run", str(threads), str(seconds)]))


def bare_sync_ms(directory: Path) -> float:
    with tempfile.TemporaryFile(dir=directory) as file:
        times = []
        for _ in range(51):
            start = time.perf_counter()
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - start)
    return 1000 * median(times)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles, "fdatasync, ms")
    print_row(*["---:"] * (len(titles) + 1))


def take_turns(contenders: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: median(result[name] for result in results) for name in contenders}


def beside_hive(program: str, stores: Path, seconds: float, rounds: int) -> Iterator[tuple[str, bool]]:
    """Prints a table, and gives each target with whether it was met."""
    with hive_cycles() as hive:
        hive(8, JVM_WARM_UP_SECONDS)
        print_header("Threads", f"Hive {real_hive.VERSION}, cycles/s", *(f"txnstore, {mode}" for mode in MODES))
        for threads in THREADS:
            contenders: dict[str, Callable[[], float]] = {"hive": partial(hive, threads, HIVE_TIME_FACTOR * seconds)}
            for mode in MODES:
                contenders[mode] = partial(our_cycles, program, stores / mode, mode, threads, seconds)
            rates = take_turns(contenders, rounds)
            cells = [f"{rates[mode]:,.0f} ({rates[mode] / rates['hive']:.1f}x)" for mode in MODES]
            print_row(threads, f"{rates['hive']:,.0f}", *cells, f"{bare_sync_ms(stores):.2f}")
            if least := LEAST_SPEEDUP.get(threads):
                for mode in MODES:
                    yield f"{mode}, {threads} threads: at least {least}x Hive", rates[mode] >= least * rates["hive"]


def in_a_crowd(program: str, stores: Path, seconds: float, rounds: int) -> Iterator[tuple[str, bool]]:
    """Prints a table, and gives each target with whether it was met."""
    for crowd in CROWDS:
        subprocess.run([program, str(stores / crowd), "exclusive", crowd, str(CROWD_SIZE)], check=True)
    print()
    print_header("One thread", "Empty store, ms/cycle", *(f"{CROWD_SIZE:,} {of}" for of in CROWDS.values()))
    for mode in MODES:
        contenders: dict[str, Callable[[], float]] = {
            store: partial(our_cycles, program, stores / store, mode, 1, seconds) for store in ["empty", *CROWDS]
        }
        costs = {store: 1000 / rate for store, rate in take_turns(contenders, rounds).items()}
        cells = [f"{costs[crowd]:.2f} ({costs[crowd] / costs['empty']:.2f}x)" for crowd in CROWDS]
        print_row(mode, f"{costs['empty']:.2f}", *cells, f"{bare_sync_ms(stores):.2f}")
        for crowd, of in CROWDS.items():
            yield f"{mode}, {of}: at most {MOST_SLOWDOWN}x the cost", costs[crowd] <= MOST_SLOWDOWN * costs["empty"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of one of txnstore's measurements")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    program = build_cycle()
    with tempfile.TemporaryDirectory(prefix="txnstore-bench-") as stores:
        targets = [
            *beside_hive(program, Path(stores), options.seconds, options.rounds),
            *in_a_crowd(program, Path(stores), options.seconds / 2, options.rounds),
        ]
    print()
    for target, is_met in targets:
        print("met   " if is_met else "MISSED", target)


if __name__ == "__main__":
    main()
