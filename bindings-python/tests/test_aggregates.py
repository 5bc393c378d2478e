"""Every aggregate equals DuckDB's over the same rows, or is refused for a stated reason."""

import decimal
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import awkward
import txnstore
from support import SOAK, rows

SEEDS = range(40 if SOAK else 2)
LONGEST_BOUND = 256


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def expected(values, function):
    """DuckDB's answer, as a value of the column's own type."""
    kind = values.type
    if function in ("min", "max") and (pa.types.is_temporal(kind) or kind in (pa.float16(), pa.uuid(), pa.json_())):
        # DuckDB lacks these types or rounds them, so it orders what they are made of.
        if isinstance(kind, pa.BaseExtensionType):
            answer = expected(values.storage, function)
            return awkward.array([answer], kind)[0].as_py()
        plain = pa.float32() if kind == pa.float16() else pa.int32() if kind.bit_width == 32 else pa.int64()
        return pa.array([expected(values.cast(plain), function)], plain).cast(kind)[0].as_py()
    if pa.types.is_decimal(kind) and kind.precision > (30 if function == "sum" else 38):
        present = [value for value in values.to_pylist() if value is not None]
        with decimal.localcontext(prec=200):
            return (
                len(present)
                if function == "count"
                else {"min": min, "max": max, "sum": sum}[function](present)
                if present
                else None
            )
    if function == "count":
        values = pa.array([1 if valid else None for valid in values.is_valid().to_pylist()], pa.int8())
    return duckdb.from_arrow(pa.table({"c": values})).aggregate(f"{function}(c)").fetchall()[0][0]


def check(source, name, values, from_footers, **options):
    kind = values.type
    functions = ["count"] + ["min", "max"] * (not pa.types.is_nested(kind))
    functions += ["sum"] * (pa.types.is_integer(kind) or pa.types.is_decimal(kind))
    lengths = [
        len(value.encode() if isinstance(value, str) else value)
        for value in values.to_pylist()
        if isinstance(value, str | bytes)
    ]
    for function in functions:
        expression, right = f"{function}({quote(name)})", expected(values, function)
        try:
            answer = source([expression], **options)[expression]
        except txnstore.StatsUnavailableError:
            assert from_footers or (function != "count" and max(lengths, default=0) > LONGEST_BOUND), expression
            answer = source([expression], fallback="scan", **options)[expression]
        assert answer == right or (answer != answer and right != right), expression
        assert type(answer) is type(right), expression
    assert source(["count(*)"], **options) == {"count(*)": len(values)}


def sample(chance, pool):
    """A few values, often with NULLs, and sometimes nothing else."""
    pool = chance.sample(pool, chance.randint(1, len(pool)))
    nulls = chance.choice([0, 0, 0.3, 1])
    return [None if chance.random() < nulls else chance.choice(pool) for _ in range(chance.randint(1, 8))]


def same_rows(found, wanted):
    # By text, since NaN equals nothing and -0.0 must keep its sign.
    return found.type == wanted.type and repr(found.to_pylist()) == repr(wanted.to_pylist())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("given", "stored", "pool"), awkward.TYPES, ids=[str(given) for given, _, _ in awkward.TYPES])
