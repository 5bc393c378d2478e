"""A table as a DuckDB relation, through DuckDB's own Parquet reader where that is sure to be right."""

from __future__ import annotations

import functools
import re
from typing import Any

import duckdb

from . import _native
from ._engine_files import EngineFiles, Kind

_WIDE_DECIMAL = re.compile(r"\bdecimal\((39|[4-7]\d),")
_NESTED = ("list<", "fixed_size_list<", "struct<", "map<")

IS_DUCKDB_1 = duckdb.__version__.startswith("1.")

# DuckDB lacks the first, and reads the second from Parquet as microseconds.
_WIDENED = {"float16": "float32", "timestamp[ms]": "timestamp[us]"}


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def to_relation(files: EngineFiles, connection: duckdb.DuckDBPyConnection | None) -> duckdb.DuckDBPyRelation:
    """DuckDB keeps the Python objects that a relation reads, and those keep the snapshot."""
    connection = connection or duckdb.default_connection()
    table = Table(files)
    rows = connection.from_arrow(table.rest())
    if not files.direct:
        return rows.project(table.columns_of_rest())
    rows = rows.project(table.columns_of_rest()) if files.rest else rows.filter("false").project(table.no_values())
    direct = connection.sql(table.query_of_direct())
    if files.may_lose_files:
        direct = connection.from_arrow(table.sentinel()).filter("false").project(table.no_values()).union(direct)
    return direct.union(rows)


class Table:
    """The SQL for a table's two parts: the files that DuckDB reads, and the rest, which it is given as Arrow."""

    def __init__(self, files: EngineFiles) -> None:
        self._files = files
        #: The columns that DuckDB can hold, each with the type that it is given in.
        self._held = {
            column: _WIDENED.get(own, own) for column, own in files.types.items() if not _is_beyond_duckdb(own)
        }
        if any(map(_is_misread_from_parquet, self._held.values())):
            files.read_none_directly()

    def rest(self) -> object:
        if not self._files.rest:
            return _NoRows(self._held if self._held and not self._files.direct else {"nothing": "bool"}, self._files)
        from ._duckdb_dataset import DatasetForDuckDB

        given = {column: "int64" if _is_too_fine(own) else own for column, own in self._held.items()}
        return DatasetForDuckDB(self._files, given)

    def sentinel(self) -> object:
        """No rows, to stand first in a union. DuckDB asks for their schema before each query looks for the files."""
        return _NoRows({"nothing": "bool"}, self._files)

    def no_values(self) -> str:
        return ", ".join(f"null as {name(column)}" for column in self._files.types)

    def columns_of_rest(self) -> str:
        return self._select_list({column: self._value_in_rest(column) for column in self._held})

    def _value_in_rest(self, column: str) -> str:
        type_name, value = self._held[column], name(column)
        if _is_too_fine(type_name) and self._files.rest:
            return _from_nanoseconds(column, type_name)
        # DuckDB has PyArrow apply its filters on a bare column, and the two disagree on NaN and the like.
        # DuckDB 1 also fails on filters that it cannot translate, such as those that it derives from a join.
        is_plain = re.fullmatch(r"bool|u?int\d+|decimal\(.*|string|date|timestamp\[[mu]s.*", type_name)
        if is_plain and not IS_DUCKDB_1:
            return value
        # DuckDB 1 has no `case` for arrays.
        return f"[{value}][1]" if "fixed_size_list<" in type_name else f"case when {value} is not null then {value} end"

    def query_of_direct(self) -> str:
        return " union all ".join(self._scan(kind, paths) for kind, paths in self._files.direct.items())

    def _scan(self, kind: Kind, paths: list[str]) -> str:
        values = {column: self._value_in_files(column, kind) for column in self._held}
        source = (
            f"read_parquet([{', '.join(map(literal, paths))}], hive_partitioning = {bool(self._files.keys)}, "
            f"hive_types_autocast = false, can_have_nan = {kind.has_bad_bounds})"
        )
        return f"select {self._select_list(values)} from {source}"

    def _value_in_files(self, column: str, kind: Kind) -> str:
        type_name, value = self._held[column], name(column)
        if type_name == "null":
            return "null"
        if column in kind.all_null:
            return f"cast(null as {self._types[column]})"
        if column in self._files.keys:
            is_zoned = type_name.startswith("timestamp") and "," in type_name
            text = f"{value} || '+00'" if is_zoned else value
            return f"cast({text} as {self._types[column]})"
        match type_name:
            case "duration[ms]":
                return f"to_microseconds({value} * 1000)"
            case "duration[us]":
                return f"to_microseconds({value})"
            case "duration[ns]":
                return _from_nanoseconds(column, type_name)
        return f"cast({value} as {self._types[column]})" if "fixed_size_list<" in type_name else value

    def _select_list(self, values: dict[str, str]) -> str:
        """A column that DuckDB would round fails, but only in a query that uses it."""

        def refusal(column: str) -> str:
            message = f"DuckDB cannot hold column {column!r}, of type {self._files.types[column]}; leave it out"
            return f"cast(error({literal(message)}) as varchar)"

        return ", ".join(f"{values.get(column) or refusal(column)} as {name(column)}" for column in self._files.types)

    @functools.cached_property
    def _types(self) -> dict[str, str]:
        """As DuckDB has them from Arrow."""
        return dict(zip(self._held, _duckdb_types(tuple(self._held.values())), strict=True))


@functools.lru_cache
def _duckdb_types(type_names: tuple[str, ...]) -> list[str]:
    rows = _native.Rows({str(place): type_name for place, type_name in enumerate(type_names)})
    with duckdb.default_connection().cursor() as connection:
        return [str(found) for found in connection.from_arrow(rows).types]


def _is_too_fine(type_name: str) -> bool:
    """Whether it counts nanoseconds where DuckDB's type counts microseconds."""
    return type_name == "duration[ns]" or (IS_DUCKDB_1 and type_name.startswith("timestamp[ns,"))


def _from_nanoseconds(column: str, type_name: str) -> str:
    """Most such columns hold whole microseconds, so only a value that would be rounded fails."""
    refusal = f"error({literal(f'DuckDB cannot hold the nanoseconds in column {column!r}; leave it out')})"
    convert = "to_microseconds" if type_name == "duration[ns]" else "make_timestamptz"
    return f"{convert}(case when {name(column)} % 1000 <> 0 then {refusal} else {name(column)} // 1000 end)"


def _is_beyond_duckdb(type_name: str) -> bool:
    inner = re.findall(r"[<:,](float16\b|duration\[ns\]|timestamp\[ns,)", type_name)
    return bool(_WIDE_DECIMAL.search(type_name)) or any(part == "float16" or _is_too_fine(part) for part in inner)


def _is_misread_from_parquet(type_name: str) -> bool:
    if IS_DUCKDB_1 and ("time[ns]" in type_name or "timestamp[ns," in type_name):
        return True
    # Parquet has no durations, so DuckDB sees integers.
    return type_name.startswith(_NESTED) and "duration[" in type_name


class _NoRows:
    def __init__(self, types: dict[str, str], files: EngineFiles) -> None:
        self._rows, self._files = _native.Rows(types), files

    def __arrow_c_schema__(self) -> object:
        self._files.explain_missing()
        return self._rows.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._rows.__arrow_c_stream__()
