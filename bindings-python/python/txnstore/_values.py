"""Python's own types to and from the values that the store speaks."""

from __future__ import annotations

import base64
import datetime as dt
import decimal
import importlib.util
import os
import sys
import uuid
import zoneinfo
from collections.abc import Collection, Mapping
from typing import Any

from . import _native
from ._errors import InvalidArgumentError, StatsUnavailableError

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_TAGGED = (dt.date, dt.time, dt.timedelta, decimal.Decimal, uuid.UUID, bytes, bytearray, memoryview, set, frozenset)


def to_plain(name: str, value: Any, may_tag: bool) -> Any:
    """One step towards JSON, for a value that is not JSON already."""
    is_time = getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m")
    if not may_tag and (is_time or isinstance(value, _TAGGED)):
        raise InvalidArgumentError(f"{name}: a {type(value).__name__} is not among the types of statistics")
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    match value:
        case dt.datetime():
            return {"timestamp": value.isoformat()}
        case dt.date():
            return {"date": value.isoformat()}
        case dt.time():
            return {"time": value.isoformat()}
        case dt.timedelta():
            return {"duration": f"{value // _MICROSECOND * 1000 + getattr(value, 'nanoseconds', 0)}e-9"}
        case decimal.Decimal():
            return {"decimal": str(value)}
        case uuid.UUID():
            return value.bytes
        case bytearray() | memoryview():
            return {"binary": base64.b64encode(value).decode()}
        case os.PathLike():
            return os.fsdecode(value)
        case Mapping():
            return dict(value)
    if hasattr(value, "__arrow_c_schema__") and hasattr(value, "names"):
        return _native.schema_types(value.__arrow_c_schema__())
    if getattr(getattr(value, "dtype", None), "kind", None) == "M" and getattr(value, "ndim", None) == 0:
        # NumPy's own conversion gives a bare count for nanoseconds.
        return None if str(value) == "NaT" else {"timestamp" if "T" in str(value) else "date": str(value)}
    if hasattr(value, "as_py"):
        return value.as_py()
    if getattr(value, "ndim", None) == 0:
        return value.item()
    if isinstance(value, Collection):
        return list(value)
    raise InvalidArgumentError(f"{name}: a {type(value).__name__} cannot be used here")


def from_stored(stored: Any, type_name: str, expression: str) -> Any:
    """The value as PyArrow's ``as_py`` gives it, from its digits, bytes, days or nanoseconds."""
    kind, _, parameters = type_name.partition("[")
    unit, _, zone = parameters.removesuffix("]").partition(",")
    try:
        match kind:
            case "uuid":
                return uuid.UUID(bytes=stored)
            case "date":
                return _EPOCH.date() + dt.timedelta(days=stored)
            case "time":
                return (_EPOCH + stored // 1000 * _MICROSECOND).time()
            case "timestamp" | "duration":
                return _time_span(stored, kind == "timestamp", unit, _zone(zone))
    except (OverflowError, ValueError, zoneinfo.ZoneInfoNotFoundError) as error:
        message = f"{expression} is a {type_name} that Python cannot hold ({error}); ops.aggregate gives it as text"
        raise StatsUnavailableError(message, context={"expression": expression}) from error
    return decimal.Decimal(stored) if isinstance(stored, str) else stored


def _time_span(nanos: int, since_epoch: bool, unit: str, zone: dt.tzinfo | None) -> Any:
    if unit == "ns" and importlib.util.find_spec("pandas"):
        import pandas

        if nanos == -(2**63):
            raise OverflowError("pandas keeps it for NaT")
        return pandas.Timestamp(nanos, unit="ns", tz=zone) if since_epoch else pandas.Timedelta(nanos, unit="ns")
    if nanos % 1000:
        raise ValueError("nanoseconds need pandas")
    span = nanos // 1000 * _MICROSECOND
    if not since_epoch:
        return span
    return (_EPOCH + span).replace(tzinfo=dt.timezone.utc).astimezone(zone) if zone else _EPOCH + span


def _zone(name: str) -> dt.tzinfo | None:
    if name.startswith(("+", "-")):
        return dt.datetime.strptime(name, "%z").tzinfo
    if name == "UTC":
        return dt.timezone.utc
    return zoneinfo.ZoneInfo(name) if name else None
