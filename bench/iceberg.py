"""Writing Iceberg metadata for 10,000 files, beside the time that PyIceberg takes to plan a scan of them."""

from __future__ import annotations

import statistics
from pathlib import Path

import pyarrow as pa
from pyiceberg.table import StaticTable

import txnstore
from measure import against_target, elapsed_ms, heading, median_ms, ms, require_equal, row, run_in_scratch
from peers import Iceberg

FILES, PARTITIONS, ROWS_PER_FILE, RUNS = 10_000, 1_000, 10, 5


def rows_of(partitions: int, first: int) -> pa.Table:
    ids = range(first, first + partitions * ROWS_PER_FILE)
    names = [f"name {n}" for n in ids]
    return pa.table({"p": [n % partitions for n in ids], "id": ids, "name": names, "x": [n / 2 for n in ids]})


def planned(location: str) -> int:
    return len(list(StaticTable.from_metadata(location).scan().plan_files()))


def written(directory: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def main(scratch: Path) -> None:
    store = txnstore.open(scratch / "lake")
    table = store.create_table("t", partition_keys=["p"], properties={"no_auto_compaction": "true"})
    for commit in range(FILES // PARTITIONS):
        table.append(rows_of(PARTITIONS, commit * PARTITIONS * ROWS_PER_FILE))

    first, later, planning = [], [], []
    for run in range(RUNS):
        # With no earlier export, every file's footer is read.
        table.update_statistics({"custom-run": run})
        store.maintain(retention_ms=0)
        require_equal("the exports left", list(scratch.rglob("_txnstore_iceberg")), [])
        first.append(elapsed_ms(table.export_iceberg))
        planning.append(elapsed_ms(lambda: require_equal("the files", planned(table.export_iceberg()), FILES)))
        table.update_statistics({"custom-run": -run})
        later.append(elapsed_ms(table.export_iceberg))
    before = written(scratch)
    unchanged = median_ms(table.export_iceberg, 101)
    require_equal("the files after more loads", written(scratch) == before, True)

    plan = statistics.median(planning)
    heading(f"Export {FILES:,} files", "txnstore", f"{Iceberg.name} plans them", "Ratio")
    for work, time in [("The first time", statistics.median(first)), ("After a commit", statistics.median(later))]:
        row(work, ms(time), ms(plan), against_target(plan / time, 1))
    row("Unchanged, which writes nothing", ms(unchanged), ms(plan), against_target(plan / unchanged, None))
    size = sum(path.stat().st_size for path in Path(table.export_iceberg()).parent.iterdir())
    print(f"\nOne export takes {size / 1024:.0f} KiB.")


if __name__ == "__main__":
    run_in_scratch(main)
