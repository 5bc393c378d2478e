"""Which of a snapshot's files an engine reads by itself, and which txnstore reads for it.

An engine is given a file only if it is on this machine, all its rows count, and its footer and its path are sure to be
read as the table means them. It takes the partition keys from the paths, so that it skips partitions too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import InvalidArgumentError
from ._file_reader import Doubts, File, FileReader, Listing
from ._types import Partitions, Where, listed

if TYPE_CHECKING:
    from ._snapshot import Snapshot

# What engines take for a pattern in a path.
_WILDCARDS = re.compile(r"[*?\[\]{}\\]")

# Engines take these for NULL, and may not read such a year.
_ODD_TEXT = re.compile(r"(?i)null|")
_USUAL_DATE = re.compile(r"(?!0000)\d{4}-\d\d-\d\d( .*)?")

_NULL_MARKER = "__HIVE_DEFAULT_PARTITION__"


class Kind(NamedTuple):
    """What some files have in common, so that an engine reads them in one scan."""

    #: The columns that they lack, and the partition keys that are NULL.
    all_null: frozenset[str]
    #: Whether their bounds for floats must be ignored.
    has_bad_bounds: bool


@dataclass
class EngineFiles:
    snapshot: Snapshot
    listing: Listing
    reader: FileReader
    #: The type names of the columns that are wanted, in order.
    types: dict[str, str]
    keys: list[str]
    direct: dict[Kind, list[str]] = field(default_factory=dict)
    #: The places in the listing of the other files.
    rest: list[int] = field(default_factory=list)

    @classmethod
    def choose(
        cls,
        snapshot: Snapshot,
        table: str,
        columns: Iterable[str] | None = None,
        partitions: Partitions | None = None,
        where: Where | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> EngineFiles:
        store = snapshot._store
        listing = Listing.of(snapshot._native.file_facts(table, partitions, where, params), where, params)
        reader = FileReader(listing.definition, store._native, store._doubts, snapshot._native)
        all_types = listing.definition.types
        names = (
            all_types
            if columns is None
            else snapshot.scan(table, columns=listed(columns), partitions=[])._native.names()
        )
        if not names:
            raise InvalidArgumentError(
                f"an engine needs a column to read, and {table} has none yet, or none was chosen"
            )
        chosen = cls(
            snapshot, listing, reader, {name: all_types[name] for name in names}, listing.definition.partition_keys
        )

        key_types = [all_types[key] for key in chosen.keys]
        plain = [place for place, file in enumerate(listing.files) if _has_plain_path(file, chosen.keys, key_types)]
        doubts = dict(zip(plain, reader.doubts([listing.files[place] for place in plain]), strict=True))
        for place, file in enumerate(listing.files):
            kind = chosen._kind_of(file, doubts.get(place))
            if kind is None:
                chosen.rest.append(place)
            else:
                chosen.direct.setdefault(kind, []).append(file.path)
        return chosen

    def read_none_directly(self) -> None:
        self.direct, self.rest = {}, list(range(len(self.listing.files)))

    @property
    def may_lose_files(self) -> bool:
        """If so, each query must begin with :meth:`explain_missing`."""
        return bool(self.direct) and self.reader.is_watching

    def explain_missing(self) -> None:
        self.reader.explain_missing(path for paths in self.direct.values() for path in paths)

    def _kind_of(self, file: File, doubts: Doubts) -> Kind | None:
        if doubts is None or any(why in ("stored", "key") for _, why in doubts):
            return None
        missing = [name for name, why in doubts if why == "missing"]
        # Polars 1 lets a NULL key that it has parsed itself pass any comparison.
        null_keys = [key for key in self.keys if f"{key}={_NULL_MARKER}" in file.partition.split("/")]
        return Kind(frozenset(missing + null_keys), any(why == "float_bounds" for _, why in doubts))


def _has_plain_path(file: File, keys: list[str], key_types: list[str]) -> bool:
    if file.is_partial or not file.path.startswith("/") or _WILDCARDS.search(file.path):
        return False
    if not keys:
        return True
    segments = [segment for segment in file.path.split("/") if "=" in segment]
    if "/".join(segments) != file.partition:
        return False
    return all(map(_is_plain_segment, segments, keys, key_types))


def _is_plain_segment(segment: str, key: str, type_name: str) -> bool:
    name, _, value = segment.partition("=")
    if name != key or type_name == "null":
        return False
    if type_name.startswith(("date", "timestamp")):
        return value == _NULL_MARKER or bool(_USUAL_DATE.fullmatch(value))
    return not _ODD_TEXT.fullmatch(value)
