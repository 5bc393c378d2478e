"""delete and upsert."""

import datetime as dt
import decimal
import os
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import SOAK, column, in_thread, on_disk, rows, until_waiting

NAN = float("nan")


def test_only_a_file_that_holds_a_match_is_read_or_rewritten(store):
    table = store.create_table("t")
    for n in [[1, 2], [10, 12], [9, 13], [20]]:
        table.append(rows(n=n))
    before = store.read().files("t")
    # Its bounds rule it out, so that it is not even Parquet goes unnoticed.
    sound = open(before[0], "rb").read()  # noqa: SIM115
    with open(before[0], "r+b") as file:
        file.write(bytes(len(sound)))
        file.flush()
        assert table.delete({"n": [10, 20, 7]}).rows == 2
        file.seek(0)
        file.write(sound)
    after = store.read().files("t")
    assert [[os.path.samefile(a, b) for a in after].count(True) for b in before] == [1, 0, 1, 0]
    assert (column(table), table.aggregate(["max(n)", "sum(n)"])) == ([1, 2, 9, 12, 13], {"max(n)": 13, "sum(n)": 37})


@pytest.mark.parametrize(
    ("values", "where", "left"),
    [
        ([0.0, -0.0, 1.5, NAN, -NAN], [0, NAN], [1.5]),
        (pa.array([0.1, 0.2], pa.float32()).cast(pa.float32()), 0.1, pa.array([0.2], pa.float32()).to_pylist()),
        (["", None, "a", "A"], [None, "a"], ["", "A"]),
        (["x" * 999, "y" * 999], "y" * 999, ["x" * 999]),
        ([decimal.Decimal("1.50"), decimal.Decimal("2.00")], 2, [decimal.Decimal("1.50")]),
        ([dt.date(2024, 1, 1), None], dt.date(2024, 1, 1), [None]),
        (pa.array([2**64 - 1, 1], pa.uint64()), 2**64 - 1, [1]),
        ([None, None], 5, [None, None]),
        ([1, 2], [], [1, 2]),
    ],
)
def test_what_a_value_matches(store, values, where, left):
    table = store.create_table("t")
    table.append(rows(n=values))
    table.delete({"N": where})
    assert column(table) == left


def test_after_cleaning_no_data_file_holds_a_deleted_row(store):
    table = store.create_table("t", partition_keys=["day"])
    for day in [1, 1, 2]:
        table.append(rows(day=[day, day], who=["erase-me", "keep"]))
    table.compact()
    table.delete({"who": "erase-me"})
    store.maintain(retention_ms=0)
    held = [pq.read_table(os.path.join(table.location, path), columns=["who"])["who"] for path in on_disk(table)]
    assert [value.as_py() for values in held for value in values] == ["keep"] * 3


def test_an_upsert_moves_a_row_and_old_files_lack_the_added_column(store, events):
    events.append(rows(day=[2], n=[21], note=["a"]), add_columns=True)
    assert events.upsert(rows(day=[3, 2, 4], n=[10, 21, 40], note=["moved", None, "new"]), on=["n"]).rows == 3
    assert events.delete({"note": None, "day": 2}).rows == 2
    assert events.scan().to_arrow().to_pydict() == {"day": [1, 3, 4], "n": [11, 10, 40], "note": [None, "moved", "new"]}


def test_edits_in_a_transaction_see_its_own_writes_and_abort_with_it(store, events):
    files = on_disk(events)
    with store.transaction() as txn:
        txn.append("app.events", rows(day=[1, 3], n=[12, 30]))
        txn.delete("app.events", {"n": [10, 30]})
        txn.upsert("app.events", rows(day=[2], n=[12]), on="n")
        assert txn.scan("app.events").to_arrow().to_pydict() == {"day": [1, 2, 2], "n": [11, 20, 12]}
        txn.abort()
    assert (column(events), on_disk(events)) == ([10, 11, 20], files)


def test_an_edit_waits_for_an_appender_and_then_sees_its_rows(store, events):
    with store.transaction() as appender:
        appender.append("app.events", rows(day=[1, 1], n=[10, 12]))
        assert events.delete({"day": 2}).rows == 1
        deleted = in_thread(lambda: events.delete({"n": 10}))
        until_waiting(store)
    assert (deleted.result().rows, column(events)) == (2, [11, 12])


def test_an_edit_after_a_read_conflicts_with_what_came_since(store, events):
    for edit in [
        lambda txn: txn.delete("app.events", {"n": 10}),
        lambda txn: txn.upsert("app.events", rows(day=[7], n=[5]), on="n"),
    ]:
        txn = store.transaction()
        txn.aggregate("app.events", ["count(*)"])
        events.append(rows(day=[1], n=[5]))
        with pytest.raises(txnstore.WriteConflictError):
            edit(txn)
        with pytest.raises(txnstore.WriteConflictError):
            txn.commit()
        events.delete({"n": 5})
    assert column(events) == [10, 11, 20]


