"""A durable open, lock, commit cycle over loopback HTTP, beside Hive's TxnStore on PostgreSQL and among waiters.

Hive's TxnStore is called in its own process, so it pays for no hop but the one to PostgreSQL. What
hive_cycle.py says of tools, disks and rounds holds here too.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import hive_cycle
from hive_cycle import BENCH, MODES, bare_sync_ms, print_header, print_row, take_turns

sys.path.insert(0, str(BENCH.parent / "tests" / "server"))

from serving import Server, eventually

CLIENTS = [1, 8, 64]
LEAST_SPEEDUP = {1: 2, 64: 10}
WAITERS = 1000
SETTLING_SECONDS = 2
LEAST_SHARE_AMONG_WAITERS = 0.8

Cycles = Callable[[Server, int], float]


def build_clients() -> str:
    cargo = ["cargo", "build", "--release", "--workspace", "--example", "http_cycle"]
    output = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"], cwd=BENCH)
    return str(next(filter(None, (json.loads(line).get("executable") for line in output.splitlines()))))


def our_cycles(program: str, seconds: float, server: Server, clients: int) -> float:
    return float(subprocess.check_output([program, server.url, "run", str(clients), str(seconds)]))


def beside_hive(servers: dict[str, Server], cycles: Cycles, seconds: float, rounds: int) -> Iterator[tuple[str, bool]]:
    """Prints a table, and gives each target with whether it was met."""
    with hive_cycle.hive_cycles() as hive:
        hive(8, hive_cycle.JVM_WARM_UP_SECONDS)
        print_header("Clients", "Hive, cycles/s", *(f"txnstore serve, {mode}" for mode in MODES))
        for clients in CLIENTS:
            contenders: dict[str, Callable[[], float]] = {
                "hive": partial(hive, clients, hive_cycle.HIVE_TIME_FACTOR * seconds),
                **{mode: partial(cycles, server, clients) for mode, server in servers.items()},
            }
            rates = take_turns(contenders, rounds)
            cells = [f"{rates[mode]:,.0f} ({rates[mode] / rates['hive']:.1f}x)" for mode in MODES]
            print_row(clients, f"{rates['hive']:,.0f}", *cells, f"{bare_sync_ms(servers['shared'].store):.2f}")
            if least := LEAST_SPEEDUP.get(clients):
                for mode in MODES:
                    yield f"{mode}, {clients} clients: at least {least}x Hive", rates[mode] >= least * rates["hive"]


@contextmanager
def waiting(program: str, server: Server) -> Iterator[None]:
    """Other clients, in a process of their own, wait for a lock meanwhile."""
    with subprocess.Popen([program, server.url, "wait", str(WAITERS)], stdin=subprocess.PIPE):
        eventually(lambda: server.metric('locks{state="waiting"}') == WAITERS)
        time.sleep(SETTLING_SECONDS)
        yield
    eventually(lambda: server.metric("waiting_clients") == 0)


def among_waiters(program: str, servers: dict[str, Server], cycles: Cycles, rounds: int) -> Iterator[tuple[str, bool]]:
    """Prints a table, and gives each target with whether it was met."""
    print()
    print_header("One client", "Alone, cycles/s", f"While {WAITERS:,} others wait for a lock")
    for mode, server in servers.items():
        alone = partial(cycles, server, 1)

        def crowded(server: Server = server) -> float:
            with waiting(program, server):
                return cycles(server, 1)

        rates = take_turns({"alone": alone, "crowded": crowded}, rounds)
        share = rates["crowded"] / rates["alone"]
        cell = f"{rates['crowded']:,.0f} ({share:.0%})"
        print_row(mode, f"{rates['alone']:,.0f}", cell, f"{bare_sync_ms(server.store):.2f}")
        yield f"{mode}: at least {LEAST_SHARE_AMONG_WAITERS:.0%} among waiters", share >= LEAST_SHARE_AMONG_WAITERS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of one of txnstore's measurements")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * WAITERS), most_files))
    program = build_clients()
    cycles = partial(our_cycles, program, options.seconds)
    with (
        tempfile.TemporaryDirectory(prefix="txnstore-bench-") as stores,
        Server(Path(stores, "shared")) as shared,
        Server(Path(stores, "exclusive"), "--exclusive") as exclusive,
    ):
        servers = {"shared": shared, "exclusive": exclusive}
        targets = [
            *beside_hive(servers, cycles, options.seconds, options.rounds),
            *among_waiters(program, servers, cycles, options.rounds),
        ]
    print()
    for target, is_met in targets:
        print("met   " if is_met else "MISSED", target)


if __name__ == "__main__":
    main()
