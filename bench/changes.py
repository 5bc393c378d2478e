"""Reading 1,000 changes of a table with a primary key, beside DuckLake's `table_changes`."""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from duckdb_extensions import import_extension

import keyed
from measure import against_target, heading, ms, require_equal, row, run_in_scratch
from upkeep import at_most

ROUNDS = 7
CHANGED = 1000
KINDS = {"update_preimage": "update_before", "update_postimage": "update_after"}


class Ours(keyed.Ours):
    def commit(self, rows: pa.Table) -> int:
        return self.table.upsert(rows).commit_number

    def changes(self, commit: int) -> pa.Table:
        return self.table.changes(commit - 1, commit).to_arrow()


class Lake(keyed.Lake):
    def commit(self, rows: pa.Table) -> int:
        self.upsert(rows)
        return int(self.duck.sql("from lake.current_snapshot()").fetchall()[0][0])

    def changes(self, commit: int) -> pa.Table:
        rows: pa.Table = self.duck.sql(f"from lake.table_changes('t', {commit}, {commit})").to_arrow_table()
        return rows


def appended(rows: pa.Table, number: int) -> pa.Table:
    first = len(rows) + number * CHANGED
    return rows.slice(0, CHANGED).drop_columns("id").append_column("id", pa.array(range(first, first + CHANGED)))


def contiguous(rows: pa.Table, number: int) -> pa.Table:
    first = random.Random(number).randrange(len(rows) - CHANGED)
    return keyed.changed(rows, list(range(first, first + CHANGED)))


def scattered(rows: pa.Table, number: int) -> pa.Table:
    return keyed.changed(rows, random.Random(number).sample(range(len(rows)), CHANGED))


WORKS: dict[str, Callable[[pa.Table, int], pa.Table]] = {
    "Appended": appended,
    "Updated, contiguous": contiguous,
    "Updated, scattered": scattered,
}


def comparable(changes: pa.Table, schema: pa.Schema) -> pa.Table:
    kinds = changes["_change" if "_change" in changes.column_names else "change_type"].to_pylist()
    rows = changes.select(schema.names).cast(schema)
    rows = rows.append_column("kind", pa.array([KINDS.get(str(kind), kind) for kind in kinds], pa.string()))
    return rows.sort_by([("id", "ascending"), ("kind", "ascending")])


def read_once(peers: list[Ours | Lake], batch: pa.Table) -> list[float]:
    """Each commits the batch, and reads that commit's changes for the first time, as a consumer does."""
    times, answers = [], []
    for peer in peers:
        commit = peer.commit(batch)
        started = time.perf_counter()
        answers.append(peer.changes(commit))
        times.append((time.perf_counter() - started) * 1000)
    ours, theirs = (comparable(answer, batch.schema) for answer in answers)
    require_equal("the changed keys", len(ours["id"].unique()), CHANGED)
    require_equal("the same changes", ours.equals(theirs), True)
    return times


def medians_ms(directory: Path, rows: pa.Table) -> dict[str, list[float]]:
    peers: list[Ours | Lake] = [Ours(directory / "ours", rows), Lake(directory / "lake", rows)]
    medians = {}
    for work, batch_of in WORKS.items():
        times = [read_once(peers, batch_of(rows, number)) for number in range(ROUNDS)]
        medians[work] = [statistics.median(each) for each in zip(*times, strict=True)]
    return medians


def main(scratch: Path) -> None:
    for extension in ["ducklake", "sqlite_scanner"]:
        import_extension(extension)
    heading(f"{CHANGED:,} rows", "Among", Ours.name, Lake.name, "Beside DuckLake", "Against the smaller table")
    rows = keyed.with_ids(keyed.COPIES)
    smaller = medians_ms(scratch / "smaller", rows)
    for work, (ours, theirs) in smaller.items():
        row(work, f"{len(rows):,}", ms(ours), ms(theirs), against_target(theirs / ours, 1), "")
    rows = keyed.with_ids(10 * keyed.COPIES)
    for work, (ours, theirs) in medians_ms(scratch / "larger", rows).items():
        growth = at_most(ours / smaller[work][0], 2)
        row(work, f"{len(rows):,}", ms(ours), ms(theirs), against_target(theirs / ours, None), growth)


if __name__ == "__main__":
    run_in_scratch(main)
