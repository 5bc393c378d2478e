"""Iceberg's readers on a table in S3, whose records are in PostgreSQL behind a server."""

import pyarrow as pa

import txnstore
from iceberg_readers import readers  # noqa: F401


def test_by_path_and_through_the_catalog(s3, database, serve, readers):  # noqa: F811
    server = serve(database, "--no-maintenance")
    keys = {
        "endpoint": s3.endpoint,
        "access-key-id": s3.options["AWS_ACCESS_KEY_ID"],
        "secret-access-key": s3.options["AWS_SECRET_ACCESS_KEY"],
        "region": s3.options["AWS_REGION"],
    }
    with txnstore.open(server.url) as store:
        store.ops.set_conf(settings={"warehouse": s3.new_prefix()})
        table = store.create_table("shop.orders", primary_key=["id"], partition_keys=["shop"])
        table.append(pa.table({"id": range(8), "shop": ["a", "A", "a/b é%", None] * 2}))
        table.append(
            pa.table({"id": [8, 9], "shop": ["a"] * 2, "big": pa.array([1, 2], pa.uint64())}), add_columns=True
        )
        table.delete("id in (0, 2, 8)")
        first = table.export_iceberg()
        assert first.startswith(f"{table.location}/_txnstore_iceberg/")
        readers.require(table.to_arrow(), location=first, s3=keys)

        table.delete("id = 3")
        readers.require(table.to_arrow(), catalog=f"{server.url}/iceberg", table="shop.orders", s3=keys)
        latest = table.export_iceberg()
        store.maintain()
        assert sum(name.endswith(".metadata.json") for name in s3.objects(table.location)) == 2
        readers.require(table.to_arrow(), location=latest, s3=keys)
        store.maintain(retention_ms=0)
        assert not any(name.startswith("_txnstore_iceberg") for name in s3.objects(table.location))
        assert store.check() == []
