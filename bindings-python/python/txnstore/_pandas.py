"""Frames from pandas, and to it, with every value kept."""

from __future__ import annotations

import datetime as dt
from typing import Any, Literal

import numpy
import pandas

from ._errors import InvalidArgumentError

# Above this, a float no longer holds every integer.
_EXACT_IN_A_FLOAT = 2**53


def with_index_as_columns(frame: Any) -> Any:
    """The frame with its named index levels as columns. Only row numbers may be left behind."""
    moved = []
    for place, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(place)
        if name is None:
            if len(level) and level.inferred_type != "integer":
                raise InvalidArgumentError(
                    f"the frame's index holds {level.dtype} values and has no name, so they would be lost; "
                    "name it with rename_axis to store it as a column, or leave it out with reset_index(drop=True)"
                )
        elif name not in frame.columns:
            moved.append(place)
        elif not _repeats(level, frame[name]):
            raise InvalidArgumentError(
                f"the frame's index and a column are both named {name!r}, and their values differ; "
                "rename the index with rename_axis, or leave it out with reset_index(drop=True)",
                context={"column": str(name)},
            )
    if not moved:
        return frame
    # `reset_index` would guess a dtype for objects, and round integers beside a missing value.
    flat = frame.copy(deep=False)
    flat.index = pandas.RangeIndex(len(frame))
    for place in reversed(moved):
        flat.insert(0, frame.index.names[place], _level_as_column(frame.index, place))
    return flat


def _level_as_column(index: Any, place: int) -> Any:
    level = index.get_level_values(place)
    if isinstance(index, pandas.MultiIndex) and level.dtype.kind == "f" and (abs(level) >= _EXACT_IN_A_FLOAT).any():
        level = pandas.Categorical.from_codes(index.codes[place], index.levels[place])
    return pandas.Series(level, dtype=level.dtype)


def _repeats(level: Any, column: Any) -> bool:
    if column.ndim != 1:
        return False
    if level.dtype == column.dtype:
        return bool(level.equals(pandas.Index(column, dtype=column.dtype)))
    return bool(level.astype(object).equals(pandas.Index(column.astype(object), dtype=object)))


def split_objects(frame: Any, every: bool = False) -> tuple[Any, dict[int, list[Any]]]:
    """The frame with a stand-in for each column whose type PyArrow would guess, and those columns by place.

    With ``every``, PyArrow is left no column of objects.
    """
    objects = {
        place: frame.iloc[:, place].tolist()
        for place, dtype in enumerate(frame.dtypes)
        if _holds_objects(dtype) and (every or _needs_a_type(frame.iloc[:, place]))
    }
    if objects:
        frame = frame.copy(deep=False)
        for place in objects:
            frame.isetitem(place, numpy.zeros(len(frame), bool))
    return frame, objects


def _holds_objects(dtype: Any) -> bool:
    if isinstance(dtype, pandas.CategoricalDtype):
        dtype = dtype.categories.dtype
    return isinstance(dtype, numpy.dtype) and dtype.kind == "O"


def _needs_a_type(column: Any) -> bool:
    """Whether it holds objects that do not all have one Arrow type. PyArrow converts the others faster, and exactly."""
    values = numpy.asarray(column.dtype.categories if isinstance(column.dtype, pandas.CategoricalDtype) else column)
    if pandas.api.types.infer_dtype(values, skipna=True) in ("string", "bytes", "boolean"):
        return False
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {numpy.ndarray}:
        (dtype, dimensions), *others = {(value.dtype, value.ndim) for value in values if value is not None}
        return bool(others) or dimensions != 1 or dtype.kind not in "iuf" or not dtype.isnative
    return kinds != {dt.date}


def to_frame(table: Any) -> pandas.DataFrame:
    """What PyArrow makes of a table, but for the columns whose values that would change."""
    own = {}
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if (converted := _own_form(name, column)) is not None:
            own[place] = converted
    usual = table.select([place for place in range(table.num_columns) if place not in own]) if own else table
    frame: pandas.DataFrame = usual.to_pandas()
    if not own:
        return frame
    rest = (column for _, column in frame.items())
    columns = {name: own[place] if place in own else next(rest) for place, name in enumerate(table.column_names)}
    return pandas.DataFrame(columns, copy=False)


