"""Every Arrow type that Parquet can hold, with the values that trip implementations up."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import pyarrow as pa

FLOATS = [0.0, -0.0, 1.5, -2.25, math.inf, -math.inf, math.nan]
TEXTS = ["", " ", "a", "A", "a\0b", "é", "z" * 70, "z" * 256, "z" * 257, "\uffff", "😀", "😀" * 20]
BYTES = [b"", b"\0", b"\x7f", b"\x80", b"\xff" * 70, b"\xff" * 300]
DATES = [dt.date.min + dt.timedelta(1), dt.date(1582, 10, 10), dt.date(1969, 12, 31), dt.date(9999, 12, 30)]
LISTS = [[], [None], [1, 2]]
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def integers(kind):
    low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return kind, kind, [low, 0, 1, low + 2**kind.bit_width - 1]


def decimals(kind, stored):
    largest = Decimal(f"{'9' * kind.precision}e-{kind.scale}")
    return kind, stored(kind.precision, kind.scale), [largest, largest.copy_negate(), 0, Decimal(f"1e-{kind.scale}")]


def counts(make, unit, stored_unit):
    far = 9 * 10**18 if unit == "ns" else 6 * 10**10 * PER_SECOND[unit]
    return make(unit), make(stored_unit), [-far, -1, 0, 1, far]


def same(kind, values):
    return kind, kind, values


UNITS = [("s", "ms"), ("ms", "ms"), ("us", "us"), ("ns", "ns")]
ITEMS = pa.list_(pa.int32())

# What goes in, what it is stored as, and its values.
TYPES = [
    same(pa.null(), [None]),
    same(pa.bool_(), [False, True]),
    *(integers(getattr(pa, f"{sign}int{bits}")()) for sign in ["", "u"] for bits in [8, 16, 32, 64]),
    same(pa.float16(), FLOATS),
    same(pa.float32(), [*FLOATS, 3.4e38, 1e-45]),
    same(pa.float64(), [*FLOATS, 1.7e308, 5e-324]),
    decimals(pa.decimal32(9, 2), pa.decimal128),
    decimals(pa.decimal64(18, 0), pa.decimal128),
    decimals(pa.decimal128(20, 20), pa.decimal128),
    decimals(pa.decimal128(38, 5), pa.decimal128),
    decimals(pa.decimal256(30, 1), pa.decimal128),
    decimals(pa.decimal256(76, 10), pa.decimal256),
    *((kind, pa.string(), TEXTS) for kind in [pa.string(), pa.large_string(), pa.string_view()]),
    (pa.dictionary(pa.int8(), pa.string()), pa.string(), TEXTS),
    (pa.dictionary(pa.int32(), pa.int64()), pa.int64(), [-1, 7]),
    (pa.run_end_encoded(pa.int32(), pa.string()), pa.string(), TEXTS),
    *((kind, pa.binary(), BYTES) for kind in [pa.binary(), pa.large_binary(), pa.binary_view()]),
    same(pa.binary(2), [b"\0\0", b"\x7f\xff", b"\x80\0"]),
    same(pa.uuid(), [uuid.UUID(int=0).bytes, uuid.UUID(int=2**127).bytes, uuid.UUID(int=2**128 - 1).bytes]),
    same(pa.json_(), ["{}", "[1]", '"é"']),
    same(pa.date32(), DATES),
    (pa.date64(), pa.date32(), DATES),
    (pa.time32("s"), pa.time32("ms"), [0, 86_399]),
    same(pa.time32("ms"), [0, 1, 86_399_999]),
    same(pa.time64("us"), [0, 1, 86_399_999_999]),
    same(pa.time64("ns"), [0, 1000, 86_399_999_999_000]),
    *(counts(pa.timestamp, *units) for units in UNITS),
    *(counts(lambda unit: pa.timestamp(unit, "UTC"), *units) for units in UNITS),
    counts(lambda unit: pa.timestamp(unit, "America/New_York"), "us", "us"),
    counts(lambda unit: pa.timestamp(unit, "+05:30"), "ms", "ms"),
    *(counts(pa.duration, *units) for units in UNITS),
    *((make(pa.int32()), ITEMS, LISTS) for make in [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]),
    same(pa.list_(pa.float32(), 2), [[1.0, None], [math.inf, -0.0]]),
    (pa.list_(pa.list_(pa.large_string())), pa.list_(pa.list_(pa.string())), [[], [None, [], ["é", None]]]),
    same(pa.struct({"a b": pa.int8(), '"': ITEMS}), [{}, {"a b": 1, '"': [None, 2]}]),
    same(pa.map_(pa.string(), ITEMS), [[], [("k", None), ("", [1])]]),
]

NAMES = [
    "c",
    "a b",
    "a.b",
    'say "hi"',
    "it's",
    "*",
    "count(*)",
    "select",
    "É",
    "列",
    "1",
    " lead",
    "x=y/z",
    "%41",
    "a\nb",
]

PARTITION_VALUES = [
    (
        pa.string(),
        ["", " ", "a", "A", "a/b", "..", "k=v", "%2F", "100%", "é 😀", "a\nb", "a\0b", "null", "_x", "01", "*"],
    ),
    (pa.int64(), [-(2**63), -1, 0, 1, 10, 2**63 - 1]),
    (pa.uint64(), [0, 2**64 - 1]),
    (pa.bool_(), [False, True]),
    (pa.date32(), DATES),
    (pa.decimal128(10, 2), [Decimal("-0.50"), Decimal("0.00"), Decimal("10.00")]),
    (pa.timestamp("us"), [dt.datetime(1969, 12, 31, 23, 59, 59, 999_999), dt.datetime(2013, 1, 1)]),
    (pa.timestamp("ms", "Asia/Tokyo"), [dt.datetime(2013, 1, 1, 5, tzinfo=dt.UTC)]),
    (pa.time32("ms"), [dt.time(0), dt.time(23, 59, 59, 1000)]),
]


def array(values, kind):
    if pa.types.is_dictionary(kind):
        return pa.array(values, kind.value_type).dictionary_encode().cast(kind)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))
    return pa.array(values, kind)


def stored_array(values, given, stored):
    """What should come back. A bare count is in the given type's unit."""
    return array(values, given).cast(stored) if pa.types.is_temporal(given) else array(values, stored)
