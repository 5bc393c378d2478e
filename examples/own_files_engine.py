"""A small engine that keeps its own files, with txnstore as its transaction manager.

Its table is foreign: txnstore hands out write ids, locks and compaction jobs, and never touches a file. Each
directory holds one text file with a row on each line, and only the directory's name says who wrote it.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import txnstore

TABLE = "shop.orders"
WORKER = "localhost-1"


@dataclass
class Snapshot:
    txn_id: int
    valid_txns: str


class Engine:
    def __init__(self, store: txnstore.Store, directory: Path) -> None:
        self.ops = store.ops
        self.directory = directory
        directory.mkdir()
        store.create_table(TABLE, managed=False, location=str(directory))

    @contextmanager
    def transaction(self) -> Iterator[Snapshot]:
        """One that could outlast `txn_timeout_ms` would also have to call `heartbeat`."""
        # The list of transactions says which compactions count, so it is taken after the cleaner must wait for us.
        [txn_id] = self.ops.open_txns(tables=[TABLE])
        try:
            yield Snapshot(txn_id, self.ops.get_open_txns()["text"])
        except BaseException:
            self.ops.abort_txn(txn_id=txn_id)
            raise
        self.ops.commit_txn(txn_id=txn_id)

    def insert(self, txn: Snapshot, rows: list[str]) -> None:
        lock = self.ops.lock(
            txn_id=txn.txn_id, components=[{"type": "shared_write", "table": TABLE, "operation": "insert"}]
        )
        while lock["state"] == "waiting":
            lock = self.ops.check_lock(lock_id=lock["lock_id"], wait_ms=10_000)
        write_id = self.ops.allocate_write_id(txn_id=txn.txn_id, table=TABLE)
        self._write(f"delta_{write_id:07}_{write_id:07}_0000", rows)

    def select(self, txn: Snapshot) -> list[str]:
        write_ids = self.ops.get_valid_write_ids(table=TABLE, txn_id=txn.txn_id)
        return self._read(txnstore.select_directories(self.listing(), write_ids["text"], txn.valid_txns)["read"])

    def initiate(self) -> None:
        for candidate in self.ops.find_potential_compactions():
            if not self.ops.check_failed_compactions(table=candidate["table"])["too_many_failures"]:
                self.ops.compact(table=candidate["table"], type="major")

    def work(self) -> None:
        while job := self.ops.find_next_to_compact(worker_id=WORKER):
            try:
                self._write_base()
            except OSError as error:
                self.ops.mark_failed(id=job["id"], worker_id=WORKER, error=str(error))
            else:
                self.ops.mark_compacted(id=job["id"], worker_id=WORKER)

    def clean(self) -> None:
        ready = self.ops.find_ready_to_clean()
        unfinished = [job for job in self.ops.show_compact() if job["state"] in ("working", "ready for cleaning")]
        # What a later job has replaced looks obsolete too, and may still have readers.
        if not ready or len(ready) < len(unfinished):
            return
        write_ids, txns = self.ops.get_valid_write_ids(table=TABLE), self.ops.get_open_txns()
        found = txnstore.select_directories(self.listing(), write_ids["text"], txns["text"])
        for name in [*found["obsolete"], *found["aborted"]]:
            shutil.rmtree(self.directory / name)
        for job in ready:
            self.ops.mark_cleaned(id=job["id"])
        self.ops.clean_empty_aborted_txns()

    def listing(self) -> list[str]:
        return sorted(path.name for path in self.directory.iterdir())

    def _write_base(self) -> None:
        with self.transaction() as txn:
            write_ids = self.ops.get_valid_write_ids(table=TABLE, txn_id=txn.txn_id)
            # A base stands for every id up to its own, so it stops below the first that may still commit.
            highest = min(write_ids["open"], default=write_ids["high_water_mark"] + 1) - 1
            aborted = ",".join(map(str, write_ids["aborted"]))
            found = txnstore.select_directories(self.listing(), f"{TABLE}:{highest}:::{aborted}", txn.valid_txns)
            name, rows = f"base_{highest:07}_v{txn.txn_id:07}", self._read(found["read"])
            # Renamed into place whole: a transaction with no write id is forgotten soon after an abort.
            self._write(f"_{name}", rows)
            (self.directory / f"_{name}").rename(self.directory / name)

    def _read(self, names: list[str]) -> list[str]:
        return [row for name in names for row in (self.directory / name / "rows.txt").read_text().splitlines()]

    def _write(self, name: str, rows: list[str]) -> None:
        """A real engine would also sync the file and its directories before it commits."""
        (self.directory / name).mkdir()
        (self.directory / name / "rows.txt").write_text("".join(f"{row}\n" for row in rows))


def expect(what: str, actual: object, expected: object) -> None:
    print(f"{what}: {actual}")
    if actual != expected:
        raise SystemExit(f"wrong; expected {expected}")


def demonstrate(engine: Engine) -> None:
    for rows in [["apples", "pears"], ["plums"]]:
        with engine.transaction() as txn:
            engine.insert(txn, rows)
    with suppress(ConnectionError), engine.transaction() as txn:
        engine.insert(txn, ["half an order"])
        raise ConnectionError
    fruit = ["apples", "pears", "plums"]

    with engine.transaction() as reader:
        with engine.transaction() as slow_writer:
            engine.insert(slow_writer, ["figs"])
            expect("A writer sees its own rows", engine.select(slow_writer), [*fruit, "figs"])
            engine.initiate()
            engine.work()
        engine.clean()
        expect("An older reader sees neither those nor the aborted ones", engine.select(reader), fruit)
        expect("The cleaner waits for it, so the directories number", len(engine.listing()), 5)

    engine.clean()
    expect("Once it is done, they are", engine.listing(), ["base_0000003_v0000006", "delta_0000004_0000004_0000"])
    expect("The aborted transactions still listed are", engine.ops.get_open_txns()["aborted"], [])
    expect("The job has", [job["state"] for job in engine.ops.show_compact()], ["succeeded"])
    with engine.transaction() as reader:
        expect("A new reader sees", engine.select(reader), [*fruit, "figs"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, txnstore.open(f"{root}/store") as store:
        demonstrate(Engine(store, Path(root, "orders")))
