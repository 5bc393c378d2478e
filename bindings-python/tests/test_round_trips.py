"""Whatever a scan or an aggregate gives is exact or refused, can be written back, and finds its row."""

import random

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from generated import SCALARS, column_of, exact, leaves, nested_type

import txnstore
from support import SOAK

ROWS = 5
SEEDS = range(10 if SOAK else 1)
KEY_TYPES = [pa.bool_(), pa.int64(), pa.uint64(), pa.decimal128(38, 5), pa.date32(), pa.time64("ns")]
KEY_TYPES += [pa.timestamp("ns"), pa.timestamp("ms"), pa.timestamp("us", "America/New_York"), pa.string()]


def any_value(column, test):
    """Whether a value at any depth passes `test(type, exact value)`."""
    return any(test(leaf.type, exact(value)) for leaf in leaves(column) for value in leaf if value.is_valid)


def is_beyond_pandas(kind, value):
    is_count = pa.types.is_timestamp(kind) or pa.types.is_duration(kind)
    return (is_count and value == -(2**63)) or (kind == pa.time64("ns") and value % 1000 != 0)


def is_beyond_python(kind, value):
    if is_beyond_pandas(kind, value):
        return True
    try:
        return pa.types.is_temporal(kind) and pa.scalar(value, kind).as_py() is None
    except (OverflowError, ValueError):
        return True


class Arrow:
    """A form in which rows are read, and then given back."""

    def refuses(self, column):
        """Whether txnstore must refuse to give the column in this form."""
        return False

    def changes(self, column):
        """Whether the other library itself changes the column, or fails on it."""
        return False

    def read(self, scan):
        return scan.to_arrow()

    def values(self, rows, row):
        """Some ways to ask for one row's value in a filter."""
        return [rows["x"][row : row + 1], rows["x"][row], One(rows["x"][row])]


class Pandas(Arrow):
    def refuses(self, column):
        return any_value(column, is_beyond_pandas)

    def read(self, scan):
        return scan.to_pandas()

    def values(self, rows, row):
        return [rows["x"].iloc[row : row + 1], rows["x"].array[row : row + 1]]


class PandasCells(Pandas):
    def changes(self, column):
        return any_value(column, is_beyond_python)

    def values(self, rows, row):
        cell = rows["x"].iloc[row]
        # Outside its frame, the NaN that stood for NULL is a number.
        is_missing = rows["x"].dtype != object and rows["x"].isna().iloc[row]
        return [One(None if is_missing else cell)]


class Objects(Arrow):
    """PyArrow's `to_pylist`, in a pandas column of dtype object."""

    def changes(self, column):
        return any_value(column, lambda kind, value: value == "nan" or is_beyond_python(kind, value))

    def read(self, scan):
        rows = scan.to_arrow()
        return pd.DataFrame({name: pd.Series(rows[name].to_pylist(), dtype=object) for name in rows.column_names})

    def values(self, rows, row):
        return [rows["x"].iloc[row : row + 1], One(rows["x"].iloc[row])]


class Polars(Arrow):
    def refuses(self, column):
        return "decimal256" in str(column.type) or "+05:30" in str(column.type)

    def read(self, scan):
        return scan.to_polars()

    def values(self, rows, row):
        return [rows["x"].slice(row, 1)]


class PolarsCells(Polars):
    def changes(self, column):
        return any_value(column, self.is_beyond)

    @staticmethod
    def is_beyond(kind, value):
        is_cut = getattr(kind, "unit", None) == "ns" and value % 1000 != 0
        return is_cut or is_beyond_python(kind, value)

    def values(self, rows, row):
        return [One(rows["x"][row])]


class PolarsObjects(Polars):
    def refuses(self, column):
        return False

    def changes(self, column):
        return any_value(column, is_beyond_python)

    def read(self, scan):
        rows = scan.to_arrow()
        return pl.DataFrame([pl.Series(name, rows[name].to_pylist(), dtype=pl.Object) for name in rows.column_names])


class DuckDB(Arrow):
    def changes(self, column):
        # It lacks these types.
        lacked = ["decimal256", "halffloat", "duration[ns]", "null"]
        return any(name in str(column.type) for name in lacked) or any_value(column, self.is_beyond)

    @staticmethod
    def is_beyond(kind, value):
        is_cut = kind == pa.timestamp("ns", "UTC") and value % 1000 != 0
        # It gives an interval as 64 bits of nanoseconds, which wrap.
        wraps = pa.types.is_duration(kind) and abs(value) * {"ms": 10**6, "us": 10**3}[kind.unit] >= 2**63
        return is_cut or wraps or is_beyond_python(kind, value)

    def read(self, scan):
        return CONNECTION.from_arrow(scan).to_arrow_table()


CONNECTION = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
FORMS = [Arrow(), Pandas(), PandasCells(), Objects(), Polars(), PolarsCells(), PolarsObjects(), DuckDB()]


class One:
    """A value that must not be taken for a list of values."""

    def __init__(self, value):
        self.value = value

    def on(self, kind):
        is_list = pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)
        return {"any_of": [self.value]} if is_list else [self.value]


def contents(table):
    rows = table.scan().to_arrow()
    return sorted(zip(rows["id"].to_pylist(), map(exact, rows["x"]), strict=True), key=lambda row: row[0])


