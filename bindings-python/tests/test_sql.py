"""What a filter in SQL refuses, and how little it reads. `test_against_duckdb.py` checks what it means."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import txnstore
from support import column, on_disk, rows

ROW_GROUP = 65_536


@pytest.fixture
def people(store):
    table = store.create_table("people")
    table.append(rows(n=[1, 2, 3], name=["Ann", "it's", None], home=[{"city": "Oslo"}, {"city": None}, None]))
    return table


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("n >", "character 4"),
        ("n = 1 and and", "character 11"),
        ("name = 'Ann", "character 8"),
        ("n = 1; drop table people", "character 6"),
        ("nmae = 'Ann'", 'character 1.*"name"'),
        ("n = 1 or home.ctiy = 'Oslo'", '"city"'),
        ("lowr(name) = 'ann'", "character 1.*lower"),
        ("name = 1", "string"),
        ("n = $missing", "missing"),
        ("n + 9223372036854775807 > 0", "outside the range of int64"),
        ("n in (select 1)", "character"),
        ("", "character 1"),
    ],
)
def test_bad_sql_is_refused_and_changes_nothing(people, where, message):
    before = on_disk(people), people.history()
    for use in [people.delete, lambda where: people.update({"n": 0}, where=where)]:
        with pytest.raises(txnstore.InvalidArgumentError, match=message):
            use(where)
    assert (on_disk(people), people.history()) == before


@pytest.mark.parametrize(
    ("start", "times", "message"),
    [("(", 200, "100 deep"), ("not ", 100_000, "100 deep"), ("true or ", 200_000, "1048576")],
)
def test_sql_past_a_limit_is_refused(people, start, times, message):
    with pytest.raises(txnstore.LimitExceededError, match=message):
        people.delete(start * times + "true")
    assert column(people) == [1, 2, 3]


def test_a_long_flat_condition_is_not_too_deep(people):
    assert column(people.scan(where=" or ".join(f"n = {n}" for n in range(3, 2000)))) == [3]


@pytest.mark.parametrize("text", ["Ann' or 'a' = 'a", "name", "$name", "%", "Ann\0"])
def test_a_parameter_is_only_a_value(people, text):
    assert people.delete("name = $name", params={"name": text}).deleted == 0
    people.update(expressions={"name": "$name"}, where="n = 3", params={"name": text})
    assert column(people.scan(where="name = $name", params={"name": text})) == [3]


@pytest.mark.parametrize(
    "values",
    [
        [2**63 - 2, 2**63 - 1],
        [Decimal("0.10000000000000000001"), Decimal("0.10000000000000000002")],
        [b"\xff", b"\xff\0"],
        [dt.date(2024, 2, 28), dt.date(2024, 2, 29)],
        [dt.datetime(2024, 1, 1, tzinfo=dt.UTC), dt.datetime(2024, 1, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=1)))],
        [float("inf"), float("nan")],
    ],
)
def test_a_parameter_keeps_its_exact_value(store, values):
    table = store.create_table("t")
    table.append(rows(n=[0, 1], x=values))
    assert column(table.scan(where="x > $low and x = $high", params={"low": values[0], "high": values[1]})) == [1]


def test_partitions_and_files_that_cannot_match_are_not_opened(tmp_path):
    store = txnstore.open(tmp_path / "damaged")
    table = store.create_table("t", partition_keys=["day"])
    table.append(rows(day=[1, 2], n=[1, 2]))
    table.append(rows(day=[2], n=[50]))
    with store.read() as snapshot:
        for path in snapshot.files("t"):
            if pq.read_table(path, partitioning=None)["n"].to_pylist() != [50]:
                Path(path).write_bytes(bytes(Path(path).stat().st_size))
    assert column(table.scan(where="day + 1 > 2 and 1 + n between 10 and 60")) == [50]
    assert table.aggregate(["sum(n)"], where="day = 1 or n > 10") == {"sum(n)": 51}
    assert table.update({"n": 51}, where="n > 10").updated == 1


def test_row_groups_that_cannot_match_are_not_read(store):
    table = store.create_table("t")
    table.append(rows(n=pa.arange(0, ROW_GROUP + 10)))
    with store.read() as snapshot:
        [path] = snapshot.files("t")
    first = pq.read_metadata(path).row_group(0).column(0)
    with open(path, "r+b") as file:
        file.seek(4)
        # Not its end, which shares a block of the checksums with the next row group.
        file.write(b"\xff" * (first.total_compressed_size // 2))
    assert column(table.scan(where=f"n > {ROW_GROUP + 8}")) == [ROW_GROUP + 9]
    with pytest.raises(txnstore.CorruptedError):
        table.scan(where="n = 1").to_arrow()


def test_a_limit_counts_the_rows_that_match(events):
    assert [len(events.scan(where="n > 10", limit=limit).to_arrow()) for limit in (0, 1, 2, 3)] == [0, 1, 2, 2]
    assert events.head(2).to_arrow() == events.to_arrow().slice(0, 2)
