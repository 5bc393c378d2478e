"""SQL in which a snapshot's tables go by their names.

Each query gets a database of its own, with a view for each table that it names, since a relation looks its names up
again whenever it runs. They share one DuckDB, which takes far longer to start than most queries take.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import re
import weakref
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from ._duckdb import IS_DUCKDB_1, Table, literal, name
from ._engine_files import EngineFiles
from ._errors import InvalidArgumentError, NotFoundError

if TYPE_CHECKING:
    from ._snapshot import Snapshot

_numbers = itertools.count()

# DuckDB's own catalogs and schemas.
_RESERVED = {"temp", "system", "memory", "information_schema", "pg_catalog"}


class _Named(NamedTuple):
    """A table as a query names it, in lower case. The first two may be empty."""

    catalog: str
    schema: str
    table: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))


class _Engine:
    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"python_enable_replacements": False})
        #: The databases of the queries that have gone. A finalizer may run anywhere, so it only notes them.
        self.unused: deque[str] = deque()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        cursor = self.connection.cursor()
        # Another thread may take the last one.
        with contextlib.suppress(IndexError):
            while True:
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
    names = _names_in(cursor, query)
    tables, unknown = _find_tables(snapshot, names)
    _refuse_clashes(names, tables)
    catalogs = {named.catalog for named in tables} - {""}
    if catalogs:
        # The catalogs' own names cannot be shared.
        engine = _Engine()
        cursor = engine.cursor()
    own = f"txnstore_{next(_numbers)}"
    cursor.execute(
        "; ".join([*(f"attach ':memory:' as {name(catalog)}" for catalog in [own, *catalogs]), f"use {own}"])
    )
    # A relation keeps its cursor, and so the snapshot.
    weakref.finalize(cursor, _release, engine, own, snapshot).atexit = False

    for number, (named, files) in enumerate(tables.items()):
        _create_view(cursor, named._replace(catalog=named.catalog or own), files, f"{own}_{number}")
    try:
        return cursor.sql(_with_default_quoted(query), params=dict(params) if params else None)
    except (duckdb.CatalogException, duckdb.BinderException) as error:
        missing = re.search(r'(?:Table with name "?|Catalog ")(.+?)"? does not exist', str(error))
        for named, refusal in unknown.items():
            if missing and missing[1].lower() in (str(named), named.table, named.catalog):
                raise refusal from None
        raise


def _release(engine: _Engine, database: str, _snapshot: Snapshot) -> None:
    engine.unused.append(database)


def _with_default_quoted(query: str) -> str:
    """The namespace `default` is a keyword to DuckDB, yet a table gives its own name as `default.t`."""
    # DuckDB counts in bytes.
    text, tokens = query.encode(), duckdb.tokenize(query)
    starts = {start for start, kind in tokens if kind == duckdb.token_type.keyword}

    def quoted(word: re.Match[bytes]) -> bytes:
        return b'"' + word[0] + b'"' if word.start() in starts else word[0]

    return re.sub(rb"(?i)default(?=\s*\.)", quoted, text).decode()


def _names_in(cursor: duckdb.DuckDBPyConnection, query: str) -> set[_Named]:
    quoted = _with_default_quoted(query)
    parsing = (
        f"select tree, json_array_length(tree, 'statements') from (select json_serialize_sql({literal(quoted)}) tree)"
    )
    [(tree, statements)] = cursor.execute(parsing).fetchall()
    if statements is None and (failure := json.loads(tree))["error_type"] == "parser":
        position = _position(query, quoted, int(failure.get("position", 0)))
        message = f"the query, at character {position}: {failure['error_message']}"
        raise InvalidArgumentError(message, context={"position": position})
    if statements != 1:
        raise InvalidArgumentError("sql runs one SELECT; change rows with a table's own methods")
    # The whole tree of a long query is too deep for Python's parser.
    starts = (found.start() for found in re.finditer(r'\{"type":"BASE_TABLE"', tree))
    nodes = (json.JSONDecoder().raw_decode(tree, start)[0] for start in starts)
    return {_Named(*(node[f"{part}_name"].lower() for part in _Named._fields)) for node in nodes}


def _position(query: str, quoted: str, offset: int) -> int:
    """The character of the user's text, from 1, that is at this offset of the text that DuckDB was given."""
    before = quoted[:offset] if IS_DUCKDB_1 else quoted.encode()[:offset].decode(errors="ignore")
    position = 0
    for character in before:
        # The others are the quotes that were added.
        position += query.startswith(character, position)
    return position + 1


def _refuse_clashes(names: set[_Named], tables: Mapping[_Named, EngineFiles]) -> None:
    """DuckDB would fail on these names, or take one table for another."""
    for named in names:
        is_reserved = named in tables and not _RESERVED.isdisjoint([named.catalog, named.schema])
        # A bare name is looked up in the schema `main`.
        is_ambiguous = named[:2] == ("", "main") and named._replace(schema="") in names
        if is_reserved or is_ambiguous:
            raise InvalidArgumentError(f'DuckDB has its own meaning for {named}; quote the whole name, as "{named}"')


def _find_tables(snapshot: Snapshot, names: set[_Named]) -> tuple[dict[_Named, EngineFiles], dict[_Named, Exception]]:
    """A name that is no table's may be that of a `with` clause, or of a file."""
    tables: dict[_Named, EngineFiles] = {}
    unknown: dict[_Named, Exception] = {}
    for named in names:
        try:
            tables[named] = EngineFiles.choose(snapshot, str(named))
        except (NotFoundError, InvalidArgumentError) as error:
            unknown[named] = error.with_traceback(None)
    return tables, unknown


def _create_view(cursor: duckdb.DuckDBPyConnection, named: _Named, files: EngineFiles, spare_name: str) -> None:
    table, parts = Table(files), []
    if files.may_lose_files:
        cursor.register(f"{spare_name}_first", table.sentinel())
        parts.append(f"select {table.no_values()} from temp.main.{spare_name}_first where false")
    if files.direct:
        parts.append(table.query_of_direct())
    if files.rest or not files.direct:
        cursor.register(spare_name, table.rest())
        parts.append(f"select {table.columns_of_rest()} from temp.main.{spare_name}")
    schema = f"{name(named.catalog)}.{name(named.schema or 'main')}"
    cursor.execute(
        f"create schema if not exists {schema}; create view {schema}.{name(named.table)} as {' union all '.join(parts)}"
    )
