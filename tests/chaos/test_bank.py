"""Python, Node and the server move money while they are killed and stopped at random."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

import txnstore
from serving import Server, eventually

HERE = Path(__file__).parent
KILLS = int(os.environ.get("TXNSTORE_KILLS", 1000 if os.environ.get("TXNSTORE_SOAK") else 14))
TABLES, TOTAL = ["bank.checking", "bank.savings"], 2000


class Teller:
    first_ids = itertools.count(10**6, 10**6)

    def __init__(self, log, *command):
        self.log, self.command = log, command
        self.start()

    def start(self):
        self.started = self.log.stat().st_size if self.log.exists() else 0
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*map(str, self.command), str(next(self.first_ids))], stdout=log)

    def is_working(self):
        assert self.process.poll() is None, self.command
        return self.log.stat().st_size > self.started

    def end(self):
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.command

    def acknowledged(self):
        return [int(line) for line in self.log.read_text().split("\n")[:-1] if line.isdigit()]


def audit(store, acknowledged):
    with store.read() as snapshot:
        seen = [snapshot.scan(table).to_arrow() for table in TABLES]
        sums = [snapshot.aggregate(table, "sum(amount)")["sum(amount)"] for table in TABLES]
    assert sums == [sum(rows["amount"].to_pylist()) for rows in seen] and sum(sums) == TOTAL
    ids = [sorted(rows["id"].to_pylist()) for rows in seen]
    assert ids[0] == ids[1] == sorted(set(ids[0])) and set(acknowledged) <= set(ids[0])


def test_every_snapshot_shows_the_total_and_every_acknowledged_transfer(tmp_path):
    lake, chance = tmp_path / "lake", random.Random(7)
    with txnstore.open(lake) as store, ExitStack() as running:
        # A server's clients show no sign of life, so only this frees a dead one's locks.
        store.ops.set_conf({"txn_timeout_ms": 2000})
        for table in TABLES:
            first = pa.table({"id": [0], "branch": [0], "amount": [TOTAL // 2]})
            store.create_table(table, partition_keys=["branch"]).append(first)
        serving = running.enter_context(ExitStack())
        server = serving.enter_context(Server(lake))
        # A client of this one can start while the other is down.
        urls = f"{server.url},{running.enter_context(Server(lake)).url}"
        python, node = [sys.executable, HERE / "teller.py"], ["node", HERE / "teller.mjs"]
        commands = [[*python, role, lake] for role in ["transfer", "edit", "maintain"]]
        commands += [[*python, "transfer", urls], [*node, "transfer", lake], [*node, "transfer", urls]]
        tellers = [Teller(tmp_path / f"{number}.log", *command) for number, command in enumerate(commands)]
        for teller in tellers:
            running.callback(teller.end)

        for victim in itertools.islice(itertools.cycle([*tellers, None]), KILLS):
            eventually(victim.is_working if victim else lambda: all(teller.is_working() for teller in tellers))
            stopped = chance.choice([server, *tellers]).process
            stopped.send_signal(signal.SIGSTOP)
            time.sleep(chance.choice([0.01, 0.1, 0.3]))
            stopped.send_signal(signal.SIGCONT)
            time.sleep(chance.random() / 10)
            if victim:
                victim.end()
                victim.start()
            else:
                serving.close()
                server = serving.enter_context(Server(lake, port=server.port))
            audit(store, [id for teller in tellers for id in teller.acknowledged()])

        eventually(lambda: all(teller.acknowledged() for teller in tellers if "transfer" in teller.command))
        running.close()
        audit(store, [id for teller in tellers for id in teller.acknowledged()])
        assert store.check() == []
