"""Random SQL over a table of every type, as txnstore is given it and as DuckDB is.

The two texts differ where DuckDB computes in a column's own width, or takes its session's zone.
"""

import datetime as dt
import math
import uuid
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

import awkward

FLOATS = [0.0, -0.0, 0.5, 1.5, -2.25, 100.0, math.inf, -math.inf, math.nan]
TEXTS = ["", " a ", "a", "A", "ab", "abc", "a%b", "a_c", "b,c,d", "é", "Éa😀", "12", "-7.5", "z" * 300]
DATES = [dt.date(1969, 12, 31), dt.date(2020, 1, 31), dt.date(2020, 2, 29), dt.date(2021, 1, 3), dt.date(2024, 12, 30)]
MOMENTS = [dt.datetime.combine(day, time) for day in DATES for time in [dt.time(0), dt.time(23, 30, 59, 125_000)]]
INSTANTS = [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS]
SPANS = [dt.timedelta(0), dt.timedelta(milliseconds=-1), dt.timedelta(hours=5), dt.timedelta(days=3)]
TIMES = [dt.time(0), dt.time(12, 30), dt.time(23, 59, 59, 999_000)]
PRICES = [Decimal(text) for text in ["0", "0.01", "-0.50", "2.50", "12.35", "9999999.99"]]


def _integers(kind):
    return kind, [*awkward.integers(kind)[2], 2, 7, 100]


POOLS = {
    "flag": (pa.bool_(), [False, True]),
    **{
        f"{sign}int{bits}": _integers(getattr(pa, f"{sign}int{bits}")())
        for sign in ["", "u"]
        for bits in [8, 16, 32, 64]
    },
    "half": (pa.float16(), FLOATS),
    "single": (pa.float32(), [*FLOATS, 0.1, 3e38]),
    "double": (pa.float64(), [*FLOATS, 0.1, 1e308, 5e-324]),
    "price": (pa.decimal128(9, 2), PRICES),
    "wide": (pa.decimal256(50, 2), PRICES),
    "text": (pa.string(), TEXTS),
    "json": (pa.json_(), ["{}", "[1]", '"é"']),
    "bytes": (pa.binary(), awkward.BYTES),
    "pair": (pa.binary(2), [b"\0\0", b"\x7f\xff", b"\x80\0"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=number).bytes for number in [0, 2**127, 2**128 - 1]]),
    "day": (pa.date32(), DATES),
    "clock": (pa.time64("us"), TIMES),
    "clock_ms": (pa.time32("ms"), TIMES),
    "moment": (pa.timestamp("us"), MOMENTS),
    "moment_ns": (pa.timestamp("ns"), MOMENTS),
    "utc": (pa.timestamp("ms", "UTC"), INSTANTS),
    "india": (pa.timestamp("us", "+05:30"), INSTANTS),
    "oslo": (pa.timestamp("us", "Europe/Oslo"), INSTANTS),
    "span": (pa.duration("us"), SPANS),
    "items": (pa.list_(pa.int32()), [[], [None], [1], [1, 2], [7, None, 1]]),
    "vector": (pa.list_(pa.float32(), 2), [[1.0, None], [math.nan, 0.5]]),
    "record": (pa.struct({"n": pa.int16(), "s": pa.string()}), [{}, {"n": 1}, {"n": 7, "s": "ab"}]),
    "lookup": (pa.map_(pa.string(), pa.int32()), [[], [("a", 1)], [("a", None), ("b", 7)]]),
    # The partition keys.
    "part": (pa.int32(), [1, 2, 7]),
    "part_day": (pa.date32(), DATES[:2]),
}
KEYS = ["part", "part_day"]
# DuckDB gives false for a NULL, and not NULL, where all the lists of a batch are empty.
LIST_CONTAINS = "case when {1} is not null then list_contains({0}, {1}) end"
ARRAYS = {name: awkward.array([*values, None], kind) for name, (kind, values) in POOLS.items()}
COMPARISONS = ["=", "<>", "<", "<=", ">", ">=", "is distinct from", "is not distinct from"]


def random_rows(chance, ids, names=POOLS):
    """A file's columns have few values, so that its statistics decide much."""
    columns = {"id": pa.array(ids, pa.int64())}
    for name in names:
        some = chance.choices(range(len(ARRAYS[name])), k=1 if name in KEYS else chance.choice([1, 2, 4]))
        columns[name] = ARRAYS[name].take(pa.array(chance.choices(some, k=len(ids)), pa.int32()))
    return pa.table(columns)


