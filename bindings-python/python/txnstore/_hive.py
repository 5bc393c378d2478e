"""Hive's snapshot texts and directory rules, for engines that keep their own files."""

from __future__ import annotations

from collections.abc import Iterable

from . import _native
from ._results import Record
from ._types import listed
from .operations import TxnList, WriteIdList


class Directories(Record):
    """A partition's entries as one reader sees them. Those that it cannot see yet are in no list."""

    read: list[str]
    """The base or the original files, and then the deltas in order."""
    obsolete: list[str]
    """What a base or a wider delta has replaced, for this reader."""
    aborted: list[str]
    """What aborted writes and compactions left."""


class Accuracy(Record):
    """Which figures are accurate."""

    basic: bool
    """The counts of rows, files and bytes."""
    columns: list[str]


def parse_column_stats_accurate(text: str) -> Accuracy:
    """Reads Hive's ``COLUMN_STATS_ACCURATE``."""
    return Accuracy(_native.parse_accuracy(text))


def format_column_stats_accurate(basic: bool, columns: Iterable[str] = ()) -> str:
    """Writes Hive's ``COLUMN_STATS_ACCURATE``."""
    return _native.format_accuracy({"basic": basic, "columns": listed(columns)})


def select_directories(listing: Iterable[str], valid_write_ids: str, valid_txns: str | None = None) -> Directories:
    """Sorts the names in a partition's directory by Hive's rules.

    Args:
        valid_write_ids: The ``text`` of ``get_valid_write_ids``.
        valid_txns: The ``text`` of ``get_open_txns``, which tells the compactions that count.
            Without it, every one does.

    Raises:
        NotFoundError: The files that the snapshot needs have been compacted and cleaned.
    """
    return Directories(_native.select_directories(listing, valid_write_ids, valid_txns))


def parse_valid_write_ids(text: str) -> WriteIdList:
    """Reads Hive's ``db.table:hwm:minOpen:open:aborted``."""
    return WriteIdList(_native.parse_snapshot(text, True))


def parse_valid_txns(text: str) -> TxnList:
    """Reads Hive's ``hwm:minOpen:open:aborted``."""
    return TxnList(_native.parse_snapshot(text, False))
