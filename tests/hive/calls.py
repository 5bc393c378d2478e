"""Draws the calls of one sequence: mostly what a real client would do next, and some of what it should not."""

import random
from collections import Counter

from ledger import WRITES

FLAT, PARTITIONED, ELSEWHERE = TABLES = ["a.flat", "a.parts", "b.parts"]
PARTITIONS = ["p=1", "p=2", "p=3"]
LOCK_TYPES = ["shared_read", "shared_write", "exclusive_write", "exclusive"]
WORKERS = ["host1-7", "host1-8", "host2-7"]
# No sum of these is within ten seconds of a timeout, so the real time that passes for Hive does not matter.
CLOCK_STEPS_MS = [70_000, 140_000, 210_000]

MIXES = [
    Counter(open=3, end=3, lock=12, unlock=4, check=2, heartbeat=1, look=1),
    Counter(open=3, end=2, lock=6, unlock=1, check=3, heartbeat=5, wait=3, sweep=1, look=1),
    Counter(open=4, end=5, write=7, dynamic_write=2, write_ids=4, sweep=1, look=1),
    Counter(open=3, end=5, write=5, dynamic_write=1, write_ids=1, request=3, work=10, sweep=2, revoke=1, look=3),
    Counter(end=2, write_and_compact=3, work=4, write_ids=1, sweep=1, purge=1, look=2),
    Counter(request=6, work=10, fail=6, purge=1, revoke=3, wait=1, look=1),
    Counter(open=4, end=4, lock=3, unlock=1, write=4, write_ids=2, request=2, work=5, sweep=1, wait=1, drop=1, look=2),
]