def for_duckdb(rows):
    """In types that it has."""
    narrower = {"half": pa.float32(), "wide": pa.decimal128(38, 2)}
    return pa.table(
        {name: rows[name].cast(narrower[name]) if name in narrower else rows[name] for name in rows.column_names}
    )


class Sql(NamedTuple):
    ours: str
    theirs: str


def both(text):
    return Sql(text, text)


def form(template, *parts, theirs=None):
    return Sql(
        f"({template.format(*(part.ours for part in parts))})",
        f"({(theirs or template).format(*(part.theirs for part in parts))})",
    )


class Generator:
    """`sides` are what may come before a column's name."""

    def __init__(self, chance, sides=("",)):
        self.chance, self.sides, self.params = chance, sides, {}
        #: The parts that may overflow or divide by zero, innermost first.
        self.fallible = []

    def column(self, *names):
        return both(f'{self.chance.choice(self.sides)}"{self.chance.choice(names)}"')

    def parameter(self, name):
        """DuckDB has the same values in its table `pool`."""
        place, key = self.chance.randrange(len(ARRAYS[name])), f"p{len(self.params)}"
        self.params[key] = ARRAYS[name][place]
        return Sql(f"${key}", f'(select "{name}" from pool where place = {place})')

    def one_of(self, depth, leaves, others):
        return self.chance.choice(leaves if depth <= 0 or self.chance.random() < 0.3 else others)()

    def pick(self, *texts):
        return self.chance.choice(texts)

    def may_fail(self, sql):
        self.fallible.append(sql)
        return sql

    def choices(self, kind, depth):
        """The forms that any type has."""
        return [
            lambda: form(
                "case when {} then {} else {} end", self.condition(depth - 1), kind(depth - 1), kind(depth - 1)
            ),
            lambda: form(
                self.pick("coalesce", "greatest", "least", "nullif") + "({}, {})", kind(depth - 1), kind(depth - 1)
            ),
            lambda: form("case {} when 1 then {} when 7 then null end", self.integer(0), kind(depth - 1)),
        ]

    def small(self):
        return self.chance.choice([both(str(self.chance.randint(-3, 4))), self.column("part")])

    def integer(self, depth):
        def wide(sql):
            return Sql(sql.ours, f"cast({sql.theirs} as bigint)")

        leaves = [
            lambda: self.column("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "part"),
            lambda: both(self.pick("0", "1", "(-1)", "2", "7", "100", "128", "9223372036854775807")),
            lambda: form(self.pick("{}[1]", "{}[-1]", "{}[2]", "length({})"), self.column("items")),
            lambda: self.chance.choice([form("{}.n", self.column("record")), form("{}['b']", self.column("lookup"))]),
        ]
        parts = self.pick(
            "year", "quarter", "month", "week", "day", "dayofweek", "dayofyear", "isodow", "hour", "minute", "second"
        )
        others = [
            lambda: self.may_fail(
                form(f"{{}} {self.pick(*'+-*')} {{}}", self.integer(depth - 1), self.integer(depth - 1))
            ),
            lambda: self.may_fail(form("{} % {}", self.integer(depth - 1), wide(self.column("uint8", "part")))),
            lambda: self.may_fail(form(self.pick("-{}", "abs({})"), self.integer(depth - 1))),
            lambda: self.may_fail(
                form("cast({} as smallint)", self.chance.choice([self.integer, self.decimal, self.double])(depth - 1))
            ),
            lambda: form(
                "try_cast({} as integer)",
                self.chance.choice([self.column("text"), self.double(depth - 1), self.column("flag")]),
            ),
            lambda: form("length({})", self.text(depth - 1)),
            lambda: form("position({} in {})", self.text(0), self.text(depth - 1)),
            lambda: form(self.pick(f"{parts}({{}})", f"extract({parts} from {{}})"), self.moment(depth - 1)),
            lambda: form(
                f"{parts}({{}})", self.column("india"), theirs=f"{parts}(cast({{}} as timestamp) + interval 330 minute)"
            ),
            lambda: form("{} - {}", self.date(depth - 1), self.date(0)),
            *self.choices(self.integer, depth),
        ]
        return wide(self.one_of(depth, leaves, others))

    def decimal(self, depth):
        leaves = [lambda: self.column("price", "wide"), lambda: both(self.pick("0.01", "2.5", "(-0.505)", "12.350"))]
        others = [
            lambda: form(
                f"{{}} {self.pick(*'+-')} {{}}",
                self.decimal(depth - 1),
                self.chance.choice([self.decimal(0), self.column("int32", "uint64")]),
            ),
            lambda: form(
                "{} * {}", self.column("price"), self.chance.choice([both("1.1"), self.column("price", "int16")])
            ),
            lambda: form(
                self.pick("round({})", "round({}, 1)", "round({}, -1)", "floor({})", "ceil({})", "abs({})", "-{}"),
                self.decimal(depth - 1),
            ),
            lambda: self.may_fail(form("cast({} as decimal(9, 1))", self.decimal(depth - 1))),
            *self.choices(self.decimal, depth),
        ]
        sql = self.one_of(depth, leaves, others)
        return Sql(sql.ours, f"cast({sql.theirs} as decimal(30, 4))")

    def double(self, depth):
        leaves = [
            lambda: self.column("double"),
            lambda: both(self.pick("0e0", "1.5e0", "1e308", "'nan'::double", "'-inf'::double")),
        ]
        others = [
            lambda: form(
                f"{{}} {self.pick(*'+-*/')} {{}}",
                self.double(depth - 1),
                self.chance.choice([self.double(depth - 1), self.column("int16", "price")]),
            ),
            lambda: form(
                f"cast({{}} {self.pick(*'+*/')} {{}} as double)",
                self.column("single"),
                self.chance.choice([both("1.1"), self.column("half", "int16")]),
            ),
            lambda: form("{} / {}", self.integer(depth - 1), self.integer(0)),
            lambda: form(self.pick("round({})", "floor({})", "ceil({})", "abs({})", "-{}"), self.double(depth - 1)),
            *self.choices(self.double, depth),
        ]
        return self.one_of(depth, leaves, others)

    def text(self, depth):
        leaves = [
            lambda: self.column("text"),
            lambda: form("{}.s", self.column("record")),
            lambda: both("'" + self.pick(*TEXTS[:-1], ",", "b") + "'"),
        ]
        others = [
            lambda: form(
                self.pick("lower({})", "upper({})", "trim({})", "ltrim({})", "rtrim({}, 'bc')"), self.text(depth - 1)
            ),
            lambda: form(
                self.pick("{} || {}", "concat({}, {})", "replace({}, {}, 'xy')"), self.text(depth - 1), self.text(0)
            ),
            lambda: form(
                self.pick(
                    "left({}, {})",
                    "right({}, {})",
                    "split_part({}, ',', {})",
                    "lpad({}, {}, 'xé')",
                    "rpad({}, {}, '0')",
                ),
                self.text(depth - 1),
                self.small(),
            ),
            lambda: form(
                self.pick("substr({}, {}, {})", "substring({} from {} for {})"),
                self.text(depth - 1),
                both(self.pick("0", "1", "2", "5")),
                self.small(),
            ),
            lambda: form(
                "cast({} as text)",
                self.column(
                    "int64", "uint64", "price", "flag", "day", "moment", "utc", "clock", "uuid", "double", "single"
                ),
            ),
            *self.choices(self.text, depth),
        ]
        return self.one_of(depth, leaves, others)

    def date(self, depth):
        leaves = [lambda: self.column("day", "part_day"), lambda: both(f"date '{self.pick(*DATES)}'")]
        others = [
            lambda: form(f"{{}} {self.pick(*'+-')} {{}}", self.date(depth - 1), self.small()),
            lambda: form("cast({} as date)", self.chance.choice([self.moment(depth - 1), self.column("utc")])),
            *self.choices(self.date, depth),
        ]
        return self.one_of(depth, leaves, others)

    def moment(self, depth):
        leaves = [lambda: self.column("moment"), lambda: both(f"timestamp '{self.pick(*MOMENTS)}'")]
        span = self.pick(
            "interval 1 month",
            "interval '13 months'",
            "interval '1 day 2 hours'",
            "interval 90 minute",
            "interval 1 year",
        )
        unit = self.pick("year", "quarter", "month", "week", "day", "hour", "second")
        others = [
            lambda: form(f"{{}} {self.pick(*'+-')} {span}", self.moment(depth - 1)),
            lambda: form("{} + {}", self.moment(depth - 1), self.column("span")),
            lambda: form(f"date_trunc('{unit}', {{}})", self.moment(depth - 1)),
            lambda: form(
                "cast({} as timestamp)", self.chance.choice([self.date(depth - 1), self.column("moment_ns", "utc")])
            ),
            lambda: form("{} at time zone 'UTC'", self.column("oslo"), theirs="cast({} as timestamp)"),
            *self.choices(self.moment, depth),
        ]
        return self.one_of(depth, leaves, others)

    def of_any_column(self):
        name = self.pick(*POOLS)
        column, is_nested = self.column(name), pa.types.is_nested(POOLS[name][0])
        forms = [
            lambda: form(
                f"{{}} {self.pick('=', '<>', 'is distinct from') if is_nested else self.pick(*COMPARISONS)} {{}}",
                column,
                self.parameter(name),
            ),
            lambda: form(
                f"{{}} {self.pick('in', 'not in')} ({{}}, {{}}, {{}})",
                column,
                *(self.parameter(name) for _ in range(3)),
            ),
            lambda: form(f"{{}} is {self.pick('', 'not')} null", column),
            lambda: form(
                f"{{}} {self.pick('', 'not')} between {{}} and {{}}", column, self.parameter(name), self.parameter(name)
            ),
        ]
        return self.chance.choice(forms[:3] if is_nested else forms)()

    def across_types(self):
        pairs = [
            (
                self.column("uint64"),
                self.chance.choice([self.column("int64", "int8"), both("(-1)"), both("18446744073709551615")]),
            ),
            (
                self.column("int32", "uint8", "part"),
                self.chance.choice([self.column("price", "double"), both("1.5"), both("300"), both("7e0")]),
            ),
            (self.column("single", "half"), both(self.pick("0.5", "1.5", "100", "(-2.25)"))),
            (self.column("single"), self.chance.choice([both("0.1"), self.column("double", "half")])),
            (self.column("price"), self.chance.choice([both("12.345"), both("2.5e0"), self.column("double")])),
            (
                self.column("day", "part_day"),
                self.chance.choice([self.column("moment"), both("'2020-02-29'"), both("timestamp '2020-01-31 12:00'")]),
            ),
            (
                self.column("moment", "moment_ns"),
                self.chance.choice([self.column("moment_ns"), both("'2020-02-29 23:30:59.125'")]),
            ),
            (
                self.column("utc", "india", "oslo"),
                self.chance.choice([self.column("utc", "oslo"), both("timestamptz '2020-02-29 01:00:00+01:00'")]),
            ),
            (self.column("clock"), self.chance.choice([self.column("clock_ms"), both("time '12:30:00'")])),
            (
                form("{} - {}", self.column("moment"), self.moment(0)),
                self.chance.choice([self.column("span"), both("interval 1 day")]),
            ),
        ]
        return form(f"{{}} {self.pick(*COMPARISONS)} {{}}", *self.chance.sample(self.chance.choice(pairs), 2))

    def condition(self, depth):
        kind = self.pick(self.integer, self.decimal, self.double, self.text, self.date, self.moment)
        pattern = self.pick("a%", "a_c", "%b%", "_", "%", "a!%b", "%a%c", "é%", "z%z", "ab", "")
        others = [
            lambda: form(f"{{}} {self.pick('and', 'or')} {{}}", self.condition(depth - 1), self.condition(depth - 1)),
            lambda: form("{} and {} or {}", *(self.condition(depth - 1) for _ in range(3))),
            lambda: form(self.pick("not {}", "{} is true", "{} is not false", "{} is null"), self.condition(depth - 1)),
            lambda: form(f"{{}} {self.pick(*COMPARISONS)} {{}}", kind(depth - 1), kind(self.pick(0, depth - 1))),
            lambda: form(f"{{}} {self.pick(*COMPARISONS)} {{}}", kind(depth - 1), kind(0)),
            lambda: form("{} in ({}, {})", kind(depth - 1), kind(0), kind(0)),
            lambda: form(f"{{}} {self.pick('like', 'not like', 'ilike')} '{pattern}' escape '!'", self.text(depth - 1)),
            lambda: form(
                self.pick("starts_with", "ends_with", "contains") + "({}, {})", self.text(depth - 1), self.text(0)
            ),
            lambda: self.chance.choice(
                [
                    form("isnan({})", self.double(depth - 1)),
                    form("list_contains({}, {})", self.column("items"), self.small(), theirs=LIST_CONTAINS),
                ]
            ),
        ]
        return self.one_of(
            depth, [self.of_any_column, self.of_any_column, self.across_types, lambda: self.column("flag")], others
        )

    def assignments(self):
        """SQL for some columns, whose values are sure to fit them."""
        computed = {
            "int64": lambda: self.integer(2),
            "price": lambda: self.may_fail(form("cast({} as decimal(9, 2))", self.decimal(2))),
            "double": lambda: self.double(2),
            "text": lambda: self.text(2),
            "moment": lambda: self.moment(2),
            "flag": lambda: self.condition(2),
            "part": lambda: form("{} % 3", self.column("int16")),
            "part_day": lambda: self.date(0),
        }
        chosen = {name: computed[name]() for name in self.chance.sample(sorted(computed), 2)}
        return {
            name: self.chance.choice([self.parameter(name), self.column(name)])
            for name in self.chance.sample(sorted(POOLS), 2)
        } | chosen
