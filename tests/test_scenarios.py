"""Plays the files in tests/scenarios, whose README describes their format."""

from pathlib import Path

import pytest
from wasi import hosting

from scenario_player import play
from txnstore._testing import open_with_clock

SCENARIOS = Path(__file__).with_name("scenarios")


@pytest.fixture(params=sorted(SCENARIOS.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def path(request):
    return request.param


@pytest.fixture
def clock_of_wasmtime():
    return hosting.runtime_and_clock()[1]


def test_in_python(path):
    store, clock = open_with_clock(":memory:")
    with store:
        play(path, store, clock)


@pytest.mark.timeout(300, func_only=True)
@pytest.mark.parametrize("way", [hosting.ByJson, hosting.ByFunction])
def test_under_wasmtime(path, way, clock_of_wasmtime):
    play(path, way(), clock_of_wasmtime)
