"""The programs that run transactions and locks for the benchmarks: cycle.rs, and Hive's in Java."""

from __future__ import annotations

import functools
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, Self

import real_hive

from measure import against_target, ms
from postgres import Postgres

BENCH = Path(__file__).resolve().parent
HIVE = f"Hive {real_hive.VERSION}"
MODES = ["shared", "exclusive"]
ROUNDS = 5
SECONDS = 0.7
# Hive needs longer for each of 64 threads to finish several cycles.
HIVE_SECONDS = 2.5
JVM_WARM_UP_SECONDS = 20


class Cycles(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second, median {ms(self.median_ms)}, p99 {ms(self.p99_ms)}"

    def beside(self, peer: Cycles, target: float | None) -> str:
        return f"{self}: {against_target(self.rate / peer.rate, target)}"


class Driver:
    """A process that answers each line with a line of JSON."""

    def __init__(self, *command: object) -> None:
        self._process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._process:
            if failure:
                self._process.kill()

    def send(self, *words: object) -> None:
        print(*words, file=self._process.stdin, flush=True)

    def answer(self) -> Any:
        assert self._process.stdout
        return json.loads(self._process.stdout.readline())

    def ask(self, *words: object) -> Any:
        self.send(*words)
        return self.answer()

    def cycles(self, threads: int, seconds: float = SECONDS) -> Cycles:
        return Cycles(**self.ask("run", threads, seconds))

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@functools.cache
def built(name: str) -> Path:
    """The release build of `txnstore` or of one of its package's examples, such as `examples/cycle`."""
    cargo = ["cargo", "build", "--locked", "--quiet", "--release", "-p", "txnstore-server"]
    subprocess.run([*cargo, "--bin", "txnstore", "--examples"], cwd=BENCH, check=True)
    return Path(os.environ.get("CARGO_TARGET_DIR", BENCH.parent / "target"), "release", name)


def ours(target: object, mode: str = "shared") -> Driver:
    return Driver(built("examples/cycle"), target, mode)


def hive_on(jdbc_url: str) -> Driver:
    return Driver(*real_hive.java_command(BENCH / "hive" / "HiveCycle.java"), jdbc_url)


@contextmanager
def warm_hive() -> Iterator[tuple[Driver, Postgres, str]]:
    """Hive's TxnStore, its PostgreSQL, and the JDBC URL."""
    with real_hive.postgres(durable=True) as (postgres, url), hive_on(url) as hive:
        hive.cycles(8, JVM_WARM_UP_SECONDS)
        yield hive, postgres, url


def take_turns(contenders: Mapping[str, Callable[[], Cycles]]) -> dict[str, Cycles]:
    """The medians of several rounds, since a machine's speed drifts."""
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS)]
    return {name: Cycles(*map(median, zip(*(each[name] for each in rounds), strict=True))) for name in contenders}


def beside_hive(hive: Driver, drivers: Mapping[str, Driver], threads: int) -> tuple[Cycles, list[Cycles]]:
    contenders = {name: functools.partial(driver.cycles, threads) for name, driver in drivers.items()}
    theirs, *others = take_turns({HIVE: functools.partial(hive.cycles, threads, HIVE_SECONDS), **contenders}).values()
    return theirs, others
