"""Hive's Java client against ``txnstore serve --thrift``, and against Hive's own metastore on PostgreSQL.

It measures a durable open, lock, commit cycle, the time from a server's start to its first answer, and resident
memory. Hive's figures leave out PostgreSQL's start and memory. Needs cargo, Maven, a JDK and PostgreSQL.
"""

from __future__ import annotations

import argparse
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
sys.path[:0] = [str(BENCH.parent / "tests" / name) for name in ("hive", "server", "thrift")]

import real_hive  # noqa: E402

import hive_clients  # noqa: E402
from hive_cycle import take_turns  # noqa: E402
from measure import against_target, heading, row, sync_floor_ms  # noqa: E402

HIVE = f"Hive {real_hive.VERSION}"
OURS = {"txnstore": [], "txnstore --exclusive": ["--exclusive"]}
LEAST_SPEEDUP = {1: 3, 64: 10}
LEAST_SAVING = 10
HIVE_WARM_UP_SECONDS = 20
CLIENT_WARM_UP_SECONDS = 3
# Hive needs longer for each of 64 clients to finish several cycles.
HIVE_TIME_FACTOR = 4
GET_ALL_DATABASES = b"\x80\x01\0\x01\0\0\0\x11get_all_databases\0\0\0\x01\0"


class Running(NamedTuple):
    uri: str
    pid: int
    start_ms: float

    def resident_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def answers(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(GET_ALL_DATABASES)
        return b"default" in connection.recv(4096)
    return False


@contextmanager
def running(command: list[str], port: int, directory: Path) -> Iterator[Running]:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) as server:
        try:
            while not answers(port):
                if server.poll() is not None:
                    raise SystemExit(f"{command[0]} ended before it answered")
                time.sleep(0.005)
            yield Running(f"thrift://127.0.0.1:{port}", server.pid, 1000 * (time.perf_counter() - started))
        finally:
            server.kill()


def build_server() -> str:
    """The plain binary, since the wheel's command would count a Python interpreter in."""
    cargo = ["cargo", "build", "--release", "--workspace", "--bin", "txnstore"]
    output = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"], cwd=BENCH)
    return str(next(filter(None, (json.loads(line).get("executable") for line in output.splitlines()))))


def start_all(stack: ExitStack, program: str, directory: Path) -> dict[str, Running]:
    servers = {}
    for name, options in OURS.items():
        port = real_hive.free_port()
        addresses = ["--http", "127.0.0.1:0", "--thrift", f"127.0.0.1:{port}"]
        command = [program, "serve", str(directory / str(port)), *addresses, *options]
        servers[name] = stack.enter_context(running(command, port, directory))
    java = real_hive.java_command(BENCH / "hive" / "RealMetastore.java")
    database, port = stack.enter_context(real_hive.postgres(durable=True)), real_hive.free_port()
    command = [*java, database, str(port), str(directory / "warehouse")]
    return {HIVE: stack.enter_context(running(command, port, directory)), **servers}


def compare(title: str, figures: dict[str, float], target: float, *, less_is_better: bool = False) -> None:
    ratios = {name: (figures[name] / figures[HIVE]) ** (-1 if less_is_better else 1) for name in OURS}
    row(
        title,
        f"{figures[HIVE]:,.0f}",
        *(f"{figures[name]:,.0f}: {against_target(ratios[name], target)}" for name in OURS),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="the length of one of txnstore's measurements")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--server", help="a txnstore binary to measure, in place of building one")
    options = parser.parse_args()
    command = hive_clients.java_command(real_hive.VERSION, BENCH / "hive" / "ThriftCycle.java")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="txnstore-bench-")))
        servers = start_all(stack, options.server or build_server(), directory)
        idle = {name: server.resident_mib() for name, server in servers.items()}
        java = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

        def cycles(name: str, clients: int, seconds: float) -> float:
            assert java.stdin and java.stdout
            print(servers[name].uri, clients, seconds, file=java.stdin, flush=True)
            return float(java.stdout.readline())

        for name in servers:
            cycles(name, 8, HIVE_WARM_UP_SECONDS if name == HIVE else CLIENT_WARM_UP_SECONDS)
        heading("Over Thrift", *servers)
        for clients, target in LEAST_SPEEDUP.items():
            contenders: dict[str, Callable[[], float]] = {
                name: partial(cycles, name, clients, options.seconds * (HIVE_TIME_FACTOR if name == HIVE else 1))
                for name in servers
            }
            compare(f"Cycles/s, {clients} at once", take_turns(contenders, options.rounds), target)
        costs = {
            "Start to first answer, ms": {name: server.start_ms for name, server in servers.items()},
            "Resident at the start, MiB": idle,
            "Resident at the end, MiB": {name: server.resident_mib() for name, server in servers.items()},
        }
        for title, figures in costs.items():
            compare(title, figures, LEAST_SAVING, less_is_better=True)
        print(f"\nA bare fdatasync takes {sync_floor_ms(directory):.2f} ms.")


if __name__ == "__main__":
    main()