# The count of any unit that NumPy and pandas read as NaT.
_NOT_A_TIME = -(2**63)
_EPOCH = dt.date(1970, 1, 1)
_PYTHON_DAYS = range((dt.date.min - _EPOCH).days, (dt.date.max - _EPOCH).days + 1)

#: What PyArrow puts values in: a column of the frame, a NumPy array for a list, or a dict or a map's pair.
_Holder = Literal["column", "array", "object"]


def _own_form(name: str, column: Any) -> Any:
    """The column for pandas, or ``None`` where PyArrow's usual conversion is exact."""
    import pyarrow as pa

    if pa.types.is_integer(column.type):
        if not _would_be_rounded(column):
            return None
        nullable: Any = pandas.UInt64Dtype() if column.type == pa.uint64() else pandas.Int64Dtype()
        return nullable.__from_arrow__(column)
    if not _converts_exactly(name, column, "column"):
        return pandas.arrays.ArrowExtensionArray(column)
    if not pa.types.is_nested(column.type):
        return None
    try:
        return column.to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, ValueError, OverflowError):
        # Which types it can nest depends on its version.
        return pandas.arrays.ArrowExtensionArray(column)


def _would_be_rounded(integers: Any) -> bool:
    if integers.null_count == 0 or integers.type.bit_width < 64:
        return False
    low, high = _bounds(integers)
    return max(-low, high) > _EXACT_IN_A_FLOAT


def _converts_exactly(name: str, values: Any, holder: _Holder) -> bool:
    """Raises for values that even an Arrow-backed column would show as others."""
    import pyarrow as pa
    from pyarrow import compute

    kind = values.type
    if pa.types.is_nested(kind):
        inside: _Holder = "object" if pa.types.is_struct(kind) or pa.types.is_map(kind) else "array"
        # Every part is looked at, since a later one may raise.
        verdicts = [_converts_exactly(name, part, inside) for part in _parts(values)]
        return all(verdicts)
    if pa.types.is_floating(kind):
        # A frame's NaN is written as NULL, and a filter's NaN finds no NULL.
        has_nan = compute.any(compute.is_nan(values.cast(pa.float32()) if kind == pa.float16() else values)).as_py()
        return not has_nan and not (holder == "array" and values.null_count)
    if pa.types.is_date(kind):
        return all(days in _PYTHON_DAYS for days in _bounds(values.cast(pa.int32())))
    if kind == pa.time64("ns") and values.cast(pa.time64("us"), safe=False).cast(kind) != values:
        raise _cannot_hold(name, "a time of day with nanoseconds")
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _counts_convert_exactly(name, values, holder)
    return True


def _counts_convert_exactly(name: str, values: Any, holder: _Holder) -> bool:
    import pyarrow as pa

    kind = values.type
    low, high = _bounds(values.cast(pa.int64()))
    if low == _NOT_A_TIME:
        raise _cannot_hold(name, f"the lowest {kind}, which stands for NaT there")
    if holder == "column":
        return True
    if holder == "array":
        # NumPy has no zones.
        return getattr(kind, "tz", None) is None
    # What Python's own types cannot hold becomes a bare count. A day is spared for the zone's offset.
    per_day = 86_400 * {"ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
    return kind.unit != "ns" and low // per_day - 1 in _PYTHON_DAYS and high // per_day + 1 in _PYTHON_DAYS


def _parts(nested: Any) -> list[Any]:
    """The values one level down, without those that a NULL hides."""
    import pyarrow as pa
    from pyarrow import compute

    kind = nested.type
    if pa.types.is_struct(kind):
        return list(nested.flatten())
    if pa.types.is_map(kind):
        pairs: Any = pa.list_(pa.struct([kind.key_field, kind.item_field]))
        nested = pa.chunked_array([chunk.view(pairs) for chunk in nested.chunks], pairs)
        return list(compute.list_flatten(nested).flatten())
    return [compute.list_flatten(nested)]


def _bounds(integers: Any) -> tuple[int, int]:
    from pyarrow import compute

    bounds: Any = compute.min_max(integers).as_py()
    return bounds["min"] or 0, bounds["max"] or 0


def _cannot_hold(name: str, what: str) -> InvalidArgumentError:
    message = f"pandas cannot hold a value of column {name!r}: {what}; use to_arrow, or leave it out with columns"
    return InvalidArgumentError(message, context={"column": name})
