"""From Node, 1,000 concurrent one-row writes: through a writer with its defaults, and as appends.

The time runs until every write has committed. The sides take turns, each on a new table, and each figure is the
median of the rounds after one to warm up.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from statistics import median

from drivers import BENCH, Driver
from measure import against_target, heading, ms, require_equal, row, run_in_scratch

TARGET = 30
WAYS = {"append": "`table.append`", "writer": "`writer.write`"}


def main(options: argparse.Namespace, scratch: Path) -> None:
    times: dict[str, list[float]] = {way: [] for way in WAYS}
    commits: dict[str, int] = {}
    with Driver("node", BENCH / "hosts" / "writer.mjs", scratch / "lake", options.writes) as node:
        for _ in range(1 + options.rounds):
            for way in WAYS:
                outcome = node.ask(way)
                require_equal(f"the rows of {way}", sorted(outcome["ids"]), list(range(options.writes)))
                times[way].append(outcome["ms"])
                commits[way] = outcome["commits"]
    medians = {way: median(taken[1:]) for way, taken in times.items()}
    heading(f"{options.writes:,} concurrent one-row writes from Node", "Time", "Commits", "Beside appends")
    for way, name in WAYS.items():
        speedup = against_target(medians["append"] / medians[way], TARGET) if way == "writer" else ""
        row(name, ms(medians[way]), f"{commits[way]:,}", speedup)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    run_in_scratch(partial(main, parser.parse_args()))
