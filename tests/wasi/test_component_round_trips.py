"""Whatever the component gives, as Arrow or as JSON, can be written back and finds its row."""

import json
import random

import pyarrow as pa
import pytest
from generated import SCALARS, column_of, exact, nested_type
from hosting import arrow_data, arrow_of, failure
from wasi.embedding import Instance, Table
from wasmtime.component import Variant

from support import SOAK

pytestmark = pytest.mark.timeout(300, func_only=True)

ROWS = 5
SEEDS = range(10 if SOAK else 1)
KEY_TYPES = [
    pa.bool_(),
    pa.int64(),
    pa.uint64(),
    pa.decimal128(38, 5),
    pa.date32(),
    pa.time64("ns"),
    pa.timestamp("ns"),
]


@pytest.fixture
def store(runtime):
    return Instance(runtime, {}).open(":memory:")


def contents(table):
    rows = arrow_of(table.scan())
    return sorted(zip(rows["id"].to_pylist(), map(exact, rows["x"]), strict=True), key=lambda row: row[0])


def filled(store, column, **options):
    """A table with each distinct value in one row, and what it then holds."""
    first_rows = {exact(value, as_key=True): row for row, value in reversed(list(enumerate(column)))}
    column = column.take(sorted(first_rows.values()))
    table = Table.create(store, "t", **options)
    table.append(arrow_data(pa.table({"id": range(len(column)), "x": column})))
    wanted = list(enumerate(map(exact, column)))
    assert contents(table) == wanted
    return table, wanted


def go_through_json(table, wanted, kind):
    rows, arrow = list(table.scan()), arrow_data(arrow_of(table.scan()))
    for data in [rows, arrow]:
        table.overwrite(data, partitions="all")
        assert contents(table) == wanted
        table.upsert(data, on="x")
        assert contents(table) == wanted
    is_list = pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)
    for row in rows:
        assert table.delete(where={"x": {"any_of": [row["x"]]} if is_list else [row["x"]]})["rows"] == 1
        wanted = [kept for kept in wanted if kept[0] != row["id"]]
        assert contents(table) == wanted


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("leaf", SCALARS, ids=str)
def test_every_type_finds_its_row(store, leaf, is_nested, seed):
    chance = random.Random(f"{seed} {leaf} {is_nested}")
    kind = nested_type(chance, leaf, chance.randint(1, 3) * is_nested)
    go_through_json(*filled(store, column_of(chance, kind, ROWS, chance.choice([0, 0.25]))), kind)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KEY_TYPES, ids=str)
def test_keys_and_bounds_find_their_rows(store, kind, seed):
    table, wanted = filled(store, column_of(random.Random(f"{seed} {kind}"), kind, ROWS, 0.3), partition_keys=["x"])
    rows = list(table.scan())
    for row in rows:
        assert list(table.scan(partitions={"x": row["x"]})) == [row]
    for bound in table.aggregate(expressions=["min(x)", "max(x)"], fallback="scan").values():
        assert bound in [row["x"] for row in rows]
    go_through_json(table, wanted, kind)


@pytest.mark.parametrize(
    ("kind", "digits", "stored"),
    [
        ("decimal(38,20)", "1.00000000000000000001", {"decimal": "1.00000000000000000001"}),
        ("decimal(50,0)", "1" + "0" * 44 + "1", {"decimal": "1" + "0" * 44 + "1"}),
        ("decimal(3,1)", "0.1", {"decimal": "0.1"}),
        ("int64", "9007199254740993.0", 9007199254740993),
        ("uint64", "1.1000000000000001e19", 11000000000000001000),
        ("float64", "0.10000000000000001", 0.1),
        ("float64", "5e-324", 5e-324),
        ("float64", "-0", -0.0),
        ("int64", "-0", 0),
        ("float64", str(2**140), 2.0**140),
        (None, "[0.30000000000000004]", [0.30000000000000004]),
    ],
)
def test_a_number_means_its_digits(store, kind, digits, stored):
    table = Table.create(store, "t", schema=kind and {"x": kind})
    table.append(Variant("json", f'[{{"x": {digits}}}]'))
    assert json.dumps(list(table.scan())) == json.dumps([{"x": stored}])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("decimal(3,1)", "0.10000000000000000001"),
        ("decimal(3,1)", "1e-400"),
        ("int64", "1.00000000000000000001"),
        ("int64", "9223372036854775808"),
        ("float64", "9007199254740993"),
        ("float64", str(10**40)),
        ("float64", str(10**40 + 1)),
        ("int64", f"1.{1:0200}"),
        ("float32", "0.1"),
        ("date", '{"date": "2025-02-30"}'),
        ("int64", '1, "X": 2'),
        ("struct<a:int64>", '{"a": 1, "a": 2}'),
    ],
)
def test_a_value_that_would_change_is_refused(store, kind, text):
    table = Table.create(store, "t", schema={"x": kind})
    with failure("invalid-argument", "row 0|out of range|too many digits"):
        table.append(Variant("json", f'[{{"x": {text}}}]'))
    assert list(table.scan()) == []


@pytest.mark.parametrize(
    ("kind", "named", "other"),
    [
        ("decimal(38,20)", "1.10000000000000000001", "1.1"),
        ("int64", "9007199254740993.0", "9007199254740992"),
        ("decimal(38,0)", str(2**64 + 1), str(2**64)),
    ],
)
def test_a_number_in_the_arguments_means_its_digits(store, kind, named, other):
    table = Table.create(store, "t", schema={"p": kind, "n": "int64"}, partition_keys=["p"])
    for method, data, arguments in [("overwrite", [[]], "partitions"), ("delete", [], "where")]:
        table.overwrite(Variant("json", f'[{{"p": {named}, "n": 1}}, {{"p": {other}, "n": 2}}]'), partitions="all")
        getattr(table, method)(*data, f'{{"{arguments}": {{"p": {named}}}}}')
        assert [row["n"] for row in table.scan()] == [2]
