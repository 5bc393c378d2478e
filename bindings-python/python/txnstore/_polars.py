"""Frames from Polars, and to it, with every value kept."""

from __future__ import annotations

from typing import Any

import polars

from . import _native
from ._errors import InvalidArgumentError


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
        return polars.DataFrame(rows)
    except polars.exceptions.PolarsError as error:
        message = f"Polars cannot hold a column ({error}); use to_arrow, or leave it out with columns"
        raise InvalidArgumentError(message) from error
