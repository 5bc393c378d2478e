"""What crosses the component's typed functions."""

import json
import math
import re

import pytest
from hosting import ROOT, failure
from wasi.embedding import Fields
from wasmtime.component import Variant

from txnstore.operations import Operations

pytestmark = pytest.mark.timeout(300, func_only=True)


def span(seconds, nanoseconds=0):
    return {"seconds": seconds, "nanoseconds": nanoseconds}


def report(store, case, payload, table="app.t"):
    """Commits figures in which the value is a column's least and greatest."""
    value = Variant(case, Fields(**payload) if isinstance(payload, dict) else payload)
    [txn] = store.open_txns()
    figures = Fields(null_count=0, min=value, max=value, bounds_exact=True)
    store.set_table_statistics(txn, table, "merge", row_count=1, columns=[("c", figures)])
    store.commit_txn(txn)


@pytest.mark.parametrize(
    ("case", "payload", "as_json"),
    [
        ("boolean", True, True),
        ("integer", -(2**63), -(2**63)),
        ("integer", 2**53 + 1, 2**53 + 1),
        ("unsigned", 2**64 - 1, 2**64 - 1),
        ("float", 2.0, 2.0),
        ("float", 5e-324, 5e-324),
        ("float", math.nan, {"float": "NaN"}),
        ("float", -math.inf, {"float": "-Infinity"}),
        (
            "decimal",
            "-1234567890123456789012345678.9012345670",
            {"decimal": "-1234567890123456789012345678.9012345670"},
        ),
        ("text", "naïve\0🦀", "naïve\0🦀"),
        ("binary", b"\0\xff", {"binary": "AP8="}),
        ("date", -1, {"date": "1969-12-31"}),
        ("time", span(3600, 5), {"time": "01:00:00.000000005"}),
        ("timestamp", span(-1, 999_999_999), {"timestamp": "1969-12-31T23:59:59.999999999Z"}),
        ("local-timestamp", span(1357016400, 1), {"timestamp": "2013-01-01T05:00:00.000000001"}),
        ("duration", span(-2, 500_000_000), {"duration": "-1.5"}),
    ],
    ids=str,
)
def test_a_column_value_comes_back_exact(store, case, payload, as_json):
    report(store, case, payload)
    [(_, aggregated)] = store.aggregate("app.t", ["max(c)"])
    [(_, column)] = store.get_table_statistics("app.t")["columns"]
    assert repr(aggregated) == repr(column["min"]) == repr(Variant(case, payload))
    by_name = store.call("aggregate", '{"table": "app.t", "expressions": ["max(c)"]}')
    assert repr(json.loads(by_name)) == repr({"max(c)": as_json})


