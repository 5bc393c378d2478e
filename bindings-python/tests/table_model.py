"""A table's definition in plain values, and its rows in DuckDB, for `test_random_histories.py`.

DuckDB holds one flat column for each column and nested field, named by its id, so that a rename cannot mislead it.
A struct, list or map holds structs, and its own flat column tells whether it has one.
"""

import dataclasses
import itertools
from dataclasses import dataclass

import duckdb
import pyarrow as pa

import txnstore

WHOLE = ["0", "1", "2", "7", "100"]
FLOATS = [*WHOLE, "0.5", "-2.25", "nan", "inf"]
DAYS = ["1969-12-31", "2020-02-29", "2024-12-30"]
#: Each type as Arrow and DuckDB have it, with some of its values.
TYPES = {
    "int8": (pa.int8(), "tinyint", [*WHOLE, "-128"]),
    "uint8": (pa.uint8(), "utinyint", [*WHOLE, "255"]),
    "int16": (pa.int16(), "smallint", [*WHOLE, "-300"]),
    "int32": (pa.int32(), "integer", [*WHOLE, "-1", str(2**31 - 1)]),
    "uint32": (pa.uint32(), "uinteger", [*WHOLE, str(2**32 - 1)]),
    "int64": (pa.int64(), "bigint", [*WHOLE, "-1", str(2**40), str(2**53 + 1)]),
    "float32": (pa.float32(), "float", FLOATS),
    "float64": (pa.float64(), "double", [*FLOATS, "0.1"]),
    "decimal(9,2)": (pa.decimal128(9, 2), "decimal(9,2)", [*WHOLE, "-2.25"]),
    "decimal(18,2)": (pa.decimal128(18, 2), "decimal(18,2)", [*WHOLE, "0.5", str(2**40)]),
    "decimal(24,4)": (pa.decimal128(24, 4), "decimal(24,4)", [*WHOLE, "0.5", "0.0625"]),
    "date": (pa.date32(), "date", DAYS),
    "timestamp[ms]": (pa.timestamp("ms"), "timestamp_ms", [*DAYS, "2020-02-29 23:30:59.125"]),
    "timestamp[us]": (pa.timestamp("us"), "timestamp", [*DAYS, "2020-02-29 23:30:59.125001"]),
    "string": (pa.string(), "text", ["", "a", "ab", "é", "k7", "z" * 40]),
    "bool": (pa.bool_(), "boolean", ["true", "false"]),
}
INTEGERS = [name for name in TYPES if "int" in name]
DECIMALS = [name for name in TYPES if "decimal" in name]
MOMENTS = ["date", "timestamp[ms]", "timestamp[us]"]
FAMILIES = [[*INTEGERS, "float32", "float64"], [*INTEGERS, *DECIMALS], MOMENTS]
NESTED = ["struct", "list", "map"]
INVALID, REPEATED = txnstore.InvalidArgumentError, txnstore.AlreadyExistsError


def relatives(kind):
    """The types that its values can be cast to, if they fit."""
    return sorted({kind}.union(*(family for family in FAMILIES if kind in family)))


@dataclass(frozen=True)
class Field:
    id: int
    name: str
    kind: str
    fields: tuple = ()

    but = dataclasses.replace

    @property
    def flat(self):
        return f"c{self.id}"

    @property
    def flat_type(self):
        return "boolean" if self.fields else TYPES[self.kind][1]

    @property
    def arrow(self):
        if not self.fields:
            return TYPES[self.kind][0]
        inner = pa.struct({field.name: field.arrow for field in self.fields})
        return {"struct": inner, "list": pa.list_(inner), "map": pa.map_(pa.string(), inner)}[self.kind]

    def nested(self, maps_as_lists=False):
        """SQL for its value."""
        if not self.fields:
            return self.flat
        inner = "{" + ", ".join(f"'{field.name}': {field.nested(maps_as_lists)}" for field in self.fields) + "}"
        if self.kind == "struct":
            return f"case when {self.flat} then {inner} end"
        if self.kind == "list":
            return f"case {self.flat} when true then [null, {inner}] when false then [] end"
        entries = f"case {self.flat} when true then [{{'key': 'k', 'value': {inner}}}] when false then [] end"
        return entries if maps_as_lists else f"map_from_entries({entries})"


def walk(fields, parents=()):
    """The path to each column and nested field."""
    for field in fields:
        yield (*parents, field)
        yield from walk(field.fields, (*parents, field))


