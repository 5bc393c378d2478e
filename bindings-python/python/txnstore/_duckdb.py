"""A table as a DuckDB relation, through DuckDB's own Parquet reader where that is sure to be right."""

from __future__ import annotations

import functools
import re
from typing import Any

import duckdb

from . import _native
from ._engine_files import NULL_MARKER, EngineFiles, Kind

_WIDE_DECIMAL = re.compile(r"\bdecimal\((39|[4-7]\d),")
_NESTED = ("list<", "fixed_size_list<", "struct<", "map<")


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
    rows = rows.project(table.columns_of_rest()) if files.rest else rows.filter("false").project(", ".join(["null"] * len(files.types)))
    return connection.sql(table.query_of_direct()).union(rows)


class Table:
    """The SQL for a table's two parts: the files that DuckDB reads, and the rest, which it is given as Arrow."""

    def __init__(self, files: EngineFiles) -> None:
        self._files = files
        #: The columns that DuckDB can hold, each with the type that it is given in.
        self._held = {column: "float32" if own == "float16" else own for column, own in files.types.items() if not _is_beyond_duckdb(own)}
        # Parquet has no durations, so DuckDB sees integers.
        if any(type_name.startswith(_NESTED) and "duration[" in type_name for type_name in self._held.values()):
            files.read_none_directly()

    def rest(self) -> object:
        if not self._files.rest:
            return _NoRows(self._held if self._held and not self._files.direct else {"nothing": "bool"}, self._files)
        from ._duckdb_dataset import DatasetForDuckDB

        return DatasetForDuckDB(self._files, list(self._held))

    def columns_of_rest(self) -> str:
        def value(column: str, type_name: str) -> str:
            # DuckDB has PyArrow apply its filters on a bare column, and the two disagree on NaN and the like.
            is_plain = re.fullmatch(r"bool|u?int\d+|decimal\(.*|string|date|timestamp\[[mu]s.*", type_name)
            return name(column) if is_plain else f"case when {name(column)} is not null then {name(column)} end"

        return self._select_list({column: value(column, type_name) for column, type_name in self._held.items()})

    def query_of_direct(self) -> str:
        return " union all ".join(self._scan(kind, paths) for kind, paths in self._files.direct.items())

    def _scan(self, kind: Kind, paths: list[str]) -> str:
        values = {column: self._value_in_files(column, kind) for column in self._held}
        options = f"hive_partitioning = {bool(self._files.keys)}, hive_types_autocast = false, can_have_nan = {kind.has_bad_bounds}"
        return f"select {self._select_list(values)} from read_parquet([{', '.join(map(literal, paths))}], {options})"

    def _value_in_files(self, column: str, kind: Kind) -> str:
        type_name, value = self._held[column], name(column)
        if type_name == "null":
            return "null"
        if column in kind.missing:
            return f"cast(null as {self._types[column]})"
        if column in self._files.keys:
            text = f"nullif({value}, '{NULL_MARKER}')"
            is_zoned = type_name.startswith("timestamp") and "," in type_name
            return f"cast({text}{' || ' + literal('+00') if is_zoned else ''} as {self._types[column]})"
        match type_name:
            case "duration[ms]":
                return f"to_microseconds({value} * 1000)"
            case "duration[us]":
                return f"to_microseconds({value})"
            case "duration[ns]":
                refusal = f"error({literal(f'column {column!r} has nanoseconds, which an interval cannot hold')})"
                return f"to_microseconds(case when {value} % 1000 <> 0 then {refusal} else {value} // 1000 end)"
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


def _is_beyond_duckdb(type_name: str) -> bool:
    is_nested = type_name.startswith(_NESTED)
    return bool(_WIDE_DECIMAL.search(type_name) or (is_nested and re.search(r"[<:,](float16\b|duration\[ns)", type_name)))


class _NoRows:
    def __init__(self, types: dict[str, str], kept: object) -> None:
        self._rows, self._kept = _native.Rows(types), kept

    def __arrow_c_schema__(self) -> object:
        return self._rows.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self._rows.__arrow_c_stream__()
