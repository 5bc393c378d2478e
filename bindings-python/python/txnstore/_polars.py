"""Frames from Polars, and to it, with every value kept."""

from __future__ import annotations

import importlib.util
from typing import Any

import polars

from . import _native
from ._errors import InvalidArgumentError

_LOSES_NULL_MAPS = polars.__version__.startswith("1.")


def split_objects(data: polars.DataFrame | polars.LazyFrame) -> tuple[Any, dict[int, list[Any]]]:
    """The frame with a stand-in for each column that Arrow cannot carry, and those columns by place.

    The Arrow form of an ``Object`` is its address, and Arrow has no 128-bit integers.
    """
    frame = data.collect() if isinstance(data, polars.LazyFrame) else data
    objects = {
        place: frame.to_series(place).to_list()
        for place, dtype in enumerate(frame.dtypes)
        if type(dtype).__name__ in ("Object", "Int128", "UInt128")
    }
    if objects:
        frame = frame.with_columns(polars.lit(False).alias(frame.columns[place]) for place in objects)
    return frame, objects


def to_frame(rows: _native.Rows) -> polars.DataFrame:
    # Polars panics on these, so they are looked for first.
    for name in rows.wide_decimal_columns():
        message = (
            f"Polars cannot hold column {name!r}, whose decimals have more than 38 digits; "
            "use to_arrow, or leave it out with columns"
        )
        raise InvalidArgumentError(message, context={"column": name})
    try:
        return polars.DataFrame(_with_maps_as_lists(rows) if _LOSES_NULL_MAPS else rows)
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException) as error:
        message = f"Polars cannot hold a column ({error}); use to_arrow, or leave it out with columns"
        raise InvalidArgumentError(message) from error


def _with_maps_as_lists(rows: _native.Rows) -> Any:
    """Polars 1 holds a map as a list of its entries, but makes a NULL one empty when it does the conversion itself."""
    maps = rows.map_columns()
    if not maps:
        return rows
    if importlib.util.find_spec("pyarrow") is None:
        message = f"Polars 1 would empty the NULL maps of column {maps[0]!r}; install PyArrow, or Polars 2"
        raise InvalidArgumentError(message, context={"column": maps[0]})
    import pyarrow as pa

    def converted(kind: Any) -> Any:
        if pa.types.is_map(kind):
            return pa.list_(pa.struct({"key": converted(kind.key_type), "value": converted(kind.item_type)}))
        if pa.types.is_struct(kind):
            return pa.struct({field.name: converted(field.type) for field in kind})
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(converted(kind.value_type), kind.list_size)
        return pa.list_(converted(kind.value_type)) if pa.types.is_list(kind) else kind

    stream = pa.RecordBatchReader.from_stream(rows)
    schema = pa.schema(field.with_type(converted(field.type)) for field in stream.schema)
    return stream.cast(schema)
