"""Small edits of a million flights with a primary key, beside Lance and DuckLake; and how their cost grows."""

from __future__ import annotations

import random
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar, Protocol

import lance
import pyarrow as pa
from duckdb_extensions import import_extension

import flights
import txnstore
from measure import against_target, elapsed_ms, heading, ms, require_equal, row, run_in_scratch
from peers import DuckLake

COPIES = 3
ROUNDS = 15
SCATTERED = 1000


class Keyed(Protocol):
    name: ClassVar[str]

    def upsert(self, rows: pa.Table) -> None: ...
    def delete(self, where: str) -> None: ...
    def scan(self) -> pa.Table: ...


class Ours:
    name: ClassVar = "txnstore"

    def __init__(self, directory: Path, rows: pa.Table, files: int = 1) -> None:
        self.table = txnstore.open(directory).create_table("t", schema=rows.schema, primary_key="id")
        size = -(-len(rows) // files)
        for start in range(0, len(rows), size):
            self.table.append(rows.slice(start, size))

    def upsert(self, rows: pa.Table) -> None:
        self.table.upsert(rows)

    def delete(self, where: str) -> None:
        self.table.delete(where)

    def scan(self) -> pa.Table:
        return self.table.to_arrow()


class Lance:
    name: ClassVar = f"Lance {lance.__version__}"
    has_index: ClassVar = False

    def __init__(self, directory: Path, rows: pa.Table) -> None:
        self.dataset = lance.write_dataset(rows, directory)
        if self.has_index:
            self.dataset.create_scalar_index("id", "BTREE")

    def upsert(self, rows: pa.Table) -> None:
        self.dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows)

    def delete(self, where: str) -> None:
        self.dataset.delete(where)

    def scan(self) -> pa.Table:
        rows: pa.Table = self.dataset.to_table()
        return rows


class IndexedLance(Lance):
    name: ClassVar = "Lance with an index"
    has_index: ClassVar = True


class Lake(DuckLake):
    def __init__(self, directory: Path, rows: pa.Table) -> None:
        super().__init__(directory, rows.schema, None)
        self.append(rows)

    def upsert(self, rows: pa.Table) -> None:
        self.duck.register("rows", rows)
        self.duck.sql("merge into lake.t using rows using (id) when matched then update when not matched then insert")

    def delete(self, where: str) -> None:
        self.duck.sql(f"delete from lake.t where {where}")


def with_ids(copies: int) -> pa.Table:
    rows = pa.concat_tables([flights.load()] * copies)
    return rows.append_column("id", pa.array(range(len(rows))))


def changed(rows: pa.Table, ids: list[int]) -> pa.Table:
    some = pa.concat_tables(rows.slice(place, 1) for place in ids).combine_chunks()
    return some.set_column(some.schema.get_field_index("distance"), "distance", pa.array([-1] * len(ids)))


def medians_ms(peers: list[Keyed], work: Callable[[Keyed, int], object]) -> list[float]:
    """They take turns, and each is told the number of the round."""
    times = [[elapsed_ms(partial(work, peer, number)) for peer in peers] for number in range(ROUNDS)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def one_row_edits(peers: list[Keyed], rows: pa.Table) -> dict[str, list[float]]:
    ids = random.Random(1).sample(range(len(rows)), 2 * ROUNDS)
    upserts = [changed(rows, [place]) for place in ids[:ROUNDS]]
    return {
        "Upsert one row": medians_ms(peers, lambda peer, number: peer.upsert(upserts[number])),
        "Delete one row": medians_ms(peers, lambda peer, number: peer.delete(f"id = {ids[ROUNDS + number]}")),
    }


def bytes_in(directory: Path) -> int:
    """A file with holes counts for the blocks that it has."""
    files = (path.stat() for path in directory.rglob("*") if path.is_file())
    return sum(min(file.st_size, file.st_blocks * 512) for file in files)


def beside_peers(scratch: Path, rows: pa.Table) -> None:
    directories = [scratch / name for name in ["ours", "lance", "indexed", "lake"]]
    kinds: list[Callable[[Path, pa.Table], Keyed]] = [Ours, Lance, IndexedLance, Lake]
    peers = [kind(directory, rows) for kind, directory in zip(kinds, directories, strict=True)]
    loaded = list(map(bytes_in, directories))

    def compare(work: str, costs: list[float], target: float, show: Callable[[float], str] = ms) -> None:
        row(work, *map(show, costs), against_target(min(costs[1:]) / costs[0], target))

    heading("Work", *(peer.name for peer in peers), "Beside the best")
    for (work, times), target in zip(one_row_edits(peers, rows).items(), [3, 2], strict=True):
        compare(work, times, target)
    batches = [changed(rows, random.Random(seed).sample(range(len(rows)), SCATTERED)) for seed in range(ROUNDS)]
    compare(f"Upsert {SCATTERED:,} scattered rows", medians_ms(peers, lambda peer, n: peer.upsert(batches[n])), 1.5)
    compare("Scan afterwards", medians_ms(peers, lambda peer, _: peer.scan()), 1)
    added = [float(bytes_in(directory) - before) for directory, before in zip(directories, loaded, strict=True)]
    compare("Bytes added", added, 0.5, lambda count: f"{count / 1e6:.2f} MB")
    left = [peer.scan().select(["id", "distance"]).sort_by("id") for peer in peers]
    require_equal("the rows", [found.equals(left[0]) for found in left], [True] * len(peers))


def growth(scratch: Path, rows: pa.Table) -> None:
    heading("Work", "Ten times the", "Before", "After", "Cost")
    for what, tables in [
        ("rows, from a million", [(rows, 1), (with_ids(10 * COPIES), 1)]),
        ("files, from 10", [(rows, 10), (rows, 100)]),
        ("files, from 100", [(rows, 100), (rows, 1000)]),
    ]:
        peers: list[Keyed] = [Ours(scratch / f"{what} {place}", *table) for place, table in enumerate(tables)]
        for work, (before, after) in one_row_edits(peers, rows).items():
            verdict = "" if after <= 3 * before else ", MISSED"
            row(work, what, ms(before), ms(after), f"{after / before:.2f}x (target 3x at most{verdict})")


def main(scratch: Path) -> None:
    for extension in ["ducklake", "sqlite_scanner"]:
        import_extension(extension)
    rows = with_ids(COPIES)
    beside_peers(scratch, rows)
    growth(scratch, rows)


if __name__ == "__main__":
    run_in_scratch(main)
