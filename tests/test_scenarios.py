"""Plays the files in tests/scenarios, whose README describes their format."""

from pathlib import Path

import pytest
from wasi import hosting

from scenario_player import play
from txnstore._testing import open_with_clock

SCENARIOS = sorted(Path(__file__).with_name("scenarios").glob("*/*"))
# A WIT record cannot gain a field once it is released, so only `call` gives this one.
TYPED_SCENARIOS = [path for path in SCENARIOS if "took_ms" not in path.read_text()]


def for_each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}")


@pytest.fixture
def clock_of_wasmtime():
    return hosting.runtime_and_clock()[1]


@for_each(SCENARIOS)
def test_in_python(path):
    store, clock = open_with_clock(":memory:")
    with store:
        play(path, store, clock)


@pytest.mark.timeout(300, func_only=True)
@for_each(SCENARIOS)
def test_under_wasmtime_by_json(path, clock_of_wasmtime):
    play(path, hosting.ByJson(), clock_of_wasmtime)


@pytest.mark.timeout(300, func_only=True)
@for_each(TYPED_SCENARIOS)
def test_under_wasmtime_by_function(path, clock_of_wasmtime):
    play(path, hosting.ByFunction(), clock_of_wasmtime)
