"""Random columns of every stored type, nested ones too, and a way to compare them that rounds nothing."""

import math

import pyarrow as pa

import awkward

DAY = 86_400 * 10**9


def _scalars():
    """Each type's awkward values, and those that only Arrow can hold."""
    pools = {}
    for given, stored, values in awkward.TYPES:
        if given == stored and not pa.types.is_nested(stored):
            pools[stored] = awkward.array(values, stored)
    extremes = {
        pa.int64(): [2**53 + 1, -(2**53) - 1],
        pa.date32(): [-(2**31), 2**31 - 1],
        pa.time64("ns"): [1999, DAY - 1],
        pa.timestamp("ns"): [-(2**63), 1_700_000_000_000_000_123],
        pa.timestamp("ms"): [-(2**62), 2**63 - 1],
        # The two readings of an hour that is repeated.
        pa.timestamp("us", "America/New_York"): [1_383_456_600_000_000, 1_383_460_200_000_000],
        pa.duration("ms"): [-(2**63) + 1, 2**63 - 1],
    }
    for kind, values in extremes.items():
        pools[kind] = pa.concat_arrays([pools[kind], pa.array(values, kind)])
    return pools


SCALARS = _scalars()
MAP_KEYS = [pa.string(), pa.int64(), pa.date32(), pa.binary(), pa.timestamp("ns", "UTC")]


def nested_type(chance, leaf, depth):
    """`leaf`, inside `depth` lists, structs and maps."""
    if depth == 0:
        return leaf
    inner = nested_type(chance, leaf, depth - 1)
    match chance.choice(["list", "fixed", "struct", "map"]):
        case "list":
            return pa.list_(inner)
        case "fixed":
            return pa.list_(inner, 2)
        case "struct":
            return pa.struct({"a b": inner, "date": chance.choice([pa.string(), pa.int64(), pa.float64()])})
    return pa.map_(chance.choice(MAP_KEYS), inner)


def column_of(chance, kind, rows, null_share):
    nulls = [chance.random() < null_share for _ in range(rows)]
    mask = pa.array(nulls, pa.bool_())
    if not pa.types.is_nested(kind):
        pool = SCALARS[kind]
        # A few values at a time, so that one which a library cannot hold does not hide all the others.
        some = chance.sample(range(len(pool)), min(len(pool), 3))
        return pool.take(pa.array([None if is_null else chance.choice(some) for is_null in nulls], pa.int32()))
    if pa.types.is_struct(kind):
        children = [column_of(chance, field.type, rows, null_share) for field in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=mask)
    if pa.types.is_fixed_size_list(kind):
        items = column_of(chance, kind.value_type, rows * kind.list_size, null_share)
        return pa.FixedSizeListArray.from_arrays(items, type=kind, mask=mask)
    lengths = [0 if is_null else chance.randrange(3) for is_null in nulls]
    offsets = pa.array([sum(lengths[:row]) for row in range(rows + 1)], pa.int32())
    if pa.types.is_list(kind):
        items = column_of(chance, kind.value_type, sum(lengths), null_share)
        return pa.ListArray.from_arrays(offsets, items, mask=mask)
    pool = SCALARS[kind.key_type]
    places = [place for length in lengths for place in chance.sample(range(4), length)]
    items = column_of(chance, kind.item_type, sum(lengths), null_share)
    return pa.MapArray.from_arrays(offsets, pool.take(pa.array(places, pa.int32())), items, mask=mask)


def exact(scalar, as_key=False):
    """A hashable value that equals only that of the same scalar. As keys the two zeros are one."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if isinstance(kind, pa.BaseExtensionType):
        return exact(scalar.value)
    if pa.types.is_struct(kind):
        return tuple(exact(scalar[place], as_key) for place in range(kind.num_fields))
    if pa.types.is_nested(kind):
        return tuple(exact(item, as_key) for item in scalar.values)
    if pa.types.is_temporal(kind):
        return scalar.value
    if pa.types.is_floating(kind):
        number = float(scalar.as_py())
        return "nan" if math.isnan(number) else (number + 0.0 if as_key else number).hex()
    return scalar.as_py()


def leaves(column):
    """The columns of scalars inside it, with no value that a NULL hides."""
    kind = column.type
    if isinstance(column, pa.ChunkedArray):
        return [leaf for chunk in column.chunks for leaf in leaves(chunk)]
    if pa.types.is_struct(kind):
        return [leaf for child in column.flatten() for leaf in leaves(child)]
    if pa.types.is_nested(kind):
        return [leaf for scalar in column if scalar.is_valid for leaf in leaves(scalar.values)]
    return [column]
