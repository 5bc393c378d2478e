"""Random writes, alters, restores and upkeep leave a table, at each of its commits, as they leave a model in DuckDB.

Its change feed leads from any of those commits to any later one, and its tags outlive every cleaning.
"""

import functools
import math
import random

import pyarrow as pa
import pytest

import txnstore
from feed_model import Feed
from random_steps import Steps
from support import SOAK
from table_model import DECIMALS, INTEGERS, Oracle, walk

NAME = "a.t"
WEIGHTS = {
    "append": 5,
    "overwrite": 1,
    "replace_schema": 1,
    "delete": 2,
    "delete_keys": 2,
    "update": 3,
    "upsert": 3,
    "merge": 3,
    "alter": 10,
    "restore": 3,
}
#: Few, so that they are moved.
TAGS = ["a", "b", "c"]
FEW = [0, 1, 3, 8, 8, 20, 20, 40]
#: A large table has several row groups, and many pages.
SEEDS = {"small": 400, "large": 32} if SOAK else {"small": 8}
CASES = [(size, seed) for size, count in SEEDS.items() for seed in range(count)]


class History:
    """Seeds that follow one another go through each mix of the kind of table, a key and partitions."""

    def __init__(self, store, seed, sizes):
        self.store, self.chance, self.oracle = store, random.Random(seed), Oracle()
        self.steps = Steps(self.chance, self.oracle, sizes, is_partitioned=seed & 4)
        self.state = state = self.steps.first_state(merge_on_read=bool(seed & 1), is_keyed=seed & 2)
        self.table = store.create_table(
            NAME,
            schema=state.schema,
            partition_keys=state.names(self.steps.fixed),
            primary_key=state.names(state.primary_key),
            not_null=state.names(sorted(state.not_null)),
            sort_by=state.names(state.sort_by),
            merge_on_read=state.merge_on_read,
        )
        #: The state at each commit that is still kept.
        self.past = {}
        #: The state at each tag.
        self.tags = {}
        self.feed = Feed(self.table, self.oracle)
        print(state)
        self.settle(state)

    def run(self, turns):
        for _ in range(turns):
            self.chance.choices([self.write, self.transaction, self.upkeep], [6, 2, 2])[0]()
            if self.steps.sometimes(0.3):
                self.retag()
        self.erase()
        assert self.store.check(deep=True) == []

    def take_step(self, state, txn=None, kind=None):
        """A step, and whether it was taken. It must be refused just if the model refuses it."""
        self.oracle.refusals = refusals = set()
        kind = kind or self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
        if kind != "restore":
            step = getattr(self.steps, kind)(state)
        elif self.tags and not txn and self.steps.sometimes(0.4):
            tag, then = self.chance.choice(list(self.tags.items()))
            step = self.steps.restore(state, {"tag": tag}, then)
        elif self.past and not txn:
            as_of, then = self.chance.choice(list(self.past.items()))
            step = self.steps.restore(state, {"as_of": as_of}, then)
        else:
            step = self.steps.append(state)
        self.oracle.check_rules(step.after)
        print(step.call, {name: shown(value) for name, value in step.arguments.items()}, refusals or "")
        call = functools.partial(getattr(txn, step.call), NAME) if txn else getattr(self.table, step.call)
        if refusals:
            with pytest.raises(tuple(refusals)):
                call(**step.arguments)
            return step, False
        commit = call(**step.arguments)
        if not txn and step.call != "restore":
            counts = (commit.inserted, commit.updated, commit.deleted)
            assert counts == (step.counts or counts)
            assert step.call not in ["upsert", "overwrite"] or sum(counts[:2]) == len(step.arguments["data"])
            self.feed.require_counts(max(self.past), *counts)
        return step, True

    def write(self, kind=None):
        step, is_taken = self.take_step(self.state, kind=kind)
        self.settle(step.after if is_taken else self.state)

    def transaction(self):
        print("begin")
        state, passed = self.state, []
        with self.store.transaction() as txn:
            for _ in range(self.chance.randint(2, 5)):
                step, is_taken = self.take_step(state, txn)
                state = step.after if is_taken else state
                passed.append(state)
                # A write that fails once it has widened a column aborts its transaction.
                if (not is_taken and step.arguments.get("widen")) or self.steps.sometimes(0.03):
                    print("abort")
                    txn.abort()
                    state, passed = self.state, []
                    break
                if self.steps.sometimes(0.5):
                    self.require_same(txn, state)
        print("end")
        self.settle(state, passed)

    def retag(self):
        name = self.chance.choice(TAGS)
        if name in self.tags and self.steps.sometimes(0.4):
            print("drop tag", name)
            self.store.drop_tag(name)
            del self.tags[name]
            return
        as_of = self.chance.choice([max(self.past), *list(self.past)[-3:]])
        print("tag", name, "at", as_of)
        assert self.store.tag(name, as_of, self.chance.choice([None, [NAME]]), replace=True) == as_of
        self.tags[name] = self.past[as_of]

    def erase(self):
        self.require_past()
        first = min(self.past)
        has_changes = len(self.table.changes(first, columns=[]).to_arrow()) > 0
        done = self.store.maintain(retention_ms=0, tables=self.chance.choice([None, [NAME]]))
        assert done.failures == [] and {held.tag for held in done.held_back} <= set(self.tags)
        if has_changes:
            self.feed.require_gone(first)
        for name, state in self.tags.items():
            print("at tag", name)
            with self.store.read(tag=name) as snapshot:
                self.require_same(snapshot, state)

    def upkeep(self):
        kind = self.chance.choice(["major", "major", "minor", "analyze", "analyze", "maintain", "maintain", "erase"])
        print(kind)
        if kind == "erase":
            self.erase()
        elif kind == "maintain":
            self.store.maintain()
        elif kind == "analyze":
            self.table.analyze()
        else:
            self.table.compact(kind)
        self.feed.require_counts(max(self.past), 0, 0, 0)
        if kind == "erase":
            # It may have made commits, and ended those before.
            self.past.clear()
        self.settle(self.state, has_figures=kind in ["major", "analyze"])

    def settle(self, state, passed=(), has_figures=False):
        self.state, table = state, self.store.table(NAME)
        assert table.schema == state.schema, (table.schema, state.schema)
        assert (table.primary_key, table.sort_by) == (state.names(state.primary_key), state.names(state.sort_by))
        assert (set(table.not_null), table.merge_on_read) == (set(state.names(state.not_null)), state.merge_on_read)
        with self.store.read() as snapshot:
            print("  at", snapshot.commit_number)
            self.past[snapshot.commit_number] = state
            self.feed.note(snapshot.commit_number, [*passed, state])
            self.require_same(snapshot, state, has_figures)

    def require_past(self):
        commits = [entry.commit_number for entry in self.table.history()]
        assert all(number in self.past for number in commits if number >= min(self.past))
        for commit_number, state in self.past.items():
            print("as of", commit_number)
            with self.store.read(as_of=commit_number) as snapshot:
                self.require_same(snapshot, state)
            self.feed.require_replay(commit_number, max(self.past))
            if later := [number for number in self.past if commit_number < number < max(self.past)]:
                self.feed.require_replay(commit_number, self.chance.choice(later[:3]))

    def require_same(self, reader, state, has_figures=False):
        found, where = reader.scan(NAME).to_arrow(), self.steps.condition(state)
        assert found.schema == state.schema, (found.schema, state.schema)
        assert not (wrong := self.oracle.difference(found, state.select())), wrong
        found = reader.scan(NAME, where=where.ours).to_arrow()
        assert self.oracle.difference(found, state.select(where.theirs)) == [], where
        self.require_aggregates(reader, state, None, "true", must_answer=has_figures or not state.merge_on_read)
        if self.steps.sometimes(0.5):
            self.require_aggregates(reader, state, *where, must_answer=False)
        if self.steps.sometimes(0.15):
            self.require_engines(reader, state, *self.chance.choice([(None, "true"), where]))

    def require_aggregates(self, reader, state, ours, theirs, must_answer):
        asked = {"count(*)": "count(*)"}
        for field in state.fields:
            if not field.fields:
                for function in ["count", "min", "max", *["sum"] * (field.kind in [*INTEGERS, *DECIMALS])]:
                    asked[f"{function}({field.name})"] = f"{function}({field.flat})"
        [totals] = self.oracle.query(f"select {', '.join(asked.values())} from {state.rows} where {theirs}")
        expected = dict(zip(asked, totals, strict=True))

        def is_answered(*expressions):
            try:
                answers = reader.aggregate(NAME, expressions, where=ours)
            except txnstore.StatsUnavailableError:
                return False
            for expression in expressions:
                answer, total = answers[expression], expected[expression]
                assert answer == total or (math.isnan(answer) and math.isnan(total)), (expression, ours)
            return True

        if not is_answered(*asked):
            assert not must_answer
            assert is_answered("count(*)") or ours
            for expression in self.steps.some(asked, 2 if ours else 6):
                is_answered(expression)

    def require_engines(self, reader, state, ours, theirs):
        routes = {
            "dataset": reader.dataset(NAME, where=ours).to_table(),
            "duckdb": reader.scan_duckdb(NAME, self.oracle.duck, where=ours).to_arrow_table(),
            "polars": reader.scan_polars(NAME, where=ours).collect().to_arrow(),
        }
        has_maps = any(path[-1].kind == "map" for path in walk(state.fields))
        for route, found in routes.items():
            assert found.column_names == state.schema.names, route
            maps_as_lists = has_maps and "map<" not in str(found.schema.types)
            assert self.oracle.difference(found, state.select(theirs, maps_as_lists)) == [], (route, ours)


def shown(value):
    return f"{len(value)} rows of {pa.struct(value.schema)}" if isinstance(value, pa.Table) else value


@pytest.mark.parametrize(("size", "seed"), CASES)
def test_a_random_history(store, size, seed):
    is_large = size == "large"
    history = History(store, seed, [75_000, 140_000] if is_large else FEW)
    file_sizes = [1 << 16, 1 << 19] if is_large else [2048]
    store.ops.set_conf({"target_file_size": history.chance.choice([*file_sizes, 1 << 27])})
    history.write("append")
    if is_large:
        history.steps.sizes = [*FEW, 500, 500, 5000, 5000, 75_000]
    history.run(40 if SOAK and not is_large else 15)
