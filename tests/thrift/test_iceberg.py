"""PyIceberg's Hive catalog, unmodified."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg import exceptions
from pyiceberg.catalog import load_catalog

ROWS = pa.table({"id": [1, 2]})


def connect(metastore):
    # By default it looks at a lock only four times, seconds apart.
    waits = {"lock-check-min-wait-time": "0.01", "lock-check-max-wait-time": "0.1", "lock-check-retries": "1000"}
    return load_catalog("lake", uri=metastore.uri, **waits)


def test_the_example_in_the_docs(metastore, capsys):
    page = (Path(__file__).parents[2] / "docs/thrift.md").read_text()
    (example,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(example.replace("thrift://127.0.0.1:9083", metastore.uri))
    assert capsys.readouterr().out == "2\n"


def test_namespaces_and_tables(metastore, store):
    catalog = connect(metastore)
    catalog.create_namespace("air", {"comment": "planes", "team": "a"})
    with pytest.raises(exceptions.NamespaceAlreadyExistsError):
        catalog.create_namespace("air")
    catalog.update_namespace_properties("air", updates={"team": "b"})
    assert catalog.load_namespace_properties("air").items() >= {"comment": "planes", "team": "b"}.items()

    table = catalog.create_table("air.t", ROWS.schema)
    with pytest.raises(exceptions.TableAlreadyExistsError):
        catalog.create_table("air.t", ROWS.schema)
    table.append(ROWS)
    with table.update_schema() as update:
        update.rename_column("id", "key")
    store.create_table("air.managed")
    assert catalog.list_tables("air") == [("air", "t")]
    with pytest.raises(exceptions.NoSuchNamespaceError):
        catalog.rename_table("air.t", "sea.u")
    assert catalog.rename_table("air.t", "air.u").scan().to_arrow().to_pydict() == {"key": [1, 2]}
    with pytest.raises(exceptions.NoSuchTableError):
        catalog.load_table("air.t")

    with pytest.raises(exceptions.NamespaceNotEmptyError):
        catalog.drop_namespace("air")
    catalog.drop_table("air.u")
    store.drop_table("air.managed")
    catalog.drop_namespace("air")
    assert catalog.list_namespaces() == [("default",)]


def test_concurrent_writers_lose_no_commit(metastore):
    writers, appends = 4, 5
    connect(metastore).create_table("default.t", ROWS.schema)

    def write(writer):
        catalog, ids = connect(metastore), list(range(writer * appends, (writer + 1) * appends))
        while ids:
            try:
                catalog.load_table("default.t").append(pa.table({"id": ids[:1]}))
            except exceptions.CommitFailedException:
                continue
            del ids[0]

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))
    found = connect(metastore).load_table("default.t").scan().to_arrow()["id"].to_pylist()
    assert sorted(found) == list(range(writers * appends))
    assert metastore.call("show_locks") == []
