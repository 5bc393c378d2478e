"""What the handles give back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ._errors import InvalidArgumentError


class Record(dict[str, Any]):
    """A plain dict whose fields can also be read, typed, as attributes."""

    # Hidden from type checkers, so that they still catch a misspelt field.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            try:
                return self[name]
            except KeyError:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}") from None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.items())})"


@dataclass(frozen=True)
class Commit:
    """A transaction that has committed.

    Attributes:
        commit_number: Its place among the store's commits.
        rows: The rows that it wrote, and those that an edit deleted.
        inserted: The rows that it added.
        updated: The rows that an update, an upsert or a merge replaced.
        deleted: The rows that it removed, with those that it overwrote.
    """

    txn_id: int
    commit_number: int
    rows: int
    inserted: int = 0
    updated: int = 0
    deleted: int = 0


@dataclass(frozen=True)
class Statistic:
    """A named statistic, as in Gravitino.

    Attributes:
        value: ``None`` for a reserved one while it is stale.
        audit: ``creator``, ``created_ms``, ``last_modifier`` and ``last_modified_ms``.
    """

    name: str
    value: Any
    reserved: bool
    modifiable: bool
    audit: dict[str, Any]


def to_statistics(listed: dict[str, Any]) -> dict[str, Statistic]:
    return {name: Statistic(**fields) for name, fields in listed.items()}


class Progress(Record):
    """How far long work has come."""

    stage: Literal["compact", "clean", "analyze", "backup"]
    table: str
    done: int
    """The stage's finished steps, which are partitions or, when cleaning or backing up, tables."""
    total: int
    fraction: float
    """From 0 to 1, counting what is done of the current step."""


def reporter(progress: Callable[[Progress], object] | None) -> Callable[[dict[str, Any]], object] | None:
    if progress is None:
        return None
    if not callable(progress):
        raise InvalidArgumentError("progress must be a function that takes a Progress")
    return lambda fields: progress(Progress(fields))
