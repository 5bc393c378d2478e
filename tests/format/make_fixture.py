"""Writes format-N.tar.xz: a store with every kind of record, the same records in PostgreSQL, and what both answer.

Run it once for each new format version. The earlier archives stay as they are.
"""

import datetime
import decimal
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow as pa

import txnstore
from postgres import Postgres
from serving import Server, run
from txnstore._testing import open_with_clock

AWKWARD = pa.table(
    {
        "flag": [True, False],
        "big": pa.array([2**64 - 1, None], pa.uint64()),
        "real": [float("-inf"), 1.5],
        "price": [decimal.Decimal("-1.50"), None],
        "text": ["é/", ""],
        "bytes": [b"\0\xff", None],
        "day": [datetime.date(2013, 1, 1), None],
        "time": [datetime.time(5, 15), None],
        "moment": [datetime.datetime(2013, 1, 1, 5, tzinfo=datetime.UTC), None],
        "span": [datetime.timedelta(seconds=1), None],
        "nested": [[{"x": 1}], []],
    }
)
HIVE_TABLE = {"columns": [{"name": "a", "type": "int"}], "partition_keys": [{"name": "p", "type": "int"}]}


def exclusive(table):
    return [{"type": "exclusive", "table": table}]


def rows(day, *values):
    return pa.table({"day": [day] * len(values), "n": values})


def cleaned(store):
    """What is left of a dropped table and of an aborted write, once the cleaner has run."""
    store.create_table("app.gone").append(rows(1, 0))
    store.drop_table("app.gone")
    store.create_table("app.events", partition_keys=["day"], properties={"owner": "ada"}).append(rows(1, 10, 11))
    with store.transaction() as txn:
        txn.append("app.events", rows(1, -1))
        txn.abort()
    store.maintain(retention_ms=0)


def kept(store, clock):
    """A table whose own retention has outlived the store's history, with a tag of each kind."""
    table = store.create_table("app.kept", properties={"retention_ms": "36500d"})
    table.append(rows(1, 1, 2))
    store.tag("moment", tables=["app.kept"])
    table.export_iceberg()
    table.update({"n": 3}, where="n = 2")
    store.tag("place", tables=["app.kept"], hold_history=True)
    store.ops.set_conf(settings={"retention_ms": 0})
    clock.advance(1)
    store.maintain()
    store.ops.set_conf(settings={"retention_ms": "36500d"})


def managed(store):
    events = store.table("app.events")
    events.append(rows(1, 12))
    events.compact()
    events.append(rows(2, 20, 21).append_column("note", [["a", None]]), add_columns=True)
    events.delete({"n": 21})
    events.analyze()
    events.update_statistics({"custom-offset": 1, "custom-tags": ["a", "b"]})
    events.update_statistics({"custom-offset": 2})
    events.update_partition_statistics({"day=1": {"custom-quality": {"score": 0.5}}})
    store.create_table("app.first").append(AWKWARD)
    store.rename_table("app.first", "app.awkward")
    store.create_table("app.daily", partition_keys=["day"]).append(rows(1, 1))
    store.create_table("app.dropped").append(rows(1, 0))
    store.drop_table("app.dropped")
    store.create_table("app.emptied", partition_keys=["day"]).append(rows(1, 0))
    store.table("app.emptied").delete({"n": 0})


def people(*ids, name="n"):
    return pa.table({"id": pa.array(ids, pa.int32()), name: [10 * id for id in ids], "day": [id % 2 for id in ids]})


def keyed(store):
    """Files of three versions of a schema. One has lost rows before its figures were settled, and one after."""
    table = store.create_table("app.people", partition_keys="day", primary_key="id", not_null="old", sort_by="id")
    nested = [{"x": id, "y": -id} for id in range(8)]
    table.append(people(*range(8), name="old").append_column("gone", [["a"] * 8]).append_column("s", [nested]))
    table.delete("id = 0")
    table.alter(rename={"old": "between", "s.x": "z"}, drop=["gone", "s.y"], cast={"id": "int64"})
    table.append(people(8, 9, name="between"))
    table.alter(rename={"between": "n"}, add={"gone": "string"})
    table.analyze()
    table.update({"n": 71}, where="id = 7")
    store.create_table("app.keys", primary_key="id").append(people(1))


def left_open(url):
    """Through a server, so that they outlive this process. One has an edit and an alter, and one a key's turn."""
    store = txnstore.open(url)
    editor, inserter = store.transaction(["app.people"]), store.transaction(["app.keys"])
    editor.delete("app.people", "id = 2")
    editor.alter("app.people", rename={"n": "score"}, properties={"owner": "ada"})
    inserter.append("app.keys", people(2))
    [turn] = store.call("lock_keys", {"txn_id": inserter.txn_id})["tables"]
    print(json.dumps([{"txn_id": editor.txn_id}, {"txn_id": inserter.txn_id, "keys": [turn["checked"]]}]), flush=True)
    os._exit(0)


