"""Random filters, deletes, updates and merges do to a table what they do to the same rows in DuckDB."""

import random

import duckdb
import pyarrow as pa
import pytest

import txnstore
from random_sql import ARRAYS, KEYS, POOLS, Generator, for_duckdb, random_rows
from support import SOAK

SEEDS = range(300 if SOAK else 1)
AGGREGATES = [
    "count(*)",
    "count(text)",
    "sum(int64)",
    "sum(price)",
    "min(int8)",
    "max(uint32)",
    "min(day)",
    "max(part)",
]
#: Seeds take them in turn. `test_random_histories.py` has more kinds, and fewer types.
KINDS = [{}, {"merge_on_read": True, "sort_by": ["text", "double"]}]


class Twins:
    def __init__(self, store, seed, **rules):
        self.chance, self.duck = random.Random(seed), duckdb.connect()
        # Or it may rewrite a sum that overflows into one that does not.
        self.duck.execute("set timezone = 'UTC'; set threads = 1; pragma disable_optimizer")
        longest = max(map(len, ARRAYS.values()))
        pool = {
            name: values.take([min(place, len(values) - 1) for place in range(longest)])
            for name, values in ARRAYS.items()
        }
        self.load("pool", pa.table({"place": range(longest), **pool}))
        schema = random_rows(self.chance, []).schema
        self.table = store.create_table("t", schema=schema, partition_keys=KEYS, **KINDS[seed % 2], **rules)
        self.next_id = 0
        self.load("t", self.table.to_arrow())
        for _ in range(10):
            self.append()
        if self.table.merge_on_read:
            self.table.delete("id % 11 = 3")
            self.duck.execute("delete from t where id % 11 = 3")

    def load(self, name, rows):
        self.duck.register("rows", for_duckdb(rows))
        self.duck.execute(f"create or replace table {name} as from rows")

    def append(self):
        rows = random_rows(self.chance, range(self.next_id, self.next_id + 8))
        self.next_id += 8
        self.table.append(rows)
        self.load("added", rows)
        self.duck.execute("insert into t from added")

    def query(self, sql):
        return self.duck.execute(sql).fetchall()

    def fails_alike(self, generator):
        """Whether a part of the SQL fails in some row. If so it does in both, though a whole may never ask that row."""
        for part in generator.fallible:
            ours = f"length(cast({part.ours} as text)) < 0"
            try:
                self.query(f"select {part.theirs} from t")
            except (duckdb.OutOfRangeException, duckdb.ConversionException, duckdb.InvalidInputException):
                with pytest.raises(txnstore.InvalidArgumentError, match=r"outside the range|division by zero"):
                    self.table.scan(columns=["id"], where=ours, params=generator.params).to_arrow()
                return True
        return False

    def require_same_rows(self, what):
        self.load("found", self.table.to_arrow())
        assert self.query("(from t except all from found) union all (from found except all from t)") == [], what
        answers = self.table.aggregate(AGGREGATES, **({"fallback": "scan"} if self.table.merge_on_read else {}))
        assert tuple(answers.values()) == self.query(f"select {', '.join(AGGREGATES)} from t")[0], what


@pytest.fixture(params=SEEDS, name="seed")
def each_seed(request):
    return request.param


def test_filters(memory, seed):
    twins, answered, matched = Twins(memory, seed), 0, 0
    for _ in range(250):
        generator = Generator(twins.chance)
        where = generator.condition(twins.chance.randrange(4))
        if twins.fails_alike(generator):
            continue
        options = {"where": where.ours, "params": generator.params}
        expected = [row for (row,) in twins.query(f"select id from t where {where.theirs} order by id")]
        assert sorted(twins.table.scan(columns=["id"], **options).to_arrow()["id"].to_pylist()) == expected, options
        matched += 0 < len(expected) < twins.next_id

        [totals] = twins.query(f"select {', '.join(AGGREGATES)} from t where {where.theirs}")
        try:
            answers = twins.table.aggregate(AGGREGATES, **options)
            answered += 1
        except txnstore.StatsUnavailableError:
            answers = twins.table.aggregate(AGGREGATES, fallback="scan", **options)
        assert tuple(answers.values()) == totals, options
    assert answered > 10
    assert matched > 100


