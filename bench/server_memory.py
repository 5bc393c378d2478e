"""A server's peak memory while eight users each send it the largest body of one shape, and under a wide load.

The cap is on resident memory, which is what a container's limit counts and what runs out. `RLIMIT_AS` and
`RLIMIT_DATA` also count what is only reserved, such as the stacks of idle threads and an allocator's arenas.
"""

from __future__ import annotations

import shutil
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

import txnstore
from hive_clients import Metastore
from large_bodies import SHAPES, TABLE, Body, Clients, peak_mib
from measure import elapsed_ms, heading, ms, require_equal, row, run_in_scratch
from serving import Server

BODY_BYTES = 64 << 20
CAP_MIB = 10**9 / 2**20
DAYS, COLUMNS = 3650, 250


def against_cap(server: Server) -> str:
    require_equal("the server's exit code", server.process.poll(), None)
    peak = peak_mib(server)
    if peak > CAP_MIB:
        raise SystemExit(f"the server peaked at {peak:.0f} MiB, which is over 1 GB")
    return f"{peak:.0f} MiB"


def longest_small_call_ms(server: Server, token: str, during: Callable[[], object]) -> float:
    worker, times = threading.Thread(target=during), [0.0]
    worker.start()
    while worker.is_alive():
        times.append(elapsed_ms(lambda: server.call("get_timeouts", token)))
        worker.join(0.02)
    return max(times)


def one_shape(lake: Path, name: str, body: Body) -> None:
    with txnstore.open(lake) as store, Metastore(lake, *Clients.OPTIONS) as server:
        store.create_table(TABLE)
        clients, statuses = Clients(store, server), list[str]()
        slowest = longest_small_call_ms(server, clients.tokens[0], lambda: statuses.extend(clients.send([body] * 8)))
        require_equal("answers", len(statuses), 8)
        answers = ", ".join(f"{count} x {status}" for status, count in sorted(Counter(statuses).items()))
        row(name, answers, against_cap(server), ms(slowest))
    shutil.rmtree(lake)


def wide_load(lake: Path) -> None:
    days = pa.array(range(DAYS))
    data = pa.table([days] * (COLUMNS + 1), names=["day", *(f"column_{number}" for number in range(COLUMNS))])
    heading(f"{DAYS:,} partitions of {COLUMNS} columns, through a server", "Time", "Server's peak so far")
    with Server(lake, "--no-maintenance") as server, txnstore.open(server.url) as store:
        table = store.create_table(TABLE, partition_keys=["day"])
        row("append", ms(elapsed_ms(lambda: table.append(data))), against_cap(server))
        row("delete by a column", ms(elapsed_ms(lambda: table.delete({"column_0": 7}))), against_cap(server))
        require_equal("the sum", table.aggregate(["sum(column_1)"])["sum(column_1)"], sum(range(DAYS)) - 7)


def main(scratch: Path) -> None:
    heading("Eight bodies of 64 MiB at once", "Answers", "Server's peak", "Slowest small read meanwhile")
    for name, shape in SHAPES.items():
        one_shape(scratch / "lake", name, shape(BODY_BYTES))
    wide_load(scratch / "wide")


if __name__ == "__main__":
    run_in_scratch(main)