class Calls:
    def __init__(self, seed, ledger):
        self.random = random.Random(seed)
        self.ledger = ledger
        self.mix = self.random.choice(MIXES)
        # Misuse often leads to a difference that ends the sequence, so half of the sequences have none.
        self.misuse = self.random.choice([0, 0.06])
        self.tables = self.random.choice([[FLAT], [PARTITIONED], TABLES])

    def draw(self, actions):
        """Each call must be run, and noted in the ledger, before the next is drawn."""
        yield from self.open()
        for action in self.random.choices(list(self.mix), list(self.mix.values()), k=actions):
            yield from self.bad_input() if self.misuses(0.3) else getattr(self, action)()
        yield "find_potential_compactions", {"max_aborted": 0}
        yield from (("get_valid_write_ids", {"table": table}) for table in self.tables)
        yield from self.sweep()

    def misuses(self, factor=1):
        return self.random.random() < self.misuse * factor

    def txn(self):
        if self.ledger.open and self.random.random() < 0.92:
            return self.random.choice(self.ledger.open)
        return self.random.randint(1, self.ledger.last_txn + 1)

    def lock_id(self):
        if self.ledger.locks and self.random.random() < 0.9:
            return self.random.choice(list(self.ledger.locks))
        return self.random.randint(1, self.ledger.last_lock + 1)

    def entity(self, whole_table=0.0):
        table = self.random.choice(self.tables)
        if table == FLAT or self.random.random() < whole_table or self.misuses():
            return {"table": table}
        return {"table": table, "partition": self.random.choice(PARTITIONS)}

    def open(self):
        if len(self.ledger.open) < 6:
            yield "open_txns", {"count": self.random.choice([1, 1, 2, 3, 6]), "user": "user", "host": "host"}

    def end(self):
        if self.random.random() < 0.1:
            yield "abort_txns", {"txn_ids": [self.txn() for _ in range(self.random.randint(0, 3))]}
        else:
            yield self.random.choice(["commit_txn", "commit_txn", "abort_txn"]), {"txn_id": self.txn()}

    def lock(self):
        def component():
            target = {"database": self.random.choice("ab")} if self.random.random() < 0.15 else self.entity(0.3)
            if "partition" in target and self.random.random() < 0.1:
                target = {"table": target["table"].upper(), "partition": target["partition"].upper()}
            operation = self.random.choice(["select", "no_txn"])
            return {"type": self.random.choice(LOCK_TYPES), "operation": operation, **target}

        components = [component() for _ in range(self.random.choice([1, 1, 1, 2, 3]))]
        if self.random.random() < 0.3:
            yield "lock", {"components": components}
        else:
            yield from self.lock_in(self.txn(), components)

    def lock_in(self, txn, components):
        if txn in self.ledger.committed and not self.misuses(5):
            return
        yield "lock", {"txn_id": txn, "components": components}
        if self.ledger.now_ms and not self.misuses(5):
            yield "heartbeat", {"txn_id": txn}

    def write_component(self, target):
        kind = self.random.choice(LOCK_TYPES) if self.misuses(4) else "shared_write"
        return {"type": kind, "operation": self.random.choice(sorted(WRITES)), **target}

    def write(self):
        txn, target = self.txn(), self.entity(3 * self.misuse)
        yield "allocate_write_id", {"txn_id": txn, "table": target["table"], "reallocate": self.misuses()}
        if not self.misuses():
            yield from self.lock_in(txn, [self.write_component(target)])

    def dynamic_write(self):
        txn, table = self.txn(), self.random.choice(self.tables)
        if table != FLAT:
            component = self.write_component({"table": table, "dynamic": True})
            yield "allocate_write_id", {"txn_id": txn, "table": table}
            yield from self.lock_in(txn, [component])
            partitions = self.random.sample(PARTITIONS, self.random.randint(1, 2))
            told = {"txn_id": txn, "table": table, "partitions": partitions, "operation": component["operation"]}
            yield "add_dynamic_partitions", told

    def write_ids(self):
        readers = [{}, *({"txn_id": txn} for txn in self.ledger.open)]
        yield "get_valid_write_ids", {"table": self.random.choice(self.tables), **self.random.choice(readers)}

    def unlock(self):
        yield "unlock", {"lock_id": self.lock_id()}

    def check(self):
        yield "check_lock", {"lock_id": self.lock_id()}

    def heartbeat(self):
        txn, lock = {"txn_id": self.txn()}, {"lock_id": self.lock_id()}
        span = {"min": txn["txn_id"], "max": txn["txn_id"] + self.random.randint(0, 4)}
        choices = [("heartbeat", txn), ("heartbeat", lock), ("heartbeat", txn | lock), ("heartbeat_txn_range", span)]
        yield self.random.choice(choices)

    def wait(self):
        yield "clock", {"ms": self.random.choice(CLOCK_STEPS_MS)}
        yield "perform_time_outs", {}

    def sweep(self):
        yield "perform_write_set_gc", {}
        # Hive never forgets its newest transaction.
        if self.ledger.last_txn not in self.ledger.open:
            yield "open_txns", {"count": 1, "user": "user", "host": "host"}
        yield "clean_empty_aborted_txns", {}

    def jobs_in(self, *states):
        return [job for job in self.ledger.jobs if job["state"] in states]

    def request(self):
        target = self.entity(0.15)
        cleaning = [(job["table"], job["partition"]) for job in self.jobs_in("ready for cleaning")]
        if (target["table"], target.get("partition")) not in cleaning or self.misuses(3):
            yield "compact", {"type": self.random.choice(["minor", "major"]), **target}

    def work(self):
        job = self.random.choice(self.jobs_in("initiated", "working", "ready for cleaning") or [None])
        if job and self.misuses(0.5):
            yield self.random.choice(["mark_compacted", "mark_cleaned"]), {"id": job["id"]}
        elif not job or job["state"] == "initiated":
            yield "find_next_to_compact", {"worker_id": "host10-7" if self.misuses(8) else self.random.choice(WORKERS)}
        elif job["state"] == "working":
            if self.random.random() < 0.3:
                yield "set_run_as", {"id": job["id"], "user": self.random.choice(["ann", "bob"])}
            yield "mark_compacted", {"id": job["id"]}
        else:
            yield "find_ready_to_clean", {}
            yield "mark_cleaned", {"id": job["id"]}

    def write_and_compact(self):
        """Leaves its job for the cleaner, so that several can wait there."""
        target = self.entity()
        if not self.misuses(4):
            yield "open_txns", {"count": 1, "user": "user", "host": "host"}
            txn = self.ledger.last_txn
            yield "allocate_write_id", {"txn_id": txn, "table": target["table"]}
            yield from self.lock_in(txn, [self.write_component(target)])
            yield self.random.choice(["commit_txn", "abort_txn"]), {"txn_id": txn}
        yield "compact", {"type": "major", **target}
        yield "find_next_to_compact", {"worker_id": WORKERS[0]}
        yield from (("mark_compacted", {"id": job["id"]}) for job in self.jobs_in("working"))
        yield "find_ready_to_clean", {}

    def fail(self):
        queued = self.jobs_in("initiated", "working", "ready for cleaning")
        if queued and self.random.random() < 0.8:
            yield "mark_failed", {"id": self.random.choice(queued)["id"]}
        else:
            yield "mark_failed", self.entity()
        yield "check_failed_compactions", self.entity(0.2)

    def purge(self):
        yield "purge_compaction_history", {}

    def revoke(self):
        if self.random.random() < 0.5:
            yield "revoke_from_local_workers", {"hostname": self.random.choice(["host1", "host2"])}
        else:
            yield "revoke_timedout_workers", {"timeout_ms": 100_000}

    def drop(self):
        table = self.random.choice(self.tables)
        if self.misuses(8):
            yield "cleanup_records", self.random.choice([{"table": table}, {"database": table[0]}])
            yield "find_potential_compactions", {"max_aborted": 0}
            yield from (("get_valid_write_ids", {"table": table}) for table in self.tables)
        elif table != FLAT:
            yield "cleanup_records", {"table": table, "partitions": self.random.sample(PARTITIONS, 2)}

    def look(self):
        yield self.random.choice(
            [
                ("get_open_txns_info", {}),
                ("num_locks_in_lock_table", {}),
                ("show_locks", self.entity(0.5)),
                ("show_locks", {"database": self.random.choice("ab")}),
                ("find_potential_compactions", {"max_aborted": self.random.randint(0, 2)}),
                ("find_ready_to_clean", {}),
            ]
        )

    def bad_input(self):
        unknown = {"id": 1000}
        yield self.random.choice(
            [
                ("open_txns", {"count": self.random.choice([0, -1, 1001])}),
                ("heartbeat_txn_range", {"min": 5, "max": 2}),
                ("abort_txns", {"txn_ids": [0]}),
                ("lock", {"components": []}),
                ("mark_compacted", unknown),
                ("mark_cleaned", unknown),
                ("mark_failed", unknown),
                ("set_run_as", unknown | {"user": "ann"}),
            ]
        )
