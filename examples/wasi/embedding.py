"""Runs the component under wasmtime's Python package, and gives its functions Python's spelling."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import wasmtime
from wasmtime.component import Component, Func, Linker, Record, ResourceAny, Variant

API, TABLES = "txnstore:store/api@0.1.0", "txnstore:store/tables@0.1.0"
COMPONENT = Path(__file__).parents[2] / "dist" / "txnstore.wasm"


class Failure(Exception):
    """The interface's ``error``."""

    def __init__(self, error: Mapping[str, Any]) -> None:
        super().__init__(error["message"])
        self.kind: str = error["kind"]
        self.retryable: bool = error["retryable"]
        self.context: dict[str, Any] = json.loads(error["context"])


class Fields(Record):
    """A record, in which the fields that are left out are ``none``."""

    def __init__(self, **fields: object) -> None:
        vars(self).update({name.replace("_", "-"): value for name, value in fields.items()})

    def __getattr__(self, name: str) -> None:
        return None


def plain(value: Any) -> Any:
    """A result with its records as dicts."""
    if isinstance(value, Record):
        return {name.replace("-", "_"): plain(field) for name, field in vars(value).items()}
    if isinstance(value, Variant):
        return Variant(value.tag, plain(value.payload))
    return type(value)(map(plain, value)) if isinstance(value, list | tuple) else value


def unwrap(result: Any) -> Any:
    # wasmtime tags a `result` only if both of its cases can be records.
    if not isinstance(result, Variant):
        result = Variant("err" if isinstance(result, Record) else "ok", result)
    if result.tag == "err":
        raise Failure(plain(result.payload))
    return plain(result.payload)


class Runtime:
    """The compiled component, linked to WASI."""

    def __init__(self, path: Path = COMPONENT) -> None:
        config = wasmtime.Config()
        # Compiling takes many seconds, so wasmtime keeps the machine code in the user's cache.
        config.cache = True
        self.engine = wasmtime.Engine(config)
        self.component = Component.from_file(self.engine, path)
        self.linker = Linker(self.engine)
        self.linker.add_wasip2()


class Instance:
    """One instance, which sees each of the host's directories under the name given for it."""

    def __init__(self, runtime: Runtime, preopened: Mapping[str, Path], *, writable: bool = True) -> None:
        wasi = wasmtime.WasiConfig()
        for name, directory in preopened.items():
            wasi.preopen_dir(str(directory), name, writable)
        self.context = wasmtime.Store(runtime.engine)
        self.context.set_wasi(wasi)
        self._instance = runtime.linker.instantiate(self.context, runtime.component)

    def function(self, name: str, interface: str = API) -> Func:
        exports = self._instance.get_export_index(self.context, interface)
        index = self._instance.get_export_index(self.context, name, exports)
        function = index and self._instance.get_func(self.context, index)
        if not function:
            raise AttributeError(f"{interface} has no function {name}")
        return function

    def open(self, path: str, *, read_only: bool = False) -> Store:
        function = self.function("[static]store.open-read-only" if read_only else "[static]store.open")
        return Store(self, unwrap(function(self.context, path)))


class Store:
    """The ``store`` resource. Its methods take their options as keywords."""

    def __init__(self, instance: Instance, resource: Any) -> None:
        self.instance = instance
        self.resource = resource

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function, context = self.instance.function(f"[method]store.{name.replace('_', '-')}"), self.instance.context
        has_options = function.type(context).params[-1][0] == "options"

        def method(*arguments: object, **options: object) -> Any:
            last = [Fields(**options) if options else None] if has_options or options else []
            return unwrap(function(context, self.resource, *arguments, *last))

        setattr(self, name, method)
        return method


def call(instance: Instance, name: str, *given: object, **arguments: object) -> Any:
    """A function of the interface ``tables``. Keywords are its JSON arguments, and a list of rows is JSON data."""
    function = instance.function(name.replace("_", "-"), TABLES)
    lowered = [Variant("json", json.dumps(item)) if isinstance(item, list) else item for item in given]
    if arguments or len(function.type(instance.context).params) > len(given):
        lowered.append(json.dumps(arguments))
    return unwrap(function(instance.context, *lowered))


class Handle:
    """A resource of the interface ``tables``, which is dropped at the end of a ``with`` block."""

    KIND: ClassVar[str]

    def __init__(self, instance: Instance, resource: ResourceAny) -> None:
        self.instance = instance
        self.resource = resource

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resource.drop(self.instance.context)

    @classmethod
    def open(cls, store: Store, *name: str, **arguments: object) -> Self:
        return cls(store.instance, call(store.instance, f"[static]{cls.KIND}.open", store.resource, *name, **arguments))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def method(*given: object, **arguments: object) -> Any:
            result = call(self.instance, f"[method]{self.KIND}.{name}", self.resource, *given, **arguments)
            if isinstance(result, ResourceAny):
                return Scan(self.instance, result)
            return json.loads(result) if isinstance(result, str) and name != "name" else result

        return method


class Table(Handle):
    KIND = "table"

    @classmethod
    def create(cls, store: Store, name: str, **arguments: object) -> Self:
        return cls(store.instance, call(store.instance, "[static]table.create", store.resource, name, **arguments))


class Snapshot(Handle):
    KIND = "snapshot"


class Transaction(Handle):
    KIND = "transaction"


class Scan(Handle):
    KIND = "scan"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while (rows := self.next_json()) is not None:
            yield from rows


class Rows(Handle):
    KIND = "rows"

    @classmethod
    def gather(cls, store: Store, pieces: Iterator[str] | Iterator[bytes]) -> Variant:
        """The data of one write, from pieces of JSON or of Arrow IPC."""
        rows = cls(store.instance, call(store.instance, "[constructor]rows", store.resource))
        for piece in pieces:
            rows.add(piece)
        return Variant("pieces", rows.resource)


def on_store(store: Store, name: str, **arguments: object) -> Any:
    """``maintain``, ``check`` or ``claim``."""
    return json.loads(call(store.instance, name, store.resource, **arguments))
