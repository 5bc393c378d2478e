"""The types of the handles' arguments."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from ._errors import InvalidArgumentError


class ArrowStream(Protocol):
    """Rows from pandas, Polars, PyArrow, DuckDB or anything else that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = ..., /) -> Any: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> Any: ...


Data: TypeAlias = ArrowStream | Any
"""An Arrow stream, or a list of dicts. Not every library's stubs say that its frames are one."""

Types: TypeAlias = ArrowSchema | Mapping[str, str]
"""An Arrow schema, or names and type names."""

Partition: TypeAlias = str | Mapping[str, Any]
"""Hive's name, ``"year=2013/month=1"``, or a value for each key."""

Partitions: TypeAlias = Sequence[Partition] | Mapping[str, Any]
"""A list of partitions, or a value or a list of values for any of the keys."""

Where: TypeAlias = str | Mapping[str, Any]
"""SQL text, or for each column a value or a list of values."""

AsOf: TypeAlias = int | datetime.datetime
"""A commit number, or a time with its zone."""

Replace: TypeAlias = Partitions | Literal["all", "dynamic"]


def listed(names: Iterable[str] | None) -> Iterable[str] | None:
    """One name stands for a list of it, not for a list of its letters."""
    return [names] if isinstance(names, str) else list(names) if isinstance(names, Iterator) else names


def checked_fallback(fallback: Literal["scan"] | None) -> str | None:
    if fallback not in (None, "scan"):
        raise InvalidArgumentError(f'fallback must be None or "scan", not {fallback!r}')
    return fallback
