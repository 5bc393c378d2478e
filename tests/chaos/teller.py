"""Moves money between two tables for ever, and prints each transfer that was acknowledged."""

import itertools
import logging
import random
import sys

import pyarrow as pa

import txnstore

role, target, first_id = sys.argv[1], sys.argv[2], int(sys.argv[3])
store, chance = txnstore.open(target), random.Random(first_id)
logging.disable()


def transfer(id):
    amount, branch = chance.randint(1, 99), chance.randrange(3)
    with store.transaction() as txn:
        for table, sign in [("bank.checking", -1), ("bank.savings", 1)]:
            txn.append(table, pa.table({"id": [id], "branch": [branch], "amount": [sign * amount]}))
    print(id, flush=True)


def move_the_float(_):
    """Reads and then replaces row 0 of each table, which moves to another branch too."""
    amount = chance.randint(1, 99)
    with store.transaction(["bank.checking", "bank.savings"], lock="exclusive_write") as txn:
        for table, sign in [("bank.checking", -1), ("bank.savings", 1)]:
            [row] = [row for row in txn.scan(table).to_arrow().to_pylist() if row["id"] == 0]
            row |= {"amount": row["amount"] + sign * amount, "branch": chance.randrange(3)}
            txn.upsert(table, pa.Table.from_pylist([row]), on="id")


def maintain(_):
    store.table(chance.choice(store.tables())).compact(chance.choice(["minor", "major"]))
    assert store.maintain(retention_ms=0).failures == []


print("ready", flush=True)
for id in itertools.count(first_id):
    try:
        {"transfer": transfer, "edit": move_the_float, "maintain": maintain}[role](id)
    except txnstore.Error as error:
        if not error.retryable:
            raise
