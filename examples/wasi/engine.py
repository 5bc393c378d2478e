"""An engine's write under wasmtime: lock, write id, figures, commit, and then an answer from statistics.

Usage: python engine.py DIRECTORY
"""

import sys
from pathlib import Path

from embedding import Failure, Fields, Instance, Runtime
from wasmtime.component import Variant

store = Instance(Runtime(), {"/data": Path(sys.argv[1])}).open("/data/lake")

[txn] = store.open_txns(user="wasmtime")
lock = store.lock([Fields(type="shared-write", table="air.flights", operation="insert")], txn_id=txn)
write_id = store.allocate_write_id(txn, "air.flights")
print(f"transaction {txn}: lock {lock['state']}, write id {write_id}")

# Here the engine writes its files. It then says what they hold.
delays = Fields(null_count=0, min=Variant("integer", -43), max=Variant("integer", 1301), bounds_exact=True)
store.set_table_statistics(txn, "air.flights", "merge", row_count=1000, columns=[("dep_delay", delays)])
store.commit_txn(txn)

for expression, value in store.aggregate("air.flights", ["count(*)", "max(dep_delay)"]):
    print(f"{expression} = {value.payload}")

try:
    store.abort_txn(txn)
except Failure as failure:
    print(f"{failure.kind}: {failure}")
store.close()
