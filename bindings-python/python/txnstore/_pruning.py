"""Which columns a query needs, and which files can match its filter.

PyArrow tests each expression against all that it is told of a file, so it is told only of the columns in the filter.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import dataset, fs

from ._file_reader import File, FileReader

# Each further column costs PyArrow a pass over the whole filter, for each file.
_MOST_COLUMNS_PRUNED_BY = 32

# A smaller file is read whole, which saves fetching its footer twice.
_BYTES_WORTH_NARROWING = 1 << 20


def mentioned(names: Iterable[str], text: str) -> list[str]:
    """The names that expressions with this text may refer to. PyArrow has no way to list just those that they do."""
    if "FieldPath(" in text:
        return list(names)
    words = set(re.findall(r"\w+", text))
    return [name for name in names if (name in words if re.fullmatch(r"\w+", name) else name in text)]


def all_of(guarantees: Iterable[Any]) -> Any:
    known = [guarantee for guarantee in guarantees if guarantee is not None]
    return functools.reduce(operator.and_, known) if known else None


class Pruner:
    """Files, or row groups, go by their row in `facts`, whose structs are named by their columns' places."""

    def __init__(self, schema: pa.Schema, keys: list[str], facts: Any) -> None:
        self._schema, self._facts = schema, facts
        self._others = [name for name in schema.names if name not in keys]
        self._bounds: dict[str, list[Any]] = {}
        by_key = [list(_key_guarantees(dataset.field((key,)), self._facts_of(key))) for key in keys]
        #: For each file, the values of its partition keys as an expression.
        self.partitions = [all_of(values[file] for values in by_key) for file in range(facts.num_rows)]
        self._by_partition = _index(schema, enumerate(self.partitions))

    def matching(self, wanted: Any) -> Sequence[int]:
        if wanted is None:
            return range(len(self.partitions))
        files, text = _matching(self._by_partition, wanted), str(wanted)
        columns = [self._guarantees(name, text) for name in mentioned(self._others, text)[:_MOST_COLUMNS_PRUNED_BY]]
        if not columns:
            return files
        known = ((file, all_of(column[file] for column in [self.partitions, *columns])) for file in files)
        return _matching(_index(self._schema, known), wanted)

    def _facts_of(self, name: str) -> Any:
        return self._facts[str(self._schema.get_field_index(name))]

    def _guarantees(self, name: str, text: str) -> list[Any]:
        data_type, facts = self._schema.field(name).type, self._facts_of(name)
        if pa.types.is_struct(data_type):
            # PyArrow fails on a field of a struct that it is told is NULL, so it is told so of the fields.
            leaves = list(_leaves((name,), data_type, text))[:_MOST_COLUMNS_PRUNED_BY]
            is_null = all_of(dataset.field(leaf).is_null() for leaf in leaves)
            return [is_null if has_values is False else None for has_values in facts.field("has_values").to_pylist()]
        if name not in self._bounds:
            self._bounds[name] = list(_bound_guarantees(dataset.field((name,)), facts))
        return self._bounds[name]


def narrowed(files: list[File], wanted: Any, schema: pa.Schema, reader: FileReader) -> list[File]:
    """These files, the large ones with only the row groups that can match."""
    large = [file for file in files if file.size >= _BYTES_WORTH_NARROWING]
    if wanted is None or not large:
        return files
    facts: Any = reader.row_group_facts(large, mentioned(schema.names, str(wanted))[:_MOST_COLUMNS_PRUNED_BY])
    paths, places = facts["path"].to_pylist(), facts["row_group"].to_pylist()
    kept: dict[str, list[int]] = {file.path: [] for file in large}
    for row in Pruner(schema, [], facts).matching(wanted):
        kept[paths[row]].append(places[row])
    return [file._replace(row_groups=tuple(kept[file.path])) if file.path in kept else file for file in files]


def _index(schema: pa.Schema, guarantees: Iterable[tuple[int, Any]]) -> Any:
    """A dataset that is never read, whose paths are the files' numbers."""
    parquet, system = dataset.ParquetFileFormat(), fs.LocalFileSystem()
    fragments = [parquet.make_fragment(str(file), system, guarantee) for file, guarantee in guarantees]
    return dataset.FileSystemDataset(fragments, schema, parquet, system)


def _matching(index: Any, wanted: Any) -> list[int]:
    return sorted(int(fragment.path) for fragment in index.get_fragments(wanted))


def _leaves(path: tuple[str, ...], data_type: Any, text: str) -> Iterator[tuple[str, ...]]:
    if not pa.types.is_struct(data_type):
        yield path
        return
    fields = {field.name: field.type for field in data_type}
    for name in mentioned(fields, text):
        yield from _leaves((*path, name), fields[name], text)


def _key_guarantees(column: Any, facts: Any) -> Iterator[Any]:
    for value in facts.field("min"):
        yield column == value if value.is_valid else column.is_null()


def _bound_guarantees(column: Any, facts: Any) -> Iterator[Any]:
    is_null = column.is_null()
    has_nulls, has_values = facts.field("has_nulls").to_pylist(), facts.field("has_values").to_pylist()
    has_bounds = _engines_compare(facts.field("min").type)
    for file, (low, high) in enumerate(zip(facts.field("min"), facts.field("max"), strict=True)):
        if has_values[file] is False:
            yield is_null
        elif has_bounds and low.is_valid and high.is_valid:
            # PyArrow understands a bound only on its own, or or-ed with a test for NULL.
            above, below = column >= low, column <= high
            yield above & below if has_nulls[file] is False else (above | is_null) & (below | is_null)
        else:
            yield None


def _engines_compare(data_type: Any) -> bool:
    return not (isinstance(data_type, pa.BaseExtensionType) or data_type in (pa.null(), pa.float16()))
