"""Takes apart the objects that the native module does not know: those of NumPy, pandas, Polars and PyArrow."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeAlias

from ._arrow import require_pyarrow, source_of

Unpacked: TypeAlias = tuple[
    Literal[
        "object", "narrow", "pandas objects", "column", "scalar", "date", "timestamp", "instant", "duration", "refused"
    ],
    Any,
]
"""What a value is, and its content: a simpler object, a ``Source`` of one column, days, nanoseconds, or a reason.

A narrow value is a simpler object whose floats had 32 bits or fewer.
"""

_ATTOSECONDS = {
    "W": 7 * 86_400 * 10**18,
    "D": 86_400 * 10**18,
    "h": 3600 * 10**18,
    "m": 60 * 10**18,
    **{unit: 1000**power for power, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])},
}


def unpack(value: Any) -> Unpacked:
    """One exact step towards what the native module knows."""
    for library, unpack_its in _LIBRARIES.items():
        module = sys.modules.get(library)
        if module and (unpacked := unpack_its(module, value)):
            return unpacked
    match value:
        case bytearray() | memoryview():
            return "object", bytes(value)
        case os.PathLike():
            return "object", os.fsdecode(value)
        case Mapping():
            return "object", dict(value)
    # A table would iterate over its columns or their names.
    if hasattr(value, "columns"):
        return "refused", f"a {type(value).__name__} cannot be used here; give one of its columns"
    if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
        return "object", require_pyarrow(f"a {type(value).__name__} as a value").chunked_array(value)
    if isinstance(value, Collection):
        return "object", list(value)
    return "refused", f"a {type(value).__name__} cannot be used here"


def _of_numpy(numpy: Any, value: Any) -> Unpacked | None:
    if value is numpy.ma.masked:
        return "object", None
    if isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.kind == "f" and value.dtype.itemsize <= 4:
        return "narrow", value.tolist()
    if isinstance(value, numpy.ndarray):
        if value.ndim == 0:
            return "object", value[()]
        # `tolist` gives a bare count for a time that Python's types cannot hold, and a tuple for a record.
        is_plain = value.dtype.kind not in "MmV"
        return "object", value.tolist() if is_plain else list(value)
    if isinstance(value, numpy.datetime64 | numpy.timedelta64):
        return _of_numpy_time(numpy, value)
    if isinstance(value, numpy.longdouble):
        is_exact = float(value) == value or numpy.isnan(value)
        return ("object", float(value)) if is_exact else ("refused", f"no double holds the longdouble {value}")
    if isinstance(value, numpy.void) and value.dtype.names:
        return "object", {name: value[name] for name in value.dtype.names}
    if isinstance(value, numpy.generic) and value.dtype.kind != "c":
        return "object", value.item()
    return None


def _of_numpy_time(numpy: Any, value: Any) -> Unpacked:
    if numpy.isnat(value):
        return "object", None
    is_span = isinstance(value, numpy.timedelta64)
    if not is_span and numpy.datetime_data(value.dtype)[0] in ("Y", "M"):
        in_days = value.astype("datetime64[D]")
        if in_days.astype(value.dtype) != value:
            return "refused", f"the date {value} is out of range"
        value = in_days
    unit, step = numpy.datetime_data(value.dtype)
    if unit not in _ATTOSECONDS:
        return "refused", f"a {value.dtype} has no fixed length"
    attoseconds = int(value.astype("int64")) * step * _ATTOSECONDS[unit]
    if not is_span and unit in ("W", "D"):
        return "date", attoseconds // _ATTOSECONDS["D"]
    nanos, finer = divmod(attoseconds, _ATTOSECONDS["ns"])
    if finer:
        return "refused", f"{value} is finer than a nanosecond"
    return "duration" if is_span else "timestamp", nanos


def _of_pandas(pandas: Any, value: Any) -> Unpacked | None:
    if value is pandas.NA or value is pandas.NaT:
        return "object", None
    if isinstance(value, pandas.Timestamp | pandas.Timedelta):
        kind, nanos = _of_numpy_time(sys.modules["numpy"], value.asm8)
        return "instant" if getattr(value, "tzinfo", None) is not None else kind, nanos
    if not isinstance(value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return None
    if isinstance(value, pandas.MultiIndex) or not importlib.util.find_spec("pyarrow"):
        return "pandas objects", list(value)
    # Without its dtype, pandas would guess a type for objects.
    column = pandas.Series(value, dtype=value.dtype).reset_index(drop=True)
    return "column", source_of(column.to_frame("values"))


def _of_polars(polars: Any, value: Any) -> Unpacked | None:
    return ("column", source_of(value.to_frame("values"))) if isinstance(value, polars.Series) else None


def _of_pyarrow(pa: Any, value: Any) -> Unpacked | None:
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return "column", source_of(pa.table({"values": value}))
    if not isinstance(value, pa.Scalar):
        return None
    if not value.is_valid:
        return "object", None
    if isinstance(value, pa.ExtensionScalar | pa.DictionaryScalar | pa.RunEndEncodedScalar):
        return "object", value.value
    return "scalar", source_of(pa.table({"values": pa.repeat(value, 1)}))


_LIBRARIES = {"numpy": _of_numpy, "pandas": _of_pandas, "polars": _of_polars, "pyarrow": _of_pyarrow}
