"""A table as a Polars LazyFrame, through Polars' own Parquet reader where that is sure to be right."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars
from polars.io.plugins import register_io_source

from . import _native
from ._engine_files import EngineFiles, Kind
from ._polars import to_frame


def to_lazy_frame(files: EngineFiles) -> polars.LazyFrame:
    schema = to_frame(_native.Rows(files.types)).schema
    direct = [_scan(files, schema, kind, paths) for kind, paths in files.direct.items()]
    # Even with no files of its own, since the plan keeps this source, and the source the snapshot.
    return polars.concat([*direct, _rest(files, schema)])


def _scan(files: EngineFiles, schema: polars.Schema, kind: Kind, paths: list[str]) -> polars.LazyFrame:
    # Polars skips partitions by the keys that it parses itself, but it gets zones wrong.
    is_parsed = {key: key in schema and _polars_parses(schema[key]) for key in files.keys}
    rows = polars.scan_parquet(
        paths,
        glob=False,
        hive_partitioning=bool(files.keys),
        hive_schema={key: schema[key] if is_parsed[key] else polars.String() for key in files.keys} or None,
        schema={column: dtype for column, dtype in schema.items() if column not in files.keys},
        missing_columns="insert",
        extra_columns="ignore",
        use_statistics=not kind.has_bad_bounds,
    )
    columns = {column: polars.selectors.by_name(column).as_expr() for column in schema}
    return rows.select(value if is_parsed.get(column, True) else _from_text(value, schema[column]) for column, value in columns.items())


def _polars_parses(dtype: Any) -> bool:
    return bool(dtype.is_integer() or dtype in (polars.String, polars.Date, polars.Boolean))


def _from_text(text: polars.Expr, dtype: Any) -> polars.Expr:
    if dtype == polars.Time:
        return text.str.to_time("%H:%M:%S%.f")
    if dtype != polars.Datetime:
        return text.cast(dtype)
    local = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit=dtype.time_unit)
    return local.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone) if dtype.time_zone else local


def _rest(files: EngineFiles, schema: polars.Schema) -> polars.LazyFrame:
    def read(columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _: int | None) -> Iterator[polars.DataFrame]:
        wanted = schema.names() if columns is None else columns
        # A frame with no columns has no length.
        needed = list(dict.fromkeys([*wanted, *([] if predicate is None else predicate.meta.root_names())])) or schema.names()[:1]
        for batch in files.reader.batches([files.listing.files[place] for place in files.rest], needed):
            rows = polars.DataFrame(batch).slice(0, limit)
            limit = None if limit is None else limit - rows.height
            yield (rows if predicate is None else rows.filter(predicate)).select(wanted or needed)
            if limit == 0:
                return

    return register_io_source(read, schema=schema)
