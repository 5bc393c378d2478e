"""Seeded interleavings of writers, upkeep and old readers. Each figure that is called valid equals a recount."""

import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import SOAK

SCHEMA = pa.schema({"p": pa.int64(), "n": pa.int64()})
EXPRESSIONS = ["count(*)", "count(n)", "min(n)", "max(n)", "sum(n)"]


def recount(rows):
    present = [n for _, n in rows if n is not None]
    extremes = [function(present) if present else None for function in (min, max, sum)]
    return dict(zip(EXPRESSIONS, [len(rows), len(present), *extremes], strict=True))


class Run:
    def __init__(self, store, seed, appends_only):
        self.store, self.chance, self.appends_only = store, random.Random(seed), appends_only
        self.table = store.create_table("t", schema=SCHEMA, partition_keys=["p"])
        self.rows, self.readers, self.writers = [], [], []
        self.valid = self.refused = 0

    def some_rows(self, p):
        return [(p, self.chance.choice([None, *range(-20, 20)])) for _ in range(self.chance.randint(1, 4))]

    def begin_write(self):
        txn, p, seen = self.store.transaction(timeout=0), self.chance.randrange(3), list(self.rows)
        new, kind = self.some_rows(p), "append" if self.appends_only else self.chance.choice(["append", "over", "bare"])
        data = pa.table(list(zip(*new, strict=True)), schema=SCHEMA)
        try:
            if kind == "bare":
                path = os.path.join(txn.write_dir("t", {"p": p}), "f.parquet")
                pq.write_table(data.drop_columns("p"), path)
                txn.add_files("t", [{"name": "f.parquet", "size": os.path.getsize(path)}], partition={"p": p})
            else:
                txn.append("t", data) if kind == "append" else txn.overwrite("t", data, partitions="dynamic")
        except txnstore.DeadlockError:
            return txn.abort()

        def applied(rows):
            return [row for row in rows if kind != "over" or row[0] != p] + new

        self.writers.append((txn, applied, applied(seen)))

    def end_write(self):
        if self.writers:
            txn, applied, _ = self.writers.pop(self.chance.randrange(len(self.writers)))
            if self.chance.random() < 0.2:
                return txn.abort()
            txn.commit()
            self.rows = applied(self.rows)

    def begin_read(self):
        snapshot = self.store.read()
        self.readers = [*self.readers[-3:], (snapshot, snapshot.valid_write_ids("t"), list(self.rows))]

    def upkeep(self):
        minor = lambda: self.table.compact("minor")  # noqa: E731
        self.chance.choice(
            [self.table.analyze, self.table.compact, minor, lambda: self.store.maintain(retention_ms=0)]
        )()

    def check(self):
        views = [(txn, {"txn_id": txn.txn_id}, seen) for txn, _, seen in self.writers + self.readers]
        views += [(None, {"valid_write_ids": text}, seen) for _, text, seen in self.readers] + [(None, {}, self.rows)]
        for handle, reader, seen in views:
            p = self.chance.choice([None, 0, 1, 2])
            seen, partition = [row for row in seen if p in (None, row[0])], None if p is None else {"p": p}
            self.check_figures(self.store.ops.get_table_statistics("t", partition=partition, **reader), seen, reader)
            if handle:
                try:
                    assert handle.aggregate("t", EXPRESSIONS, partitions=partition) == recount(seen)
                except txnstore.StatsUnavailableError:
                    assert not self.appends_only
                    assert handle.aggregate("t", EXPRESSIONS, partitions=partition, fallback="scan") == recount(seen)

    def check_figures(self, found, seen, reader):
        right, n = recount(seen), found.columns.get("n")
        self.valid, self.refused = self.valid + found.valid, self.refused + (not found.valid)
        assert found.row_count == len(seen) if found.valid else found.reason
        # A list of write ids pins nothing, so a compaction may have merged what it sees with what it does not.
        assert found.valid or not self.appends_only or "valid_write_ids" in reader
        if n and n.valid:
            assert (n.null_count, n.min, n.max) == (len(seen) - right["count(n)"], right["min(n)"], right["max(n)"])
            assert n.distinct_count in (None, len({value for _, value in seen} - {None}))


@pytest.mark.parametrize("seed", range(200 if SOAK else 6))
def test_valid_figures_equal_a_recount(store, seed):
    run = Run(store, seed, appends_only=seed % 3 == 0)
    for _ in range(80):
        run.chance.choice([run.begin_write, run.end_write] * 2 + [run.begin_read, run.upkeep])()
        run.check()
    assert run.valid > 50
    assert run.refused or run.appends_only
