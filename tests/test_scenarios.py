"""Plays the files in tests/scenarios, whose README describes their format."""

import json
from pathlib import Path

import pytest
from wasi import hosting

import txnstore
from txnstore._testing import open_with_clock

SCENARIOS = Path(__file__).with_name("scenarios")


def matches(actual, expected):
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(k in actual and matches(actual[k], v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(matches, actual, expected))
    return type(actual) is type(expected) and actual == expected


def play_line(store, clock, line, where):
    line, _, error = line.partition(" !! ")
    line, _, result = line.partition(" => ")
    operation, _, arguments = line.partition(" ")
    if operation == "clock":
        clock.advance(int(arguments))
        return
    try:
        actual = store.call(operation, json.loads(arguments or "{}"))
    except txnstore.Error as failure:
        kind, _, words = error.partition(" ")
        assert failure.kind == kind and words in failure.message, f"{where} failed with {failure.kind}: {failure}"
    else:
        assert not error and (not result or matches(actual, json.loads(result))), f"{where} gave {actual}"


def play(path, store, clock):
    for number, line in enumerate([*path.read_text(encoding="utf-8").splitlines(), "check_records => []"], 1):
        if line and not line.startswith("#"):
            play_line(store, clock, line, f"line {number}, {line},")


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
