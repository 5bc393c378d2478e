"""A table as a Polars LazyFrame, through Polars' own Parquet reader where that is sure to be right."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import polars
from polars.io.plugins import register_io_source

from . import _native
from ._engine_files import EngineFiles, Kind
from ._errors import InvalidArgumentError
from ._polars import to_frame


def to_lazy_frame(files: EngineFiles) -> polars.LazyFrame:
    for column, type_name in files.listing.definition.types.items():
        if zone := _unknown_zone(type_name):
            if column in files.types:
                message = f"Polars cannot hold column {column!r}, in the zone {zone}; leave it out with columns"
                raise InvalidArgumentError(message, context={"column": column})
            files.read_none_directly()
    # Polars panics when it fills in a column that has an extension type within it.
    lacking = {column for kind in files.direct for column in kind.all_null if column in files.types}
    if any(re.search(r"[<:,](json|uuid)\b", files.types[column]) for column in lacking):
        files.read_none_directly()
    schema = to_frame(_native.Rows(files.types)).schema
    direct = [_scan(files, schema, kind, paths) for kind, paths in files.direct.items()]
    if files.may_lose_files:
        # Our own source runs first, and names the cause.
        return polars.concat([_rest(files, schema), *direct], parallel=False)
    # Even with no files of its own, since the plan keeps this source, and the source the snapshot.
    return polars.concat([*direct, _rest(files, schema)])


def _unknown_zone(type_name: str) -> str | None:
    """Polars panics on an offset that it has no name for, such as +05:30, even in a column that it is not to read."""
    zones: list[str] = re.findall(r"timestamp\[\w+,([^\]]+)\]", type_name)
    for zone in zones:
        try:
            polars.Series([0], dtype=polars.Datetime).dt.replace_time_zone(zone)
        except polars.exceptions.PolarsError:
            return zone
    return None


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

    def value(column: str) -> polars.Expr:
        if column in kind.all_null and column in files.keys:
            return polars.lit(None, schema[column]).alias(column)
        # `col` would take some names for patterns.
        stored = polars.nth(places[column])
        return stored if is_parsed.get(column, True) else _from_text(stored, schema[column])

    places = {column: place for place, column in enumerate(rows.collect_schema())}
    # A select of nothing but literals would give one row.
    return rows.with_columns(map(value, schema)).select(polars.nth([places[column] for column in schema]))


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
    def read(
        columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[polars.DataFrame]:
        assert predicate is None
        files.explain_missing()
        # A batch with no columns loses its length on the way.
        wanted = (schema.names() if columns is None else columns) or schema.names()[:1]
        for batch in files.reader.batches([files.listing.files[place] for place in files.rest], wanted):
            rows = to_frame(batch).slice(0, limit)
            yield polars.DataFrame(height=rows.height) if columns == [] else rows
            limit = None if limit is None else limit - rows.height
            if limit == 0:
                return

    # Polars keeps its filters. To hand one over it would need cloudpickle for a function of the user's,
    # and Polars 1 panics on those that it derives from a sort with a limit.
    return register_io_source(read, schema=schema).map_batches(
        lambda rows: rows,
        predicate_pushdown=False,
        projection_pushdown=True,
        slice_pushdown=True,
        validate_output_schema=False,
        streamable=True,
    )
