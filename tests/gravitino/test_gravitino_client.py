"""Gravitino's own Python client, unmodified."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest
from gravitino import GravitinoClient, NameIdentifier
from gravitino.api.stats.statistic_values import StatisticValues as Values
from gravitino.auth.simple_auth_provider import SimpleAuthProvider
from gravitino.exceptions import base as errors


@pytest.fixture(autouse=True)
def orders(store):
    table = store.create_table("shop.orders", partition_keys=["day"])
    table.append(pa.table({"id": [1, 2, 3], "day": [1, 1, 2]}))
    return table


def load(server, name="hive.shop.orders", **options):
    catalog, schema, table = name.split(".")
    tables = GravitinoClient(server.url, "txnstore", **options).load_catalog(catalog).as_table_catalog()
    return tables.load_table(NameIdentifier.of(schema, table))


def listed(table):
    return {statistic.name(): statistic for statistic in table.list_statistics()}


def test_every_type_of_value_comes_back_as_it_went(server, orders):
    pair = Values.object_value({"n": Values.long_value(1), "of": Values.list_value([Values.double_value(2.0)])})
    values = {
        "custom-boolean": Values.boolean_value(False),
        "custom-long": Values.long_value(-(2**63)),
        "custom-double": Values.double_value(1.0),
        "custom-large": Values.double_value(1e22),
        "custom-ünï 😀": Values.string_value('"\n😀'),
        "custom-": Values.string_value(""),
        "custom-list": Values.list_value([pair, pair]),
    }
    table = load(server)
    table.update_statistics(values)
    assert {name: found.value() for name, found in listed(table).items() if not found.reserved()} == values
    assert orders.list_statistics()["custom-list"].value == [{"n": 1, "of": [2.0]}] * 2

    assert table.drop_statistics(["custom-long", "custom-absent"]) is True
    assert table.drop_statistics(["custom-long"]) is False


def test_the_reserved_figures_follow_the_data(server, orders):
    table = load(server)
    orders.append(pa.table({"id": [4], "day": [3]}))
    rows = listed(table)["row_count"]
    assert (rows.value(), rows.reserved(), rows.modifiable()) == (Values.long_value(4), True, False)
    with pytest.raises(errors.IllegalStatisticNameException):
        table.update_statistics({"row_count": Values.long_value(9)})
    with pytest.raises(errors.UnmodifiableStatisticException):
        table.drop_statistics(["row_count"])


def test_a_stale_figure_has_no_value(server, store):
    store.create_table("shop.theirs", managed=False, location="elsewhere")
    assert listed(load(server, "hive.shop.theirs"))["row_count"].value() is None


def test_the_audit_names_the_clients_user(server, monkeypatch):
    monkeypatch.setenv("GRAVITINO_USER", "etl")
    table = load(server, auth_data_provider=SimpleAuthProvider())
    table.update_statistics({"custom-a": Values.long_value(1)})
    audit = listed(table)["custom-a"].audit_info()
    assert (audit.creator(), audit.last_modifier()) == ("etl", "etl")
    assert abs(datetime.now(UTC) - datetime.fromisoformat(audit.create_time())).total_seconds() < 600


@pytest.mark.parametrize(
    "value", [Values.long_value(2**63), Values.long_value(2**70), Values.double_value(float("nan"))]
)
def test_a_refused_value_refuses_the_whole_request(server, value):
    table = load(server)
    with pytest.raises(errors.IllegalArgumentException):
        table.update_statistics({"custom-good": Values.long_value(1), "custom-bad": value})
    assert "custom-good" not in listed(table)


def test_each_missing_thing_raises_its_own_exception(server, store):
    with pytest.raises(errors.NoSuchMetalakeException):
        GravitinoClient(server.url, "other")
    client = GravitinoClient(server.url, "txnstore")
    with pytest.raises(errors.NoSuchCatalogException):
        client.load_catalog("other")
    schemas = client.load_catalog("hive").as_schemas()
    assert schemas.load_schema("shop").name() == "shop"
    with pytest.raises(errors.NoSuchSchemaException):
        schemas.load_schema("other")
    with pytest.raises(errors.NoSuchTableException):
        load(server, "hive.shop.other")
    table = load(server)
    store.drop_table("shop.orders")
    with pytest.raises(errors.NotFoundException, match=r"shop\.orders"):
        table.list_statistics()
    client.close()


def test_a_table_shows_its_columns_in_any_catalog(server, store):
    schema = {"a": "uint8", "b": "decimal(18,2)", "c": "timestamp[us,UTC]", "d": "list<struct<x:date>>", "e": "float16"}
    more = ["null", "boolean", "int64", "float32", "uuid", "time[us]", "duration[ms]", "map<string,float64>"]
    store.create_table("eu.shop.a+b c", schema=schema | {name: name for name in more}, partition_keys=["a"])
    table = load(server, "EU.Shop.A+B C")
    types = [column.data_type().simple_string() for column in table.columns()]
    assert types[:3] == ["byte unsigned", "decimal(18,2)", "timestamp_tz"]
    assert len(types) == len(schema) + len(more)
    assert not [name for name in types if "unparsed" in name]
    assert [key.field_name() for key in table.partitioning()] == [["a"]]
    assert listed(table)["row_count"].value() == Values.long_value(0)


def test_tokens_and_grants(serve, token_for):
    server = serve("--auth")
    with pytest.raises(errors.RESTException, match="needs a token"):
        load(server)
    table = load(server, request_headers={"Authorization": f"Bearer {token_for('eve', 'read', table='shop.orders')}"})
    assert listed(table)["row_count"].value() == Values.long_value(3)
    with pytest.raises(errors.ForbiddenException, match="modify"):
        table.update_statistics({"custom-a": Values.long_value(1)})