@pytest.mark.parametrize(
    ("case", "payload", "words"),
    [
        ("decimal", "1.2.3", "not a decimal"),
        ("decimal", "9" * 10_000, "not a decimal"),
        ("time", span(0, 10**9), "nanoseconds must be below"),
        ("time", span(2**63 - 1), "not a valid time"),
        ("timestamp", span(-(2**63)), "not a valid timestamp"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_malformed_column_value_is_refused(store, case, payload, words):
    with failure("invalid-argument", words):
        report(store, case, payload)


def nodes(*pairs):
    return [Variant(*pair) for pair in pairs]


@pytest.mark.parametrize(
    ("value", "as_json"),
    [
        (True, True),
        (-(2**63), -(2**63)),
        (2.0, 2.0),
        ("text", "text"),
        (
            nodes(("fields", ["a", "b"]), ("items", 2), ("integer", 1), ("integer", 2), ("boolean", True)),
            {"a": [1, 2], "b": True},
        ),
    ],
    ids=lambda part: type(part).__name__,
)
def test_a_statistic_comes_back_exact(store, value, as_json):
    store.create_table("app.t", partition_keys=["p"])
    store.update_statistics("app.t", [("custom-x", value)])
    assert repr(dict(store.list_statistics("app.t"))["custom-x"]["value"]) == repr(value)
    assert repr(json.loads(store.call("list_statistics", '{"table": "app.t"}'))["custom-x"]["value"]) == repr(as_json)
    store.update_partition_statistics("app.t", [("p=1", [("custom-x", value)])])
    [(partition, statistics)] = store.list_partition_statistics("app.t")
    assert (partition, dict(statistics)["custom-x"]["value"]) == ("p=1", value)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (math.nan, "not a finite number"),
        ([], "ends before it is whole"),
        (nodes(("items", 2**32 - 1), ("integer", 1)), "ends before it is whole"),
        (nodes(("items", 1), ("integer", 1), ("integer", 2)), "after its end"),
        (nodes(("fields", ["a", "a"]), ("integer", 1), ("integer", 2)), '"a" is given twice'),
        (nodes(("items", 1)) * 2000, "nested more than"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_malformed_statistic_is_refused(store, value, words):
    store.create_table("app.t")
    with failure("invalid-argument", words):
        store.update_statistics("app.t", [("custom-x", value)])
    assert "custom-x" not in dict(store.list_statistics("app.t"))


def test_partitions_can_be_given_by_their_values(store):
    store.create_table("app.t", schema=[("day", "date"), ("n", "int64")], partition_keys=["day"], managed=False)
    for day in [1, 2, None]:
        [txn] = store.open_txns()
        partition = [("day", day and Variant("date", day))]
        store.set_table_statistics(txn, "app.t", "merge", partition=partition, row_count=10 ** (day or 0))
        store.commit_txn(txn)
    for partitions, count in [
        (Variant("matching", [("day", [Variant("date", 2), None])]), 101),
        (Variant("listed", ["day=1970-01-02"]), 10),
    ]:
        assert store.aggregate("app.t", ["count(*)"], partitions=partitions) == [
            ("count(*)", Variant("integer", count))
        ]


@pytest.mark.parametrize("text", ["{", "[]", "[" * 100_000, '{"count": 1e999}', '{"user": "\\ud800"}'], ids=len)
def test_call_refuses_what_is_not_a_json_object(store, text):
    with failure("invalid-argument", "the arguments"):
        store.call("open_txns", text)


def test_call_rounds_no_integer(store):
    with failure("invalid-argument", "does not fit in 64 bits"):
        store.call("list_files", json.dumps({"table": "app.t", "partitions": {"k": 2**64 + 1}}))


def test_an_error_has_its_context(store):
    [txn] = store.open_txns()
    store.abort_txn(txn)
    with failure("txn-aborted", "txnid:1") as raised:
        store.commit_txn(txn)
    assert (raised.value.retryable, raised.value.context["txn_id"]) == (True, txn)


def test_the_greatest_numbers_trap_nothing(store):
    most = 2**64 - 1
    held = [store.acquire_mutex("key")["lock_id"] for _ in range(2)]
    assert store.check_lock(held[1], wait_ms=most)["state"] == "waiting"
    store.revoke_timedout_workers(most)
    assert store.heartbeat_txn_range(most, most)["nosuch"] == [most]
    # These are 1 if they are cut to a 32-bit `usize`.
    with failure("limit-exceeded", "max_open_batch"):
        store.open_txns(count=2**32 + 1)
    with failure("limit-exceeded", "the limit is"):
        store.heartbeat_txn_range(1, 2**32 + 1)


def test_tokens_are_random(store):
    tokens = [store.create_token("ann") for _ in range(2)]
    assert tokens[0] != tokens[1] and store.authenticate(tokens[0]) == "ann"


def test_hives_operations_and_those_on_statistics_have_functions(store):
    methods = (ROOT / "docs" / "hive.md").read_text().split("## Methods")[1].split("\n## ")[0]
    of_hive = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|.*?\|(.*?)\|", methods, re.MULTILINE))))
    of_statistics = {name for name in vars(Operations) if "stat" in name and "hive" not in name}
    names = [name for name in vars(Operations) if name in {*of_hive, *of_statistics, "aggregate"}]
    assert len(names) >= 47 and [name for name in names if not hasattr(store, name)] == []
