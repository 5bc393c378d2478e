"""Reads Iceberg tables for `iceberg_readers`, in a process that cannot import txnstore."""

import importlib.resources
import pickle
import sys

sys.modules["txnstore"] = None

import duckdb  # noqa: E402
import polars  # noqa: E402
from pyiceberg.catalog.rest import RestCatalog  # noqa: E402
from pyiceberg.table import StaticTable  # noqa: E402

DUCKDB = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
for name in ["avro", "httpfs", "iceberg"]:
    files = importlib.resources.files(f"duckdb_extension_{name}")
    DUCKDB.load_extension(str(files / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"))


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def load(location=None, catalog=None, table=None, token=None, s3=None):
    properties = {f"s3.{name}": value for name, value in (s3 or {}).items()}
    if location:
        return StaticTable.from_metadata(location, properties)
    return RestCatalog("lake", uri=catalog, **properties, **({"token": token} if token else {})).load_table(table)


def pyiceberg_scan(where="true", tag=None, **source):
    scan = load(**source).scan(row_filter=where)
    return scan.use_ref(tag) if tag else scan


def with_pyiceberg(**arguments):
    return pyiceberg_scan(**arguments).to_arrow()


def planned_files(**arguments):
    return [task.file.file_path for task in pyiceberg_scan(**arguments).plan_files()]


def with_polars(where="true", tag=None, **source):
    options = source.get("s3") and {f"s3.{name}": value for name, value in source["s3"].items()}
    table = source.get("location") or load(**source)
    snapshot = load(**source).snapshot_by_name(tag).snapshot_id if tag else None
    frame = polars.scan_iceberg(table, snapshot_id=snapshot, storage_options=options)
    return frame.filter(polars.sql_expr(where)).collect().to_arrow()


def with_duckdb(where="true", tag=None, location=None, catalog=None, table=None, token=None, s3=None):
    if s3:
        keys = f"key_id {quoted(s3['access-key-id'])}, secret {quoted(s3['secret-access-key'])}"
        endpoint = quoted(s3["endpoint"].removeprefix("http://"))
        DUCKDB.sql(f"create or replace secret (type s3, {keys}, endpoint {endpoint}, use_ssl false, url_style 'path')")
    if location:
        return DUCKDB.sql(f"from iceberg_scan({quoted(location)}) where {where}").to_arrow_table()
    access = f"token {quoted(token)}" if token else "authorization_type 'none'"
    DUCKDB.sql("detach database if exists ice")
    DUCKDB.sql(f"attach '' as ice (type iceberg, endpoint {quoted(catalog)}, {access}, access_delegation_mode 'none')")
    name = ".".join(f'"{part}"' for part in table.split("."))
    if tag:
        name += f" at (version => {load(catalog=catalog, table=table, token=token).snapshot_by_name(tag).snapshot_id})"
    return DUCKDB.sql(f"from ice.{name} where {where}").to_arrow_table()


def duckdb_sql(query):
    return DUCKDB.execute(query).fetchall()


while sys.stdin.buffer.peek():
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        answer = globals()[function](**arguments), None
    except BaseException as error:
        answer = None, f"{type(error).__name__}: {error}"
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
