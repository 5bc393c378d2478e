"""Iceberg's REST catalog, with its own clients."""

import pyarrow as pa
import pytest
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog

import txnstore
from iceberg_readers import HELD_TYPES, ReaderError, every_file, every_type


@pytest.fixture
def server(serve):
    return serve("--no-maintenance")


@pytest.fixture
def orders(store):
    orders = store.create_table("shop.orders", primary_key=["id"], partition_keys=["day"])
    orders.append(pa.table({"id": [1, 2, 3], "day": [1, 1, 2], "status": ["open"] * 3}))
    return orders


def get(server, path, method="GET", token=None):
    return server.request(method, f"/iceberg/v1/{path}", headers={"Authorization": f"Bearer {token}" if token else ""})


def refusal(reply):
    assert (
        list(reply.json) == ["error"] and reply.json["error"]["code"] == reply.status and reply.json["error"]["message"]
    )
    return reply.status, reply.json["error"]["type"]


def test_each_load_is_the_latest_commit_and_an_unchanged_one_writes_nothing(server, store, lake, readers):
    table, source = (
        store.create_table("shop.all", primary_key=["id"]),
        {"catalog": f"{server.url}/iceberg", "table": "shop.all"},
    )
    table.append(every_type(HELD_TYPES))
    store.tag("before")
    readers.require(table.to_arrow(), ["duckdb"], **source)
    table.delete("id = 1")
    table.alter(rename={"c1": "renamed"})
    readers.require(table.to_arrow(), **source)
    before = every_file(lake)
    assert get(server, "namespaces/shop/tables/all").status == 200
    assert every_file(lake) == before


def test_tags_are_refs_with_the_columns_of_their_moment(server, store, orders, readers):
    source, first = {"catalog": f"{server.url}/iceberg", "table": "shop.orders"}, orders.to_arrow()
    store.tag("first")
    store.tag("main")
    store.create_table("other")
    store.tag("of another table", tables=["other"])
    store.rename_table("shop.orders", "shop.renamed")
    store.tag("under another name", tables=["shop.renamed"])
    store.rename_table("shop.renamed", "shop.orders")
    orders.update({"status": "paid"}, where="id = 2")
    orders.alter(rename={"status": "state"}, add={"total": "int32"})
    orders.compact()
    store.maintain(retention_ms=0)
    refs = get(server, "namespaces/shop/tables/orders").json["metadata"]["refs"]
    assert {name: ref["type"] for name, ref in refs.items()} == {
        "main": "branch",
        "first": "tag",
        "under another name": "tag",
    }
    readers.require(first, tag="first", **source)
    readers.require(orders.to_arrow(), **source)

    # Readers would take the tag's bounds for those of the new type.
    store.tag("whole numbers")
    orders.alter(cast={"total": "decimal(12,2)"})
    assert "whole numbers" not in get(server, "namespaces/shop/tables/orders").json["metadata"]["refs"]
    store.drop_tag("first")
    assert "first" not in get(server, "namespaces/shop/tables/orders").json["metadata"]["refs"]


def test_namespaces_and_tables_are_listed_in_pages(server, store, orders):
    for name in ["shop.a b", "shop.é+", "shop.z", "zoo.animals", "far.away.there"]:
        store.create_table(name, schema={"n": "int8"})
    store.create_table("shop.foreign", managed=False)
    catalog = RestCatalog("lake", uri=f"{server.url}/iceberg")
    assert catalog.list_namespaces() == [("default",), ("shop",), ("zoo",)]
    assert catalog.list_namespaces("shop") == [] and catalog.load_namespace_properties("shop") == {}
    names = ["a b", "orders", "z", "é+"]
    assert catalog.list_tables("shop") == [("shop", name) for name in names]
    assert all(catalog.table_exists(("shop", name)) and catalog.load_table(("shop", name)) for name in names)
    assert catalog.namespace_exists("shop") and not catalog.namespace_exists("none")
    assert not catalog.table_exists("shop.foreign")
    assert RestCatalog("far", uri=f"{server.url}/iceberg", warehouse="far").load_table(
        "away.there"
    ).schema().column_names == ["n"]

    pages, token = [], ""
    while token is not None:
        page = get(server, f"namespaces/shop/tables?pageSize=2&pageToken={token}").json
        pages.append([table["name"] for table in page["identifiers"]])
        token = page["next-page-token"]
    assert pages == [names[:2], names[2:]]
    assert get(server, "namespaces?pageSize=1&pageToken=").json["namespaces"] == [["default"]]
    assert len(get(server, "namespaces?pageSize=1").json["namespaces"]) == 3