def test_edits_beside_appenders_and_compaction_lose_no_row(store):
    table = store.create_table("t", schema={"p": "int64", "n": "int64"}, partition_keys=["p"])
    work = [
        lambda n: table.append(rows(p=[n % 3, 0], n=[n, -1])),
        lambda n: table.upsert(rows(p=[n % 3], n=[-2]), on="n"),
        lambda n: table.delete({"n": -1}),
        lambda n: (table.compact(), store.maintain(retention_ms=0)),
    ]
    for done in [in_thread(lambda step=step: [step(n) for n in range(25)]) for step in work]:
        done.result()
    table.delete({"n": -1})
    assert column(table) == [-2, *range(25)]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda table: table.delete({}), "names no column"),
        (lambda table: table.delete({"m": 1}), '"m"'),
        (lambda table: table.delete({"n": "10"}), "not a value of type int64"),
        (lambda table: table.delete({"day": 1.5}), "day"),
        (lambda table: table.delete(None), "where"),
        (lambda table: table.upsert(rows(day=[1, 2], n=[10, 10]), on="n"), 'repeats the key "n" = "10"'),
        (lambda table: table.upsert(rows(day=[1], n=[10]), on=[]), "no key column"),
        (lambda table: table.upsert(rows(day=[1], n=[10]), on="m"), '"m"'),
        (lambda table: table.upsert(rows(day=[1]), on="n"), "the data lacks it"),
        (lambda table: table.upsert(rows(day=[1], n=[10], m=[1]), on="n"), '"m"'),
    ],
)
def test_a_bad_edit_changes_nothing(events, edit, words):
    files = on_disk(events)
    with pytest.raises(txnstore.InvalidArgumentError, match=words):
        edit(events)
    assert (len(events.history()), on_disk(events)) == (1, files)


@pytest.mark.parametrize("seed", range(100 if SOAK else 4))
def test_every_commit_agrees_with_duckdb_when_read_back(store, seed):
    chance, duck = random.Random(seed), duckdb.connect()
    schema = pa.schema({"p": pa.string(), "k": pa.int64(), "v": pa.float64(), "added": pa.int64()})
    table = store.create_table("t", schema=schema.remove(3), partition_keys=["p"])
    duck.sql("create table t (p varchar, k bigint, v double, added bigint)")
    pools = {"p": ["a", "b/", "", None], "k": [None, *range(12)], "v": [None, 0.5, -1.0, 9.0], "added": [None, 1, 2]}
    states = {}

    def names():
        return table.schema.names

    def some(columns, count):
        data = pa.table(
            {name: chance.choices(pools[name], k=count) for name in columns}, pa.schema(map(schema.field, columns))
        )
        duck.register("data", data)
        return data

    def same(columns):
        return " and ".join(f"t.{name} is not distinct from data.{name}" for name in columns)

    def append():
        commit = table.append(some(schema.names if chance.random() < 0.15 else names(), 6), add_columns=True)
        duck.sql("insert into t by name from data")
        return commit

    def overwrite():
        commit = table.overwrite(some(names(), 2), partitions="dynamic")
        duck.sql(f"delete from t using data where {same('p')}; insert into t by name from data")
        return commit

    def delete():
        where = {name: chance.sample(pools[name], 2) for name in chance.sample(names(), chance.randint(1, 2))}
        tests = [f"({name} is not distinct from ? or {name} is not distinct from ?)" for name in where]
        [(count,)] = duck.execute(f"delete from t where {' and '.join(tests)}", sum(where.values(), [])).fetchall()  # noqa: RUF017
        commit = table.delete(where)
        assert commit.rows == count
        return commit

    def upsert():
        on, data = chance.choice([["k"], ["p", "k"], ["v"]]), some(names(), 5)
        data = pa.Table.from_pylist(
            list({tuple(map(row.get, on)): row for row in data.to_pylist()}.values()), data.schema
        )
        duck.register("data", data)
        duck.sql(f"delete from t using data where {same(on)}; insert into t by name from data")
        return table.upsert(data, on=on)

    def restore():
        number = chance.choice(list(states))
        duck.sql(f"delete from t; insert into t from state_{number}")
        return table.restore(number)

    for step in [append, *chance.choices([append, append, overwrite, delete, delete, upsert, upsert, restore], k=30)]:
        number = step().commit_number
        duck.sql(f"create table state_{number} as from t")
        states[number] = names()
        if chance.random() < 0.2:
            table.compact(chance.choice(["minor", "major"]))
            store.maintain()

    for number, columns in states.items():
        with store.read(as_of=number) as past:
            expected = duck.sql(f"select {', '.join(columns)} from state_{number} order by all").fetchall()
            for source in [past.scan("t"), past.dataset("t")]:
                duck.register("ours", source)
                assert duck.sql("from ours order by all").fetchall() == expected
            aggregates = ["count(*)", "sum(k)", "min(v)", "max(p)", f"count({columns[-1]})"]
            [answers] = duck.sql(f"select {', '.join(aggregates)} from state_{number}").fetchall()
            assert tuple(past.aggregate("t", aggregates).values()) == answers


@pytest.mark.parametrize(
    ("old", "new", "lacking"),
    [
        ({"name": ["Ada", None]}, {}, 'column "name"'),
        ({"day": [1, None]}, {}, 'column "day"'),
        ({"s": [{"a": 1, "b": 2}, {"a": 1, "b": None}]}, {"s": [{"a": 3}]}, 'field "b" of column "s"'),
        ({"s": [[{"a": 1, "b": 2}], [None, {"a": 1}]]}, {"s": [[{"a": 3}]]}, 'field "b" of column "s"'),
    ],
)
def test_an_upsert_that_lacks_a_column_is_refused_only_where_it_would_erase_a_value(store, old, new, lacking):
    table = store.create_table("t", partition_keys=[key for key in old if key == "day"])
    table.append(rows(id=[1, 2], n=[0, 0], **old))
    with pytest.raises(txnstore.InvalidArgumentError, match=f"lacks {lacking}"):
        table.upsert(rows(id=[1], n=[1], **new), on=["id"])
    table.upsert(rows(id=[2], n=[2], **new), on=["id"])
    table.upsert(rows(id=[3], n=[3], **new), on=["id"])
    assert column(table) == [0, 2, 3]
