"""Plays the files in tests/data_scenarios, whose README describes their format."""

import asyncio
import contextlib
import dataclasses
import inspect
from pathlib import Path

import pyarrow
import pytest

import txnstore
from scenario_player import play
from serving import Server
from txnstore import _data_calls, aio

SCENARIOS = sorted(Path(__file__).with_name("data_scenarios").glob("*.scenario"))


class Story:
    """The handles of one story. `settle` gives the result of a call, which it may have to await."""

    def __init__(self, store, settle=lambda result: result):
        self.store, self.settle, self.opened = store, settle, {}

    def call(self, name, arguments):
        kind, _, method = name.rpartition(".")
        if not kind:
            return self.settle(self.store.call(name, arguments))
        handle = self.handle(kind, arguments)
        if "data" in arguments:
            arguments["data"] = pyarrow.Table.from_pylist(arguments["data"])
        if method in ("commit", "abort", "close"):
            del self.opened[kind]
        result = self.settle(getattr(handle, method)(**arguments))
        if isinstance(result, txnstore.Scan | aio.Scan):
            return pyarrow.table(result).to_pylist()
        return dataclasses.asdict(result) if dataclasses.is_dataclass(result) else result

    def handle(self, kind, arguments):
        if kind == "store":
            return self.store
        if kind == "table":
            return self.settle(self.store.table(arguments.pop("table")))
        if kind not in self.opened:
            self.opened[kind] = self.settle(self.store.read() if kind == "snapshot" else self.store.transaction())
        return self.opened[kind]


@pytest.fixture(params=SCENARIOS, ids=lambda path: path.stem)
def path(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


def test_in_python(path):
    with txnstore.open("lake") as store:
        play(path, Story(store), clock=None)


def test_in_asyncio(path):
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        store = loop.run_until_complete(aio.open("lake"))
        try:
            play(path, Story(store, loop.run_until_complete), clock=None)
        finally:
            loop.run_until_complete(store.close())


def test_as_a_client_of_a_server(path):
    with Server("lake", "--no-maintenance") as server, txnstore.open(server.url) as store:
        play(path, Story(store), clock=None)


def test_every_data_call_succeeds_in_a_scenario():
    declared = {
        f"{kind.lower()}.{method}"
        for kind in ["Store", "Table", "Snapshot", "Transaction"]
        for method, _ in inspect.getmembers(getattr(_data_calls, kind), inspect.isfunction)
    }
    lines = [line for path in SCENARIOS for line in path.read_text().splitlines() if " !! " not in line]
    played = {line.partition(" ")[0] for line in lines}
    assert "table.append" in declared
    assert declared - played == set()
