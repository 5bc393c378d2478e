"""SQL in which a snapshot's tables go by their names.

Each query gets a database of its own, with a view for each table that it names, since a relation looks its names up
again whenever it runs. They share one DuckDB, which takes far longer to start than most queries take.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from ._duckdb import Table, literal, name
from ._engine_files import EngineFiles
from ._errors import InvalidArgumentError, NotFoundError

if TYPE_CHECKING:
    from ._snapshot import Snapshot

_numbers = itertools.count()


class _Named(NamedTuple):
    """A table as a query names it, in lower case. The first two may be empty."""

    catalog: str
    schema: str
    table: str


class _Engine:
    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"python_enable_replacements": False})
        #: The databases of the queries that have gone. A finalizer may run anywhere, so it only notes them.
        self.unused: deque[str] = deque()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        cursor = self.connection.cursor()
        for _ in range(len(self.unused)):
            cursor.execute(f"detach {self.unused.pop()}")
        return cursor


@functools.cache
def _shared_engine(_process: int) -> _Engine:
    return _Engine()


def run(snapshot: Snapshot, query: str, params: Mapping[str, Any] | None) -> duckdb.DuckDBPyRelation:
    if not isinstance(query, str):
        raise InvalidArgumentError(f"the query must be SQL text, not a {type(query).__name__}")
    engine = _shared_engine(os.getpid())
    cursor = engine.cursor()
    tables, unknown = _find_tables(snapshot, _names_in(cursor, query))
    catalogs = {named.catalog for named in tables} - {""}
    if catalogs:
        # The catalogs' own names cannot be shared.
        engine = _Engine()
        cursor = engine.cursor()
    own = f"txnstore_{next(_numbers)}"
    cursor.execute("; ".join([*(f"attach ':memory:' as {name(catalog)}" for catalog in [own, *catalogs]), f"use {own}"]))
    # A relation keeps its cursor, and so the snapshot.
    weakref.finalize(cursor, _release, engine, own, snapshot).atexit = False

    for number, (named, files) in enumerate(tables.items()):
        _create_view(cursor, named._replace(catalog=named.catalog or own), files, f"{own}_{number}")
    try:
        return cursor.sql(query, params=dict(params) if params else None)
    except duckdb.CatalogException as error:
        refusals = (refusal for named, refusal in unknown.items() if named.table in str(error).partition("\n")[0].lower())
        raise next(refusals, error) from None


def _release(engine: _Engine, database: str, _snapshot: Snapshot) -> None:
    engine.unused.append(database)


def _names_in(cursor: duckdb.DuckDBPyConnection, query: str) -> set[_Named]:
    [(text,)] = cursor.execute(f"select json_serialize_sql({literal(query)})").fetchall()
    parsed = json.loads(text)
    if parsed["error"] and parsed["error_type"] == "parser":
        position = int(parsed.get("position", 0)) + 1
        raise InvalidArgumentError(f"the query, at character {position}: {parsed['error_message']}", context={"position": position})
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise InvalidArgumentError("sql runs one SELECT; change rows with a table's own methods")
    return set(_base_tables(parsed))


def _base_tables(tree: Any) -> Iterator[_Named]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            if node.get("type") == "BASE_TABLE":
                yield _Named(*(node[f"{part}_name"].lower() for part in _Named._fields))
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _find_tables(snapshot: Snapshot, names: set[_Named]) -> tuple[dict[_Named, EngineFiles], dict[_Named, Exception]]:
    """A name that is no table's may be that of a `with` clause, or of a file."""
    tables: dict[_Named, EngineFiles] = {}
    unknown: dict[_Named, Exception] = {}
    for named in names:
        try:
            tables[named] = EngineFiles.choose(snapshot, ".".join(filter(None, named)))
        except (NotFoundError, InvalidArgumentError) as error:
            unknown[named] = error.with_traceback(None)
    return tables, unknown


def _create_view(cursor: duckdb.DuckDBPyConnection, named: _Named, files: EngineFiles, spare_name: str) -> None:
    table, parts = Table(files), []
    if files.direct:
        parts.append(table.query_of_direct())
    if files.rest or not files.direct:
        cursor.register(spare_name, table.rest())
        parts.append(f"select {table.columns_of_rest()} from temp.main.{spare_name}")
    schema = f"{name(named.catalog)}.{name(named.schema or 'main')}"
    cursor.execute(f"create schema if not exists {schema}; create view {schema}.{name(named.table)} as {' union all '.join(parts)}")
