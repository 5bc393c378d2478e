"""Plays the files in tests/data_scenarios on the interface `tables`."""

import json

import pytest
from hosting import ROOT, as_native_error
from wasi.embedding import Scan, Snapshot, Table, Transaction, on_store

from scenario_player import play

pytestmark = pytest.mark.timeout(300, func_only=True)

# The component makes no backups.
SCENARIOS = [path for path in sorted(ROOT.glob("tests/data_scenarios/*.scenario")) if "backup" not in path.stem]


class Story:
    def __init__(self, store):
        self.store, self.opened = store, {}

    def call(self, name, arguments):
        kind, _, method = name.rpartition(".")
        with as_native_error():
            if not kind:
                return json.loads(self.store.call(name, json.dumps(arguments)))
            if kind == "store":
                return on_store(self.store, method, **arguments)
            handle = self.handle(kind, arguments)
            if method in ("commit", "abort", "close"):
                del self.opened[kind]
            given = [arguments.pop(name) for name in ["table", "data"] if name in arguments]
            result = getattr(handle, method)(*given, **arguments)
            return list(result) if isinstance(result, Scan) else result

    def handle(self, kind, arguments):
        if kind == "table":
            return Table.open(self.store, arguments.pop("table"))
        if kind not in self.opened:
            self.opened[kind] = (Snapshot if kind == "snapshot" else Transaction).open(self.store)
        return self.opened[kind]


@pytest.mark.parametrize("target", ["/data/lake", ":memory:"])
@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_in_wasmtime(instantiate, path, target):
    play(path, Story(instantiate().open(target)), clock=None)