def test_every_type_before_and_after_compaction(seed, given, stored, pool):
    chance = random.Random(f"{seed} {given}")
    name, from_footers, written = chance.choice(awkward.NAMES), False, []
    with txnstore.open(":memory:") as store:
        table = store.create_table("t")
        for _ in range(5):
            values = sample(chance, pool)
            if seed % 2 and chance.random() < 0.5:
                from_footers = True
                with store.transaction() as txn:
                    data = pa.table({name: awkward.stored_array(values, given, stored)})
                    pq.write_table(data, txn.write_dir("t") + "/a.parquet", row_group_size=3)
            else:
                # Sliced, so that offsets are exercised.
                table.append(pa.table({name: awkward.array([pool[0], *values], given).slice(1)}))
            written += values
            check(table.aggregate, name, awkward.stored_array(written, given, stored), from_footers)
        wanted = awkward.stored_array(written, given, stored)
        for compaction in ["minor", "major"]:
            assert same_rows(table.scan().to_arrow()[name], wanted)
            assert same_rows(table.dataset().to_table().column(0), wanted)
            table.compact(compaction)
            check(table.aggregate, name, wanted, from_footers=False)
        assert store.check() == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("kind", "pool"), awkward.PARTITION_VALUES, ids=[str(kind) for kind, _ in awkward.PARTITION_VALUES]
)
def test_awkward_partitions_stay_distinct(store, seed, kind, pool):
    chance = random.Random(f"{seed} {kind}")
    key, name = chance.sample(awkward.NAMES, 2)
    table, pool = store.create_table("t", partition_keys=[key]), [*pool, None]
    written = []
    for keys in [pool, chance.choices(pool, k=10)]:
        batch = [(value, chance.randrange(100)) for value in keys]
        table.append(pa.table({key: pa.array([value for value, _ in batch], kind), name: [n for _, n in batch]}))
        written += batch
    assert len(table.partitions()) == len(pool)
    for _ in range(2):
        check(table.aggregate, key, pa.array([value for value, _ in written], kind), from_footers=False)
        for value in pool:
            wanted = [(value, n) for other, n in written if other == value]
            for found in [
                table.scan(partitions={key: value}).to_arrow(),
                table.dataset(partitions=[{key: value}]).to_table(),
            ]:
                assert list(zip(*found.to_pydict().values(), strict=True)) == wanted
        some = chance.sample(pool, 2)
        check(
            table.aggregate, name, pa.array([n for value, n in written if value in some]), False, partitions={key: some}
        )
        assert table.aggregate(["count(*)"], partitions=table.partitions()) == {"count(*)": len(written)}
        table.compact()


def test_the_flights(store, flights):
    table = store.create_table("air.flights", partition_keys=["month"])
    table.append(flights)
    for name in flights.column_names:
        check(table.aggregate, name, flights[name].combine_chunks(), from_footers=False)
    assert table.aggregate(["count(*)", "MAX( dep_delay )"]) == {"count(*)": 336776, "MAX( dep_delay )": 1301}


@pytest.mark.parametrize(
    ("expression", "error", "cause"),
    [
        ("avg(n)", txnstore.InvalidArgumentError, "not an aggregate"),
        ("max(*)", txnstore.InvalidArgumentError, "not an aggregate"),
        ('max("n)', txnstore.InvalidArgumentError, "not an aggregate"),
        ("count(*); drop table t", txnstore.InvalidArgumentError, "not an aggregate"),
        ("max(nn)", txnstore.InvalidArgumentError, 'did you mean "n"'),
        ("sum(s)", txnstore.InvalidArgumentError, "cannot be summed"),
        ("sum(f)", txnstore.StatsUnavailableError, "no one exact sum"),
        ("max(l)", txnstore.StatsUnavailableError, "no bounds"),
        ("max(far)", txnstore.StatsUnavailableError, "Python cannot hold"),
    ],
)
def test_what_cannot_be_answered_says_why(store, expression, error, cause):
    table = store.create_table("t")
    table.append(rows(n=[1], s=["x"], f=[1.0], l=[[1]], far=pa.array([2**31 - 1], pa.date32())))
    with pytest.raises(error, match=cause):
        table.aggregate([expression])


def test_an_aggregate_reads_no_file_and_writes_nothing(lake):
    store = txnstore.open(lake)
    table = store.create_table("t")
    table.append(rows(n=[1, 2]))
    (lake / "default.db").rename(lake / "moved")
    before = (lake / "txnstore.redb").read_bytes()
    assert table.aggregate(["count(*)", "sum(n)"], fallback="scan") == {"count(*)": 2, "sum(n)": 3}
    assert (lake / "txnstore.redb").read_bytes() == before


def test_values_that_json_lacks_are_tagged_in_operations(store):
    data = rows(
        d=[decimal.Decimal("1.50")], t=pa.array([1357016400], pa.timestamp("s", "UTC")), f=[float("nan")], b=[b"\xff"]
    )
    store.create_table("t").append(data)
    assert list(store.ops.aggregate("t", [f"max({name})" for name in "dtfb"]).values()) == [
        {"decimal": "1.50"},
        {"timestamp": "2013-01-01T05:00:00Z"},
        {"float": "NaN"},
        {"binary": "/w=="},
    ]