def foreign(store):
    store.call("change_hive_database", {"change": "create", "database": {"name": "hive"}})
    store.call("change_hive_table", {"change": "create", "table": "hive.t", "definition": HIVE_TABLE})
    partition = {"key_values": ["1"], "parameters": {"numRows": "5", "COLUMN_STATS_ACCURATE": "true"}}
    store.call("change_hive_partitions", {"change": "create", "table": "hive.t", "partitions": [partition]})
    store.ops.compact("hive.uncreated", "major")
    store.ops.mark_failed(table="hive.t", partition="p=1")
    store.ops.set_conf(settings={"history_attempted": 3})


def unfinished(store):
    """Gives the transaction that has a write, figures and a statistic to commit."""
    writer, victim, waiter = store.ops.open_txns(count=3, user="ada", host="one")
    begun = store.call("begin_write", {"table": "app.daily", "txn_id": writer, "partitions": ["day=2"]})
    directory = Path(store.table("app.daily").location, begun["directories"][0]["path"])
    directory.mkdir(parents=True)
    copy = Path(shutil.copy(store.table("app.daily").dataset().files[0], directory))
    files = {"day=2": [{"name": copy.name, "size": copy.stat().st_size, "row_count": 1}]}
    store.ops.add_files(writer, store.ops.table("app.daily").id, begun["write_id"], files)
    store.ops.set_table_statistics(writer, "hive.t", mode="merge", partition="p=1", row_count=2)
    store.call("update_statistics", {"table": "app.daily", "txn_id": writer, "values": {"custom-offset": 7}})

    store.ops.add_dynamic_partitions(victim, "hive.t", ["p=2"], operation="insert")
    for txn, table in [(writer, "a"), (victim, "b"), (writer, "b"), (victim, "a"), (waiter, "a")]:
        try:
            store.ops.lock(exclusive(table), txn_id=txn)
        except txnstore.DeadlockError:
            assert txn == victim
    store.table("app.events").overwrite(rows(3, 30), partitions="dynamic")
    store.ops.send_figures(txn_id=waiter, table="app.daily", files={"ahead": {"name": "", "size": 0}})
    store.acting_as("ada").ops.open_txns()
    return writer


def answers(store):
    calls = [(name, {}) for name in ["get_conf", "tables", "get_open_txns", "get_open_txns_info", "show_locks"]]
    calls += [(name, {}) for name in ["show_compact", "show_grants", "hive_databases", "list_tags"]]
    calls += [("hive_tables", {"database": "hive"}), ("hive_partitions", {"table": "hive.t"})]
    about_a_table = ["history", "get_table_statistics", "get_valid_write_ids", "list_statistics", "partitions"]
    about_a_table += ["list_partition_statistics", "table"]
    calls += [(name, {"table": table}) for table in store.tables() for name in about_a_table]
    # It is refused for a table whose files cannot be read by themselves.
    calls.remove(("get_valid_write_ids", {"table": "app.people"}))
    calls += [("list_files", {"table": "app.people", "figures": True, "reader": {}})]
    calls += [("authenticate", {"token": store.ops.create_token("ada")}), ("open_txns", {"request_id": "once"})]
    store.call(*calls[-1])
    return [
        {"operation": name, "arguments": arguments, "result": store.call(name, arguments)} for name, arguments in calls
    ]


def main(archive):
    with tempfile.TemporaryDirectory() as scratch, Postgres(durable=False) as postgres:
        lake, packed = Path(scratch, "lake"), Path(scratch, "packed")
        store, clock = open_with_clock(lake, user="ada")
        # So long that what is open stays open, whenever it is read.
        store.ops.set_conf(settings={"txn_timeout_ms": "36500d", "retention_ms": "36500d"})
        store.ops.grant(user="ada", privilege="modify", database="app")
        cleaned(store)
        kept(store, clock)
        for step in [managed, keyed, foreign]:
            step(store)
        with Server(lake, "--no-maintenance") as server:
            commits = json.loads(subprocess.check_output([sys.executable, __file__, "--client", server.url]))
        # Closing empties the journal. The rest stays in it, since the copy is made while the store is open.
        store.close()
        store, _ = open_with_clock(lake, user="ada")
        expected = {"writer": unfinished(store), "commits": commits, "answers": answers(store)}
        shutil.copytree(lake, packed / "lake")
        (packed / "expected.json").write_text(json.dumps(expected))

        database = postgres.new_database()
        run("move", lake, database).check_returncode()
        postgres.sql("update txnstore_state set directory = null", database)
        (packed / "postgresql.sql").write_text(postgres.dump(database))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(packed, ".")


if __name__ == "__main__":
    if sys.argv[1] == "--client":
        left_open(sys.argv[2])
    else:
        main(sys.argv[1])
