"""Random writes, edits and alters, each with what the model makes of it."""

import itertools
from typing import NamedTuple

import pyarrow as pa

from random_sql import COMPARISONS, Sql, form
from table_model import (
    DECIMALS,
    INTEGERS,
    INVALID,
    MOMENTS,
    NESTED,
    REPEATED,
    TYPES,
    Field,
    State,
    dotted,
    edited,
    every,
    relatives,
    walk,
    with_field,
    with_kinds,
)

# Few, so that they are used again.
NAMES = list("abcdefgh")
ID, PART = 0, 1
#: For a column's type, types of data that `widen=True` gives it where the values need it.
WIDER = {
    **{kind: ["int64", "float64"] for kind in INTEGERS},
    "float32": ["float64"],
    "decimal(9,2)": ["decimal(18,2)", "decimal(24,4)"],
    "decimal(18,2)": ["decimal(24,4)"],
    "date": ["timestamp[us]"],
    "timestamp[ms]": ["timestamp[us]"],
}


class Step(NamedTuple):
    call: str
    arguments: dict
    after: State
    #: The rows inserted, updated and deleted, where the model tells.
    counts: tuple | None = None


def numbered(field, number):
    """SQL for a value that differs for each number, as far as the type allows."""
    if field.kind == "string":
        return f"'k' || {number}"
    if field.kind == "bool":
        return f"{number} % 2 = 0"
    if field.kind in MOMENTS:
        return f"date '1960-01-01' + cast({number} % 1000003 as integer)"
    limit = {"int8": 127, "uint8": 251, "int16": 32749}.get(field.kind, 9_999_991)
    return f"{number} % {limit}"


