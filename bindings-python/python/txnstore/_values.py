"""An aggregate's answers as Python's own types."""

from __future__ import annotations

import datetime as dt
import decimal
import importlib.util
import uuid
import zoneinfo
from typing import Any

from ._errors import StatsUnavailableError

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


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
                if stored % 1000:
                    raise ValueError("a time of day has no nanoseconds")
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
