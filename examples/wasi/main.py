"""Writes, edits, compacts and reads a table under wasmtime, with no Parquet or Arrow library.

Usage: python main.py DIRECTORY
"""

import sys
from pathlib import Path

from embedding import Failure, Instance, Runtime, Table, Transaction, on_store

store = Instance(Runtime(), {"/data": Path(sys.argv[1])}).open("/data/lake")
schema = {"id": "int64", "day": "date", "status": "string", "total": "decimal(9,2)"}
orders = Table.create(store, "shop.orders", schema=schema, exist_ok=True)

first = (orders.aggregate(expressions="max(id)")["max(id)"] or 0) + 1
for number in range(first, first + 3):
    orders.append([{"id": number, "day": {"date": "2025-03-01"}, "status": "open", "total": 19.99}])

# Both edits commit, or neither does.
with Transaction.open(store, label="wasmtime") as txn:
    txn.upsert("shop.orders", [{"id": first, "day": {"date": "2025-03-02"}, "status": "paid", "total": 5}], on="id")
    txn.delete("shop.orders", where={"id": first + 1})
    txn.commit()

print(f"compaction wrote {orders.compact()['files_written']} file")
on_store(store, "maintain", retention_ms=0)

for order in sorted(orders.scan(), key=lambda order: order["id"]):
    print(order["id"], order["day"]["date"], order["status"], order["total"]["decimal"])

try:
    orders.append([{"id": 0, "total": 0.001}])
except Failure as failure:
    print(f"{failure.kind}: {failure}")
store.close()
