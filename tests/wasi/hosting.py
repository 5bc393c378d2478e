"""The component under wasmtime, behind the `call` that the scenario files are written for."""

import contextlib
import functools
import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from wasi.embedding import Failure, Fields, Instance, Runtime
from wasmtime import component as wit

import txnstore

ROOT = Path(__file__).parents[2]
WALL_CLOCK = "wasi:clocks/wall-clock@0.2.12"
SCALARS = {wit.Bool: (bool,), wit.String: (str,), wit.F64: (int, float), wit.U64: (int,), wit.U32: (int,)}
CASES = {bool: "boolean", int: "integer", float: "float", str: "text"}


@functools.cache
def make(target):
    subprocess.run(["make", "--silent", target], cwd=ROOT, check=True)


@contextlib.contextmanager
def failure(kind, words):
    with pytest.raises(Failure, match=words) as raised:
        yield raised
    assert raised.value.kind == kind


@contextlib.contextmanager
def as_native_error():
    try:
        yield
    except Failure as failure:
        error = txnstore.Error(str(failure))
        error.kind = failure.kind.replace("-", "_")
        raise error from None


def ipc(rows):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue().to_pybytes()


def arrow_data(rows):
    return wit.Variant("arrow", ipc(rows))


def arrow_of(scan):
    return pa.ipc.open_stream(b"".join(iter(scan.next_arrow, None))).read_all()


class Clock:
    """Takes the place of a runtime's wall clock."""

    def __init__(self, runtime):
        self.now_ms = 1_700_000_000_000
        runtime.linker.allow_shadowing = True
        with runtime.linker.root() as root, root.add_instance(WALL_CLOCK) as clock:
            clock.add_func("now", lambda _: Fields(seconds=self.now_ms // 1000, nanoseconds=self.now_ms % 1000 * 10**6))

    def advance(self, ms):
        self.now_ms += ms


@functools.cache
def runtime_and_clock():
    make("component")
    runtime = Runtime()
    return runtime, Clock(runtime)


class ByJson:
    """Sends everything through `call`."""

    def __init__(self):
        self.store = Instance(runtime_and_clock()[0], {}).open(":memory:")

    def call(self, operation, arguments):
        with as_native_error():
            return self.send(operation, arguments)

    def send(self, operation, arguments):
        return json.loads(self.store.call(operation, json.dumps(arguments)))


class Untypable(Exception):
    """WIT's types rule the argument out, or this file does not know how to spell it."""


class ByFunction(ByJson):
    """Sends whatever it can through the typed functions."""

    def send(self, operation, arguments):
        instance = self.store.instance
        try:
            signature = instance.function(f"[method]store.{operation.replace('_', '-')}").type(instance.context)
            types = {name.replace("-", "_"): kind for name, kind in signature.params[1:]}
            options = {name: value for name, value in arguments.items() if name not in types}
            options = lower(types.pop("options"), options) if "options" in types else require(not options, Fields())
            required = [lower(kind, arguments.get(name)) for name, kind in types.items()]
        except (AttributeError, Untypable):
            return super().send(operation, arguments)
        return lift(signature.result.ok, getattr(self.store, operation)(*required, **vars(options)))


def require(condition, value):
    if not condition:
        raise Untypable
    return value


def lower(kind, value):
    """JSON as a value of a WIT type."""
    match kind, value:
        case wit.OptionType(), _:
            return None if value is None else lower(kind.payload, value)
        case wit.RecordType(), dict():
            fields = {name.replace("-", "_"): field for name, field in kind.fields}
            require(value.keys() <= fields.keys(), None)
            return Fields(**{name: lower(field, value.get(name)) for name, field in fields.items()})
        case wit.ListType(element=wit.TupleType(elements=[_, of_values])), dict():
            return [(key, lower(of_values, item)) for key, item in value.items()]
        case wit.ListType(), list():
            return [lower(kind.element, item) for item in value]
        case wit.EnumType(), str():
            return require(value.replace("_", "-") in kind.names, value.replace("_", "-"))
        case wit.VariantType(cases=[("name", _), _]), str():
            return value
        case wit.VariantType(cases=[("listed", listed), _]), list():
            return wit.Variant("listed", lower(listed, value))
        case wit.VariantType(cases=cases), bool() | int() | float() | str() if "boolean" in dict(cases):
            return value if "nested" in dict(cases) else wit.Variant(CASES[type(value)], value)
    return require(type(value) in SCALARS.get(type(kind), ()) and (isinstance(value, str) or value >= 0), value)


def lift(kind, value):
    """A value of a WIT type as JSON."""
    match kind:
        case wit.OptionType() if value is not None:
            return lift(kind.payload, value)
        case wit.RecordType():
            return {(key := name.replace("-", "_")): lift(field, value[key]) for name, field in kind.fields}
        case wit.ListType(element=wit.TupleType(elements=[_, of_values])):
            return {key: lift(of_values, item) for key, item in value}
        case wit.ListType():
            return [lift(kind.element, item) for item in value]
        case wit.EnumType():
            return value.replace("-", " " if value == "ready-for-cleaning" else "_")
    return value.payload if isinstance(value, wit.Variant) else value
