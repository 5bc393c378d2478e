"""Plays a scenario, in the format that tests/scenarios/README.md describes."""

import json

import txnstore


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