def every(fields):
    return {path[-1].id: path[-1] for path in walk(fields)}


def dotted(path):
    return ".".join(field.name for field in path)


def edited(fields, edit):
    """`edit` gives a field's replacement, or None to drop it."""
    kept = filter(None, map(edit, fields))
    return tuple(field.but(fields=edited(field.fields, edit)) for field in kept)


def with_field(fields, parent, new):
    if parent is None:
        return (*fields, new)
    return edited(fields, lambda field: field.but(fields=(*field.fields, new)) if field.id == parent.id else field)


def with_kinds(fields, kinds):
    return edited(fields, lambda field: field.but(kind=kinds.get(field.id, field.kind)))


@dataclass(frozen=True)
class State:
    """It never changes, and nor does the table in DuckDB that `rows` names. The rules hold ids."""

    fields: tuple
    rows: str
    primary_key: tuple = ()
    not_null: frozenset = frozenset()
    sort_by: tuple = ()
    merge_on_read: bool = False

    but = dataclasses.replace

    @property
    def schema(self):
        return pa.schema({field.name: field.arrow for field in self.fields})

    def names(self, ids):
        return [every(self.fields)[id].name for id in ids]

    def with_fields(self, fields):
        """Without the rules of the columns that are gone."""
        ids = every(fields)
        sort_by = tuple(id for id in self.sort_by if id in ids)
        return self.but(fields=fields, not_null=self.not_null.intersection(ids), sort_by=sort_by)

    def select(self, where="true", maps_as_lists=False):
        columns = ", ".join(f'{field.nested(maps_as_lists)} as "{field.name}"' for field in self.fields)
        return f"select {columns} from {self.rows} where {where}"


class Oracle:
    def __init__(self):
        self.duck, self.numbers = duckdb.connect(config={"threads": 1}), itertools.count()
        #: The errors that the step in hand has given cause for. If there is any, it must be refused with one of them.
        self.refusals = set()

    def query(self, sql):
        return self.duck.execute(sql).fetchall()

    def count(self, source):
        return self.query(f"select count(*) from {source}")[0][0]

    def keep(self, sql):
        name = f"rows{next(self.numbers)}"
        self.duck.execute(f"create table {name} as {sql}")
        return name

    def arrow(self, state):
        return self.duck.sql(state.select()).to_arrow_table().cast(state.schema)

    def refuse_if_any(self, source, *errors):
        if self.count(source):
            self.refusals.update(errors)

    def refuse_repeats(self, rows, ids, *errors):
        columns = ", ".join(f"c{id}" for id in ids)
        self.refuse_if_any(f"(select 1 from {rows} group by {columns} having count(*) > 1)", *errors)

    def check_rules(self, state):
        if state.not_null:
            has_null = " or ".join(f"c{id} is null" for id in state.not_null)
            self.refuse_if_any(f"{state.rows} where {has_null}", INVALID)
        if state.primary_key:
            self.refuse_repeats(state.rows, state.primary_key, REPEATED)

    def loses_values(self, rows, old, new):
        if old.kind == new.kind:
            return False
        if new.kind not in relatives(old.kind):
            return self.count(f"{rows} where {old.flat} is not null") > 0
        back = f"try_cast(try_cast({old.flat} as {new.flat_type}) as {old.flat_type})"
        return self.count(f"{rows} where {back} is distinct from {old.flat}") > 0

    def fitted(self, source, fields):
        """The name of a table with the rows of `source` in these columns."""
        known, columns = every(source.fields), []
        for field in every(fields).values():
            old = known.get(field.id)
            if old and self.loses_values(source.rows, old, field):
                self.refusals.add(INVALID)
            value = field.flat if old and field.kind in relatives(old.kind) else "null"
            columns.append(f"try_cast({value} as {field.flat_type}) as {field.flat}")
        return self.keep(f"select {', '.join(columns)} from {source.rows}")

    def difference(self, found, sql):
        """Some of the rows that only one of them has."""
        if len(found) < 200:
            # Planning the queries below takes far longer.
            both = [found, self.duck.sql(sql).to_arrow_table()]
            ours, theirs = (sorted(map(repr, rows.to_pylist())) for rows in both)
            if ours == theirs:
                return []
        self.duck.register("found", found)
        extra, missing = f"from found except all ({sql})", f"({sql}) except all from found"
        if len(found) == self.count(f"({sql})") and not self.count(f"({extra})"):
            return []
        return self.query(f"select 'extra', * from ({extra}) union all select 'missing', * from ({missing}) limit 6")