def test_deletes_and_updates(memory, seed):
    twins, changed = Twins(memory, seed, primary_key=["id"] if seed % 2 else []), 0
    for turn in range(24):
        generator = Generator(twins.chance)
        where, sets = generator.condition(2), generator.assignments() if turn % 3 else {}
        if twins.fails_alike(generator):
            continue
        if sets:
            expressions = {name: sql.ours for name, sql in sets.items()}
            commit = twins.table.update(expressions=expressions, where=where.ours, params=generator.params)
            [(count,)] = twins.query(f"update t set {assigned(sets)} where {where.theirs}")
            assert (commit.inserted, commit.updated, commit.deleted) == (0, count, 0)
        else:
            commit = twins.table.delete(f"id % 3 = 0 and {where.ours}", params=generator.params)
            [(count,)] = twins.query(f"delete from t where id % 3 = 0 and {where.theirs}")
            assert (commit.inserted, commit.updated, commit.deleted) == (0, 0, count)
            twins.append()
        changed += count > 0
        twins.require_same_rows((where.ours, sets))
        # DuckDB's update leaves a -0.0 where it should write 0.0, which a later cast to text would show.
        twins.load("t", twins.table.to_arrow())
    assert changed > 8


def test_merges(memory, seed):
    twins, counts = Twins(memory, seed), [0, 0, 0]
    for _ in range(12):
        chance = twins.chance
        generator = Generator(chance, ["source.", "target."])
        update_if, delete_if, sets = generator.condition(1), generator.condition(1), generator.assignments()
        on = chance.choice([["id"], ["id"], ["id", "part"], [chance.choice(sorted(set(POOLS) - {"int16"}))]])
        changes = pa.concat_tables(
            random_rows(chance, chance.choices(range(twins.next_id + 30), k=10)) for _ in range(3)
        )
        twins.load("changes", changes.append_column("place", pa.array(range(len(changes)))))
        keys = ", ".join(f'"{name}"' for name in on)
        rank = f"row_number() over (partition by {keys} order by int16 desc nulls last, place desc)"
        latest = f"select * exclude (place) from changes qualify {rank} = 1"
        twins.duck.execute(f"create or replace table latest as {latest}")
        if generator.fallible:
            continue

        update = chance.choice([True, sorted(sets), {name: sql.ours for name, sql in sets.items()}])
        options = {"update_if": update_if.ours, "delete_if": delete_if.ours, "params": generator.params}
        commit = twins.table.merge(changes, on, update=update, latest_by="int16", **options)

        copied = {name: f'source."{name}"' for name in (changes.column_names if update is True else sets)}
        values = {name: sql.theirs for name, sql in sets.items()} if isinstance(update, dict) else copied
        values.setdefault("int16", "source.int16")
        expected = merge_in_duckdb(twins, on, values, update_if.theirs, delete_if.theirs)
        assert [commit.inserted, commit.updated, commit.deleted] == expected
        counts = [all + own for all, own in zip(counts, expected, strict=True)]
        twins.require_same_rows((on, update, options))
    assert all(counts) or seed > 0, "the seed that always runs must insert, update and delete"


def merge_in_duckdb(twins, on, values, update_if, delete_if):
    """By joins, since `delete_if` also sees the rows that have no match."""
    same_key = " and ".join(f'source."{name}" is not distinct from target."{name}"' for name in on)
    is_newer = "(source.int16 > target.int16 or (target.int16 is null and source.int16 is not null))"
    changes = f"when {delete_if} then 'deleted' when {update_if} then 'updated'"
    action = f"case when {is_newer} is not true then 'kept' {changes} else 'kept' end"
    replaced = ", ".join(f'{sql} as "{name}"' for name, sql in values.items())
    pairs = f"from t target left join (select *, true as is_there from latest) source on {same_key}"
    sought = f"from latest source left join (select *, true as is_there from t) target on {same_key}"
    unmatched = f"{sought} where target.is_there is null"
    parts = [
        f"select source.* {unmatched} and {delete_if} is not true",
        f"select target.* replace ({replaced}) {pairs} where {action} = 'updated'",
        f"select target.* {pairs} where {action} = 'deleted'",
        f"select target.* {pairs} where {action} = 'kept'",
    ]
    counts = [twins.query(f"select count(*) from ({part})")[0][0] for part in parts[:3]]
    twins.duck.execute("create or replace table next as from t limit 0")
    for part in [parts[0], parts[1], parts[3]]:
        twins.duck.execute(f"insert into next {part}")
    twins.duck.execute("create or replace table t as from next")
    return counts


def assigned(sets):
    return ", ".join(f'"{name}" = {sql.theirs}' for name, sql in sets.items())
