"""What has happened so far in one sequence. Calls are drawn from it, and differences are judged by it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

TIMEOUT_MS = 300_000
WRITES = {"insert", "update", "delete"}


@dataclass
class Answer:
    result: Any = None
    error: str | None = None
    message: str = ""
    context: dict | None = None


@dataclass
class Step:
    operation: str
    args: dict
    hive: Answer
    ours: Answer


@dataclass
class Write:
    """One of Hive's components."""

    table: str
    partition: str | None
    operation: str
    is_placeholder: bool = False


class Ledger:
    def __init__(self):
        self.now_ms = 0
        self.last_txn = 0
        self.open = []
        self.committed = set()
        self.locks = {}  # The rows of each request, as txnstore shows them.
        self.last_lock = 0
        self.last_lock_ms = {}
        self.jobs = []
        self.writes = defaultdict(list)
        self.write_ids = {}  # By transaction and table.
        self.given_up_write_ids = defaultdict(set)
        self.ungranted = {}  # The tables that a lock would write, until it is granted.
        self.cleaned_tables = set()
        self.dropped_tables = set()
        self._marks = defaultdict(set)

    def reasons_to_differ(self, table):
        """The deliberate differences that have touched the records of this table's writes."""
        reasons = set(self._marks[table])
        if any(table in tables for tables in self.ungranted.values()):
            reasons.add("written_at_grant")
        return reasons

    def tables_of(self, txn):
        return {table for writer, table in self.write_ids if writer == txn}

    def note(self, step):
        if step.ours.error is None and (note := getattr(self, f"_after_{step.operation}", None)):
            note(step.args, step.ours.result)
        if step.operation == "lock" and step.hive.error is None:
            self._queued(step.args, step.hive.result["lock_id"])

    def _queued(self, args, lock):
        self.last_lock = lock
        if txn := args.get("txn_id"):
            self.last_lock_ms[txn] = self.now_ms
            parts = [part for part in args["components"] if part["operation"] in WRITES]
            self.writes[txn] += [Write(p["table"], p.get("partition"), p["operation"], "dynamic" in p) for p in parts]
            self.ungranted[lock] = {part["table"] for part in parts}

    def _after_clock(self, args, _):
        self.now_ms += args["ms"]

    def _after_commit_txn(self, args, _):
        self.committed.add(args["txn_id"])

    def _after_get_open_txns(self, _, txns):
        for txn in set(self.open) - set(txns["open"]):
            for table in self.tables_of(txn) - {write.table for write in self.writes[txn]}:
                self._marks[table].add("write_id_is_a_write")
        self.last_txn, self.open = txns["high_water_mark"], txns["open"]

    def _after_show_locks(self, filters, rows):
        if not filters:
            self.locks = by_request(rows)
            for row in rows:
                if row["state"] == "acquired":
                    self.ungranted.pop(row["lock_id"], None)

    def _after_show_compact(self, _, jobs):
        self.jobs = jobs

    def _after_allocate_write_id(self, args, write_id):
        table = args["table"]
        old = self.write_ids.get((args["txn_id"], table), write_id)
        self.write_ids[args["txn_id"], table] = write_id
        if old != write_id:
            self.given_up_write_ids[table].add(old)
            self._marks[table].add("reallocated_id_is_aborted")

    def _after_add_dynamic_partitions(self, args, _):
        table, writes = args["table"], self.writes[args["txn_id"]]
        whole = [write for write in writes if (write.table, write.partition) == (table, None)]
        if not all(write.is_placeholder for write in whole):
            self._marks[table].add("table_write_outlasts_dynamic")
        if any(table in tables for tables in self.ungranted.values()):
            self._marks[table].add("written_at_grant")
        writes[:] = [write for write in writes if write not in whole]
        writes += [Write(table, partition, args["operation"]) for partition in args["partitions"]]

    def _after_find_next_to_compact(self, _, job):
        if job:
            ids = {txn: id for (txn, table), id in self.write_ids.items() if table == job["table"]}
            open_ids = [id for txn, id in ids.items() if txn in self.open]
            if open_ids and any(id > min(open_ids) for txn, id in ids.items() if txn not in self.open):
                self._marks[job["table"]].add("covers_what_had_ended")

    def _after_mark_compacted(self, *_):
        self.committed.add(self.last_txn + 1)

    def _after_mark_cleaned(self, args, _):
        self.cleaned_tables.update(job["table"] for job in self.jobs if job["id"] == args["id"])

    def _after_cleanup_records(self, args, _):
        prefix = f"{args.get('database')}."
        tables = {table for _, table in self.write_ids if table == args.get("table") or table.startswith(prefix)}
        self.cleaned_tables |= tables
        if "partitions" not in args:
            self.dropped_tables |= tables
        for table in tables:
            self._marks[table] = self.reasons_to_differ(table)
        for txn in self.open:
            gone = args.get("partitions", [])
            self.writes[txn] = [w for w in self.writes[txn] if w.table not in tables or w.partition not in gone]


def by_request(rows):
    requests = defaultdict(list)
    for row in rows:
        requests[row["lock_id"]].append(row)
    return dict(requests)