class Steps:
    """`sizes` are the numbers of rows that a write may have."""

    def __init__(self, chance, oracle, sizes, is_partitioned):
        self.chance, self.oracle, self.sizes = chance, oracle, sizes
        self.fixed = {PART} if is_partitioned else set()
        self.ids, self.rows_made = itertools.count(2), 0
        # Sparse keys get a Bloom filter.
        self.stride = chance.choice([1, 37])

    def sometimes(self, share):
        return self.chance.random() < share

    def some(self, values, most):
        values = list(values)
        return self.chance.sample(values, min(len(values), self.chance.randint(1, most)))

    def new_field(self, name, depth=0):
        if depth < 2 and self.sometimes(0.25):
            fields = tuple(self.new_field(inner, depth + 1) for inner in self.some(NAMES[:4], 3))
            return Field(next(self.ids), name, self.chance.choice(["struct", *NESTED]), fields)
        return Field(next(self.ids), name, self.chance.choice(list(TYPES)))

    def first_state(self, merge_on_read, is_keyed):
        fields = (
            Field(ID, "id", self.chance.choice(["int32", "int64", "string"])),
            Field(PART, "p", self.chance.choice(["int8", "string", "date"])),
            *map(self.new_field, NAMES[:4]),
        )
        key = self.chance.choice([(ID,), (ID,), (PART, ID)]) if is_keyed else ()
        not_null = frozenset([*key, *(self.some(self.ordered(fields), 1) if self.sometimes(0.4) else [])])
        sort_by = tuple(self.some(self.ordered(fields), 2)) if self.sometimes(0.5) else ()
        columns = ", ".join(f"null::{field.flat_type} as {field.flat}" for field in every(fields).values())
        return State(fields, self.oracle.keep(f"select {columns} limit 0"), key, not_null, sort_by, merge_on_read)

    def ordered(self, fields):
        return [field.id for field in fields if not field.fields]

    def literal(self, field):
        if field.id == PART:
            # Empty text has no directory.
            return f"'{self.chance.choice([value for value in TYPES[field.kind][2] if value][:3])}'"
        return f"'{self.chance.choice(['true', 'true', 'false'] if field.fields else TYPES[field.kind][2])}'"

    def data(self, state, fields, reuses_keys, on=()):
        """Most columns have few values in one write, so that its statistics decide much."""
        chance, size = self.chance, self.chance.choice(self.sizes)
        first = chance.randint(0, self.rows_made) if reuses_keys else self.rows_made
        gap = chance.choice([1, 1, 2, max(1, self.rows_made // max(size, 1))]) if reuses_keys else 1
        self.rows_made = max(self.rows_made, first + size * gap)
        number, columns = f"(({first} + i * {gap}) * {self.stride})", []
        for *parents, field in walk(fields):
            is_serial = field.id % 4 == 0 or field.id in {*state.primary_key, *on} - {PART}
            if is_serial and not field.fields:
                value = numbered(field, number)
            else:
                values = [self.literal(field) for _ in range(chance.choice([1, 2, 4]))]
                values += ["null"] * self.sometimes(0.02 if field.id in state.not_null else 0.4)
                pick = f"1 + cast(hash(i + {chance.getrandbits(30)}) % {len(values)} as integer)"
                value = f"cast([{', '.join(values)}] as {field.flat_type}[])[{pick}]"
            value = f"cast({value} as {field.flat_type})"
            columns.append(f"case when {parents[-1].flat if parents else 'true'} then {value} end as {field.flat}")
        source = f"select * from range({size}) _(i)" + " union all select 0" * self.sometimes(0.04)
        order = chance.choice(["i", "hash(i)"])
        return State(fields, self.oracle.keep(f"select {', '.join(columns)} from ({source}) order by {order}"))

    def incoming(self, state, reuses_keys, on=()):
        """Data that may lack columns, add some, or have other types: the state and the data as they fit together."""
        chance, fields, options = self.chance, state.fields, {}
        if self.sometimes(0.15) and (addition := self.addition(fields)):
            fields, options["add_columns"] = with_field(fields, *addition[1:]), True
        given = fields
        if self.sometimes(0.2):
            # Only what replaces no row may lack a nested field.
            paths = [path for path in walk(state.fields) if len(path) == 1 or (not on and len(path[-2].fields) > 1)]
            lacking = {chance.choice(paths)[-1].id} - {PART, *on}
            given = edited(given, lambda field: None if field.id in lacking else field)
            given = given if {field.id for field in given} - {PART} else fields
        if self.sometimes(0.25):
            narrow = [field for field in every(state.fields).values() if field.kind in WIDER and field.id != PART]
            given = with_kinds(given, {field.id: chance.choice(WIDER[field.kind]) for field in self.some(narrow, 2)})
            options["widen"] = self.sometimes(0.8)
        data = self.data(state, tuple(chance.sample(given, len(given))), reuses_keys, on)
        # Only a column in which the data has a value is sure to gain a field.
        values = self.oracle.arrow(data)
        filled = {field.id for field in data.fields if values[field.name].null_count < len(values)}
        known = {field.id: field for field in state.fields}
        fields = tuple(field if field.id in filled else known.get(field.id, field) for field in fields)
        own = every(fields)
        given = edited(data.fields, lambda field: field if field.id in own else None)
        data = data.but(fields=given)
        if options.get("widen"):
            parts = every([column for column in given if column.id in filled]).values()
            wider = [part for part in parts if self.oracle.loses_values(data.rows, part, own[part.id])]
            fields = with_kinds(fields, {part.id: part.kind for part in wider})
        if fields != state.fields:
            state = state.but(fields=fields, rows=self.oracle.fitted(state, fields))
        options["data"] = self.oracle.arrow(data)
        written = tuple(field for field in fields if field.id in every(given))
        return state, State(written, self.oracle.fitted(data, fields)), options

    def reachable(self, state):
        """What SQL can name."""
        paths = walk(state.fields)
        return [path for path in paths if not path[-1].fields and all(up.kind == "struct" for up in path[:-1])]

    def condition(self, state, depth=1):
        if depth and self.sometimes(0.4):
            template = self.chance.choice(["{} and {}", "{} or {}", "{} and not {}"])
            return form(template, self.condition(state, depth - 1), self.condition(state, depth - 1))
        path = self.chance.choice(self.reachable(state))
        field, column = path[-1], Sql(dotted(path), path[-1].flat)
        start = self.chance.randint(0, self.rows_made)
        end = start + self.chance.choice([0, 2, self.rows_made // 5])

        def value(sql):
            [(text,)] = self.oracle.query(f"select cast(cast({sql} as {field.flat_type}) as text)")
            if field.kind in [*INTEGERS, *DECIMALS]:
                return Sql(text, text)
            kind = {"float32": "double", "timestamp[ms]": "timestamp"}.get(field.kind, field.flat_type)
            return Sql(*[f"cast('{text}' as {kind})"] * 2)

        if self.sometimes(0.1):
            return form("{} is null", column)
        if field.kind in INTEGERS and self.sometimes(0.3):
            return form(f"{{}} % {self.chance.choice([2, 3, 101])} = 1", column)
        if field.id % 4 == 0 or field.id in state.primary_key:
            ends = [value(numbered(field, number * self.stride)) for number in [start, end]]
            return form(self.chance.choice(["{} between {} and {}", "{} in ({}, {})"]), column, *ends)
        return form(f"{{}} {self.chance.choice(['=', '=', *COMPARISONS])} {{}}", column, value(self.literal(field)))

    def with_rows(self, state, *parts):
        return state.but(rows=self.oracle.keep(" union all ".join(f"({part})" for part in parts)))

    def append(self, state):
        state, data, options = self.incoming(state, reuses_keys=self.sometimes(0.15))
        after = self.with_rows(state, f"from {state.rows}", f"from {data.rows}")
        return Step("append", options, after, (len(options["data"]), 0, 0))

    def overwrite(self, state):
        state, data, options = self.incoming(state, reuses_keys=self.sometimes(0.5))
        kept = "false"
        if self.fixed:
            options["partitions"] = self.chance.choice(["all", "dynamic", "dynamic", "dynamic"])
            if options["partitions"] == "dynamic":
                kept = f"not exists (from {data.rows} new where new.c{PART} is not distinct from old.c{PART})"
        after = self.with_rows(state, f"from {state.rows} old where {kept}", f"from {data.rows}")
        return Step("overwrite", options, after)

    def replace_schema(self, state):
        """A column that keeps its name is the same column."""
        needed = {*self.fixed, *state.primary_key}
        fields = [field for field in state.fields if field.id in needed or self.sometimes(0.7)]
        names = {field.name for field in state.fields}
        fields += map(self.new_field, self.some([name for name in [*NAMES, "x", "y"] if name not in names], 2))
        leaves = [field for field in every(fields).values() if not field.fields and field.id not in self.fixed]
        kinds = {field.id: self.chance.choice(relatives(field.kind)) for field in self.some(leaves, 2)}
        fields = with_kinds(self.chance.sample(fields, len(fields)), kinds)
        data = self.data(state, fields, reuses_keys=True)
        options = {"data": self.oracle.arrow(data), "replace_schema": True, "partitions": "all" if self.fixed else None}
        return Step("overwrite", options, state.with_fields(fields).but(rows=data.rows))

    def delete(self, state):
        where = self.condition(state)
        after = self.with_rows(state, f"from {state.rows} where {where.theirs} is not true")
        return Step("delete", {"where": where.ours}, after, (0, 0, self.lost(state, after)))

    def delete_keys(self, state):
        on = self.join_columns(state)
        keys = self.data(state, tuple(field for field in state.fields if field.id in on), True, on)
        after = self.with_rows(state, f"from {state.rows} old anti join {keys.rows} new on {same(on)}")
        return Step("delete", {"where": self.oracle.arrow(keys)}, after, (0, 0, self.lost(state, after)))

    def lost(self, before, after):
        return self.oracle.count(before.rows) - self.oracle.count(after.rows)

    def update(self, state):
        where, ours, theirs = self.condition(state), {}, []
        for path in self.some(self.reachable(state), 2):
            field = path[-1]
            twins = [other for other in self.reachable(state) if other[-1].kind == field.kind and field.id != PART]
            if twins and self.sometimes(0.4):
                other = self.chance.choice(twins)
                value = Sql(dotted(other), other[-1].flat)
            elif self.sometimes(0.15):
                value = Sql("null", "null")
            else:
                kind = "timestamp" if field.kind == "timestamp[ms]" else field.flat_type
                value = Sql(*[f"cast({self.literal(field)} as {kind})"] * 2)
            if len(path) > 1:
                where = form("{} and {}", where, Sql(f"{dotted(path[:-1])} is not null", path[-2].flat))
            ours[dotted(path)] = value.ours
            theirs.append(f"{field.flat} = {value.theirs}")
        after = self.with_rows(state, f"from {state.rows}")
        [(count,)] = self.oracle.query(f"update {after.rows} set {', '.join(theirs)} where {where.theirs}")
        return Step("update", {"expressions": ours, "where": where.ours}, after, (0, count, 0))

    def join_columns(self, state):
        if state.primary_key and self.sometimes(0.85):
            return state.primary_key
        ids = self.ordered(state.fields)
        return (ID,) if ID in ids and self.sometimes(0.7) else tuple(self.some(ids, 2))

    def joined(self, state):
        on = self.join_columns(state)
        state, data, options = self.incoming(state, reuses_keys=True, on=on)
        options["on"] = None if on == state.primary_key else state.names(on)
        self.oracle.refuse_repeats(data.rows, on, INVALID, REPEATED)
        # That is refused already, and a join of many repeats would be huge.
        distinct = f"(select distinct on ({', '.join(f'c{id}' for id in on)}) * from {data.rows})"
        return state, data.but(rows=distinct), options, same(on)

    def upsert(self, state):
        state, data, options, matches = self.joined(state)
        for id in {field.id for field in state.fields} - set(every(data.fields)):
            replaced = f"{state.rows} old semi join {data.rows} new on {matches}"
            self.oracle.refuse_if_any(f"(from {replaced}) where c{id} is not null", INVALID)
        kept = f"from {state.rows} old anti join {data.rows} new on {matches}"
        return Step("upsert", options, self.with_rows(state, kept, f"from {data.rows}"))

    def merge(self, state):
        # A new column that the merge's SQL names would not be written.
        known = {field.id for field in state.fields}
        state, data, options, matches = self.joined(state)
        options["insert"], deletes = self.sometimes(0.8), "false"
        if self.sometimes(0.4) and (paths := [path for path in self.reachable(data) if path[0].id in known]):
            path = self.chance.choice(paths)
            options["delete_if"], deletes = f"source.{dotted(path)} is null", f"new.{path[-1].flat} is null"
        given = every(data.fields)
        values = ", ".join(f"{'new' if id in given else 'old'}.c{id}" for id in every(state.fields))
        pairs = f"{state.rows} old join {data.rows} new on {matches}"
        inserted = (
            f"{data.rows} new anti join {state.rows} old on {matches} where {options['insert']} and not {deletes}"
        )
        kept = f"from {state.rows} old anti join {data.rows} new on {matches}"
        after = self.with_rows(state, kept, f"select {values} from {pairs} where not {deletes}", f"from {inserted}")
        counts = map(self.oracle.count, [inserted, f"{pairs} where not {deletes}", f"{pairs} where {deletes}"])
        return Step("merge", options, after, tuple(counts))

    def restore(self, state, when, then):
        if self.sometimes(0.5):
            return Step("restore", {**when, "schema": True}, then)
        return Step("restore", when, state.but(rows=self.oracle.fitted(then, state.fields)))

    def addition(self, fields):
        """The name that `alter` is given, the parent and the field."""
        path = self.chance.choice([(), (), *(path for path in walk(fields) if path[-1].fields)])
        taken = {field.name for field in (path[-1].fields if path else fields)}
        if free := [name for name in NAMES if name not in taken]:
            field = self.new_field(self.chance.choice(free[:2]), len(path))
            return dotted([*path, field]), path[-1] if path else None, field
        return None

    def alter(self, state):
        """Its parts come in the order in which they are applied."""
        parts, options, after = [self.rename, self.drop, self.add, self.cast, self.rules], {}, state
        chosen = self.some(parts, self.chance.choice([1, 2, 4]))
        for part in parts:
            if part in chosen and not self.oracle.refusals:
                after = part(after, options)
        if not options:
            after = self.rules(after, options)
        options |= {part: pa.schema(options[part]) for part in ["add", "cast"] if part in options}
        return Step("alter", options, after.but(rows=self.oracle.fitted(state, after.fields)))

    def target(self, paths):
        """Now and then a partition key, which must be refused."""
        paths = [path for path in paths if path[-1].id not in self.fixed or self.sometimes(0.1)]
        path = self.chance.choice(paths) if paths else None
        if path and path[-1].id in self.fixed:
            self.oracle.refusals.add(INVALID)
        return path

    def rename(self, state, options):
        *parents, field = self.target(walk(state.fields))
        siblings = {other.name: other for other in (parents[-1].fields if parents else state.fields)}
        name = self.chance.choice([name for name in [*NAMES, "id"] if name != field.name])
        names, options["rename"] = {field.id: name}, {dotted([*parents, field]): name}
        if other := siblings.get(name):
            if self.sometimes(0.9):
                names[other.id] = options["rename"][dotted([*parents, other])] = field.name
            else:
                self.oracle.refusals.add(INVALID)
                return state
        return state.but(fields=edited(state.fields, lambda field: field.but(name=names.get(field.id, field.name))))

    def drop(self, state, options):
        def may_go(path):
            others = [field for field in state.fields if field != path[0] and field.id != PART and not field.fields]
            return len(path[-2].fields) > 1 if len(path) > 1 else bool(others)

        if not (path := self.target(filter(may_go, walk(state.fields)))):
            return state
        *parents, gone = path
        options["drop"] = [dotted(path)]
        if gone.id in state.primary_key:
            if self.sometimes(0.5):
                self.oracle.refusals.add(INVALID)
                return state
            state, options["primary_key"] = state.but(primary_key=()), []
        fields = edited(state.fields, lambda field: None if field.id == gone.id else field)
        if self.sometimes(0.5):
            again = self.new_field(gone.name, len(parents))
            again = again if gone.fields or self.sometimes(0.3) else gone.but(id=again.id)
            options["add"] = {dotted(path): again.arrow}
            fields = with_field(fields, parents[-1] if parents else None, again)
        return state.with_fields(fields)

    def add(self, state, options):
        if not (addition := self.addition(state.fields)):
            return state
        name, parent, field = addition
        options.setdefault("add", {})[name] = field.arrow
        return state.but(fields=with_field(state.fields, parent, field))

    def cast(self, state, options):
        paths = [path for path in walk(state.fields) if len(relatives(path[-1].kind)) > 1]
        kinds, options["cast"] = {}, {}
        for path in self.some(paths, 2):
            field = path[-1]
            kinds[field.id] = kind = self.chance.choice([kind for kind in relatives(field.kind) if kind != field.kind])
            options["cast"][dotted(path)] = TYPES[kind][0]
            signed = ["int8", "int16", "int32", "int64"]
            is_wider = field.kind in signed and kind in signed[signed.index(field.kind) :]
            if field.id in self.fixed and not is_wider:
                self.oracle.refusals.add(INVALID)
        return state.but(fields=with_kinds(state.fields, kinds))

    def rules(self, state, options):
        ids = self.ordered(state.fields)
        for rule in self.some(["merge_on_read", "primary_key", "not_null", "sort_by"], 2):
            if rule == "merge_on_read":
                options[rule] = not state.merge_on_read
                state = state.but(merge_on_read=options[rule])
                continue
            likely = [id for id in ids if id % 4 == 0] if rule != "sort_by" and self.sometimes(0.7) else ids
            chosen = () if self.sometimes(0.3) else tuple(self.some(likely, 2))
            options[rule] = state.names(chosen)
            state = state.but(**{rule: frozenset(chosen) if rule == "not_null" else chosen})
        return state.but(not_null=state.not_null.union(state.primary_key))


def same(ids):
    return " and ".join(f"old.c{id} is not distinct from new.c{id}" for id in ids)
