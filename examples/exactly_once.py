"""Loads a numbered feed exactly once, although two loaders race for it and one of them crashes.

The offset is a custom statistic of the table, so it commits with the rows or not at all.
"""

from __future__ import annotations

import tempfile
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

import txnstore

FEED = pa.table({"id": range(1000)})
BATCH_ROWS = 50
OFFSET = "custom-offset"


def load(store: txnstore.Store, crash_at: int | None) -> None:
    while True:
        try:
            with store.transaction(["app.events"]) as txn:
                stored = txn.list_statistics("app.events").get(OFFSET)
                offset = stored.value if stored else None
                batch = FEED.slice(offset or 0, BATCH_ROWS)
                if not batch:
                    return
                txn.append("app.events", batch)
                if crash_at is not None and (offset or 0) >= crash_at:
                    raise ConnectionError("the feed went away")
                txn.update_statistics("app.events", {OFFSET: (offset or 0) + len(batch)}, expect={OFFSET: offset})
        except txnstore.WriteConflictError:
            continue  # The other loader took that batch.


def main(directory: str) -> None:
    with txnstore.open(directory) as store:
        events = store.create_table("app.events", schema=FEED.schema)
        with ThreadPoolExecutor() as pool:
            for crash_at in [300, None]:
                pool.submit(load, store, crash_at)
        loaded = sorted(events.scan().to_arrow().to_pydict()["id"])
        if loaded != list(range(len(FEED))):
            raise SystemExit("a row was lost or loaded twice")
        print(f"{len(loaded)} rows, each once; the offset is {events.list_statistics()[OFFSET].value}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
