"""Plays the files in tests/data_scenarios on the interface `tables`."""

import json

import pyarrow.parquet as pq
import pytest
from hosting import ROOT, as_native_error, failure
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
            if "directory" in arguments:
                # A component has no working directory.
                arguments["directory"] = f"/data/{arguments['directory']}"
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


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_on_a_disk(store, path):
    play(path, Story(store), clock=None)


@pytest.mark.parametrize("path", [path for path in SCENARIOS if "export" not in path.stem], ids=lambda path: path.stem)
def test_in_memory(instantiate, path):
    play(path, Story(instantiate().open(":memory:")), clock=None)


def test_an_export_that_nobody_could_read_is_refused(instantiate):
    store = instantiate().open(":memory:")
    table = Table.create(store, "t")
    table.append([{"n": 1}])
    for export in [lambda: table.export(directory="/data/out"), table.export_iceberg]:
        with failure("invalid-argument", "files are in memory"):
            export()


def test_an_export_is_in_the_hosts_directory(store, tmp_path):
    table = Table.create(store, "t")
    table.append([{"n": 1}])
    table.export(directory="/data/out")
    assert pq.read_table(tmp_path / "out").to_pylist() == [{"n": 1}]