def test_errors_have_icebergs_shape_and_a_write_changes_nothing(server, store, orders):
    store.create_table("shop.timed", schema={"took": "duration[us]"})
    for method, path, expected in [
        ("GET", "config?warehouse=none", (404, "NoSuchWarehouseException")),
        ("GET", "namespaces/none", (404, "NoSuchNamespaceException")),
        ("GET", "namespaces/none/tables", (404, "NoSuchNamespaceException")),
        ("GET", "namespaces?parent=none", (404, "NoSuchNamespaceException")),
        ("GET", "namespaces/shop/tables/none", (404, "NoSuchTableException")),
        ("GET", "namespaces/shop%1Forders/tables/files", (404, "NoSuchTableException")),
        ("GET", "namespaces/shop/views", (404, "NotFoundException")),
        ("GET", "namespaces?pageSize=0", (400, "BadRequestException")),
        ("GET", "namespaces?pageToken=*", (400, "BadRequestException")),
        ("GET", "namespaces/shop/tables/timed", (400, "BadRequestException")),
        ("POST", "namespaces", (406, "UnsupportedOperationException")),
        ("POST", "namespaces/shop/tables/orders", (406, "UnsupportedOperationException")),
        ("DELETE", "namespaces/shop/tables/orders", (406, "UnsupportedOperationException")),
    ]:
        assert refusal(get(server, path, method)) == expected, path
    catalog = RestCatalog("lake", uri=f"{server.url}/iceberg")
    with pytest.raises(exceptions.NoSuchTableError):
        catalog.load_table("shop.none")
    with pytest.raises(NotImplementedError, match="does not support endpoint"):
        catalog.drop_table("shop.orders")
    assert orders.to_arrow().num_rows == 3


def test_a_read_only_client_only_finds_an_export(server, orders):
    with txnstore.open(server.url, read_only=True) as client:
        with pytest.raises(txnstore.UnmodifiableError, match="read_only"):
            client.table("shop.orders").export_iceberg()
        assert orders.export_iceberg() == client.table("shop.orders").export_iceberg()


def test_tokens_and_grants_apply(serve, store, orders, token_for, readers):
    store.create_table("shop.secret", schema={"n": "int8"})
    server, token = serve("--auth"), token_for("bob", "read", table="shop.orders")
    assert refusal(get(server, "config")) == (401, "NotAuthorizedException")
    assert refusal(get(server, "namespaces/shop/tables/secret", token=token)) == (403, "ForbiddenException")
    assert get(server, "namespaces/shop/tables", token=token).json["identifiers"] == [
        {"namespace": ["shop"], "name": "orders"}
    ]
    source = {"catalog": f"{server.url}/iceberg", "table": "shop.orders"}
    readers.require(orders.to_arrow(), token=token, **source)
    with pytest.raises(ReaderError):
        readers.ask("with_duckdb", token="wrong", **source)

    with txnstore.open(server.url, token=token) as client, client.read(["shop.orders"]) as snap:
        rows = orders.to_arrow()
        orders.delete("id = 1")
        readers.require(rows, location=snap.export_iceberg("shop.orders"))
        assert client.table("shop.orders").export_iceberg() == orders.export_iceberg()
        with pytest.raises(txnstore.PermissionDeniedError):
            client.ops.record_export(table="shop.orders", txn_id=snap.txn_id)
    assert server.post("iceberg/export", token, table="shop.secret").refusal == (403, "permission_denied")


def test_a_tag_that_would_mislead_or_fail_readers_is_left_out(server, store, lake, readers):
    table = store.create_table("shop.t", merge_on_read=True)
    table.append(pa.table({"id": [1], "x": [5], "at": pa.array([1], pa.timestamp("ns", "UTC"))}))
    store.tag("in nanoseconds")
    table.alter(drop=["at"])
    store.tag("another x")
    table.alter(drop=["x"])
    table.alter(add={"x": "int64"})
    store.tag("damaged")
    [lost] = lake.rglob("*.parquet")
    table.overwrite(pa.table({"id": [2]}))
    lost.unlink()
    assert list(get(server, "namespaces/shop/tables/t").json["metadata"]["refs"]) == ["main"]
    readers.require(table.to_arrow(), catalog=f"{server.url}/iceberg", table="shop.t")


def test_duckdb_reads_beside_a_writer_and_is_refused_the_past(server, store, orders, readers):
    store.tag("old")
    store.create_table("shop.other", schema={"n": "int8"})
    readers.require(orders.to_arrow(), ["duckdb"], catalog=f"{server.url}/iceberg", table="shop.orders")
    readers.ask("duckdb_sql", query="begin; from ice.shop.other")
    try:
        orders.delete("id = 1")
        assert readers.ask("duckdb_sql", query="select count(*) from ice.shop.orders") == [(2,)]
    finally:
        readers.ask("duckdb_sql", query="rollback")
    with pytest.raises(ReaderError, match="only-the-latest-commit-and-tags"):
        readers.ask("duckdb_sql", query="from ice.shop.orders at (timestamp => timestamp '2020-01-01')")


def test_a_writer_that_does_not_ask_first_leaves_no_file(server, lake, orders, readers):
    readers.require(orders.to_arrow(), ["duckdb"], catalog=f"{server.url}/iceberg", table="shop.orders")
    table, before = (
        RestCatalog("lake", uri=f"{server.url}/iceberg").load_table("shop.orders"),
        every_file(lake / "shop.db"),
    )
    with pytest.raises(OSError, match="read-only-through-iceberg"):
        table.append(orders.to_arrow())
    with pytest.raises(ReaderError):
        readers.ask("duckdb_sql", query="insert into ice.shop.orders from ice.shop.orders")
    assert every_file(lake / "shop.db") == before