def distinct(column):
    first_rows = {exact(value, as_key=True): row for row, value in reversed(list(enumerate(column)))}
    return column.take(sorted(first_rows.values()))


class Trial:
    """A table with one distinct value in each row, and its copies."""

    def __init__(self, store, chance, column, **options):
        self.store, self.chance, self.column, self.options = store, chance, distinct(column), options
        self.rows = pa.table({"id": range(len(self.column)), "x": self.column})
        self.wanted = list(enumerate(map(exact, self.column)))
        self.table = self.create()
        self.table.append(self.rows)
        assert contents(self.table) == self.wanted
        self.ids = self.table.scan().to_arrow()["id"].to_pylist()

    def create(self):
        name = f"t{len(self.store.tables())}"
        return self.store.create_table(name, schema=self.rows.schema, **self.options)

    def forms(self):
        """Edits are slow in a debug build, so a quick run takes only some forms through them."""
        return FORMS if SOAK else self.chance.sample(FORMS, 2)

    def go_through(self, form):
        if form.refuses(self.column):
            with pytest.raises(txnstore.InvalidArgumentError, match="cannot hold"):
                form.read(self.table.scan())
            return
        if form.changes(self.column):
            return
        read, copy = form.read(self.table.scan()), self.create()
        copy.append(read)
        assert contents(copy) == self.wanted
        copy.upsert(read, on=["x"])
        assert contents(copy) == self.wanted

        row = self.chance.randrange(len(self.ids))
        value = self.chance.choice(form.values(read, row))
        copy.delete({"x": value.on(self.column.type) if isinstance(value, One) else value})
        left = [kept for kept in self.wanted if kept[0] != self.ids[row]]
        assert contents(copy) == left
        assert copy.delete({"x": read["x"]}).rows == len(left)

    def select_partitions(self, form):
        if form.refuses(self.column) or form.changes(self.column):
            return
        read = form.read(self.table.scan())
        for row, its_id in enumerate(self.ids):
            for value in form.values(read, row):
                selection = {"x": value.value if isinstance(value, One) else value}
                assert self.table.scan(partitions=selection).to_arrow()["id"].to_pylist() == [its_id]

    def find_bounds(self):
        """Each bound is the value of one row, which it finds."""
        for function in ["min", "max"] if SOAK else [self.chance.choice(["min", "max"])]:
            expression = f"{function}(x)"
            try:
                [bound] = self.table.aggregate([expression], fallback="scan").values()
            except txnstore.StatsUnavailableError:
                assert any_value(self.column, is_beyond_python)
                bound = self.store.ops.aggregate(self.table.name, [expression])[expression]
            with self.store.transaction() as txn:
                txn.delete(self.table.name, {"x": bound})
                left = txn.scan(self.table.name).to_arrow()["id"].to_pylist()
                txn.abort()
            values = [value for _, value in self.wanted if value is not None]
            [gone] = [value for row, value in self.wanted if row not in left]
            assert gone == ({"min": min, "max": max}[function](values, key=self.order) if values else None)

    def order(self, value):
        if not pa.types.is_floating(self.column.type):
            return value
        return (True, 0) if value == "nan" else (False, float.fromhex(value))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FORMS, ids=lambda form: type(form).__name__)
def test_every_type_is_written_back_from_every_form(memory, seed, form):
    chance = random.Random(f"{seed} {type(form).__name__}")
    kinds = [nested_type(chance, leaf, depth) for leaf in SCALARS for depth in range(3)]
    columns = [column_of(chance, kind, ROWS, chance.choice([0, 0.25])) for kind in kinds]
    held = [column for column in columns if not form.refuses(column) and not form.changes(column)]
    assert len(held) > len(columns) / 2
    rows = pa.table(held, names=[f"c{place}" for place in range(len(held))])
    table = memory.create_table("t")
    table.append(rows)
    table.overwrite(form.read(table.scan()))
    for given, found in zip(held, table.scan().to_arrow().columns, strict=True):
        assert list(map(exact, found)) == list(map(exact, given)), given.type


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", SCALARS, ids=str)
def test_every_type_finds_its_row(memory, seed, kind):
    chance = random.Random(f"{seed} {kind}")
    trial = Trial(memory, chance, column_of(chance, kind, ROWS, chance.choice([0, 0.3])))
    for form in trial.forms():
        trial.go_through(form)
    trial.find_bounds()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("leaf", SCALARS, ids=str)
def test_nested_values_find_their_rows(memory, seed, leaf):
    chance = random.Random(f"{seed} {leaf}")
    kind = nested_type(chance, leaf, chance.randint(1, 3))
    trial = Trial(memory, chance, column_of(chance, kind, ROWS, chance.choice([0, 0.25])))
    for form in trial.forms():
        trial.go_through(form)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KEY_TYPES, ids=str)
def test_partition_keys_find_their_rows(memory, seed, kind):
    chance = random.Random(f"{seed} {kind}")
    column = column_of(chance, kind, ROWS, 0.3)
    if kind == pa.string():
        # A key is a part of a path.
        column = pa.array([text and text[:20] for text in column.to_pylist()], kind)
    trial = Trial(memory, chance, column, partition_keys=["x"])
    for form in trial.forms():
        trial.go_through(form)
        trial.select_partitions(form)
    trial.find_bounds()
