"""The partition routes, which Python's client lacks, and requests that no client would send."""

import pyarrow as pa
import pytest

OBJECTS = "/api/metalakes/txnstore/objects"
TABLE = f"{OBJECTS}/table/hive.shop.orders/statistics"
PARTITIONS = f"{TABLE}/partitions"
ILLEGAL = (400, 1001, "IllegalArgumentException")


@pytest.fixture(autouse=True)
def orders(store):
    return store.create_table("shop.orders", partition_keys=["d"])


def update(server, *entries):
    updates = [{"partitionName": name, "statistics": values} for name, values in entries]
    return server.request("PUT", PARTITIONS, {"updates": updates})


def drop(server, partition, *names):
    return server.request("POST", PARTITIONS, {"drops": [{"partitionName": partition, "statisticNames": names}]})


def listed(server, query=""):
    partitions = server.request("GET", PARTITIONS + query).json["partitionStatistics"]
    return {one["partitionName"]: {s["name"]: s["value"] for s in one["statistics"]} for one in partitions}


def refusal(reply):
    assert reply.json["message"].strip()
    return reply.status, reply.json["code"], reply.json["type"]


def test_updates_merge_and_the_later_entry_wins(server):
    assert listed(server) == {}
    assert update(server, ("d=1", {"custom-a": 1, "custom-b": 1}), ("d=1", {"custom-a": "x"})).json == {"code": 0}
    update(server, ("d=1", {"custom-c": True}), ("'/=", {"custom-a": [1]}))
    assert listed(server) == {"'/=": {"custom-a": [1]}, "d=1": {"custom-a": "x", "custom-b": 1, "custom-c": True}}

    assert drop(server, "'/=", "custom-a", "custom-absent").json == {"dropped": True, "code": 0}
    assert drop(server, "absent", "custom-a").json == {"dropped": False, "code": 0}
    assert list(listed(server)) == ["d=1"]


def test_a_partition_with_data_shows_its_figures(server, orders):
    orders.append(pa.table({"d": [1, 1], "x": [1, 2]}))
    update(server, ("d=1", {"custom-a": 7}))
    figures = listed(server)["d=1"]
    assert (figures["row_count"], figures["file_count"], figures["custom-a"]) == (2, 1, 7)


def test_ranges(server):
    everything = ["d=1", "d=10", "d=2", "d=2 b"]
    update(server, *((name, {"custom-a": 1}) for name in everything))
    for query, names in {
        "from=d%3D10": everything[1:],
        "from=d%3D10&fromInclusive=false": everything[2:],
        "to=d%3D2": everything[:2],
        "to=d%3D2&toInclusive=TRUE": everything[:3],
        "to=d%3D2&toInclusive=yes": everything[:2],
        "from=d%3D2+b": ["d=2 b"],
        "from=d%3D2&to=d%3D1": [],
        "from=d%3D2&to=d%3D2": [],
        "from=d%3D2&to=d%3D2&toInclusive=true": ["d=2"],
        "from=": everything,
        "fromInclusive=false": everything,
    }.items():
        assert list(listed(server, f"?{query}")) == names, query
    assert refusal(server.request("GET", f"{PARTITIONS}?to=")) == ILLEGAL


def test_one_bad_entry_refuses_the_batch(server):
    good = ("d=1", {"custom-a": 1})
    for value in [None, [], {}, [1, 2.0], [[1], ["a"]], [{"a": 1}, {"b": 1}], {"a": None}, -(2**63) - 1]:
        assert refusal(update(server, good, ("d=2", {"custom-a": value}))) == ILLEGAL, value
    for entry in [("d=1", {}), (" ", {"custom-a": 1}), (None, {"custom-a": 1})]:
        assert refusal(update(server, good, entry)) == ILLEGAL, entry
    for name in ["Custom-a", "row_count", "custom-" + "x" * 122]:
        assert refusal(update(server, good, ("d=2", {name: 1}))) == (400, 1001, "IllegalStatisticNameException")
    assert listed(server) == {}


def test_every_member_must_be_there_and_hold_something(server):
    for method, path, member in [
        ("PUT", TABLE, "updates"),
        ("POST", TABLE, "names"),
        ("PUT", PARTITIONS, "updates"),
        ("POST", PARTITIONS, "drops"),
    ]:
        for body in [b"", None, {}, {member: None}, {member: []}, {member: {}}]:
            assert refusal(server.request(method, path, body)) == ILLEGAL, (path, body)
    assert refusal(server.request("PUT", TABLE, {"updates": {"custom-a": 1}, "unknown": 1})) == ILLEGAL
    assert refusal(drop(server, "d=1")) == ILLEGAL


def test_paths(server, store):
    unsupported = (405, 1006, "UnsupportedOperationException")
    for path, expected in {
        "table/hive.shop.other": (404, 1003, "NoSuchMetadataObjectException"),
        "table/shop.orders": ILLEGAL,
        "table/hive.shop.*": ILLEGAL,
        "table/hive.shop.%FF": ILLEGAL,
        "schema/hive.shop": unsupported,
        "planet/hive.shop.orders": ILLEGAL,
        "table/hive.shop.orders/x": (404, 1003, "NotFoundException"),
    }.items():
        assert refusal(server.request("GET", f"{OBJECTS}/{path}/statistics")) == expected, path
    assert refusal(server.request("DELETE", TABLE)) == unsupported
    assert server.request("GET", TABLE, b"", {"Accept": "application/vnd.gravitino.v2+json"}).status == 406

    store.create_table("shop.a b+c")
    assert server.request("GET", f"{OBJECTS}/TABLE/hive.shop.a+b%2Bc/statistics").json["code"] == 0
    bad_name_first = server.request("PUT", f"{OBJECTS}/table/hive.shop.other/statistics", {"updates": {"a": 1}})
    assert bad_name_first.status == 400


def test_the_metalake_can_have_another_name(serve):
    server = serve("--metalake", "prod")
    assert server.request("GET", "/api/metalakes/prod").json["metalake"]["name"] == "prod"
    assert refusal(server.request("GET", TABLE)) == (404, 1003, "NoSuchMetalakeException")
