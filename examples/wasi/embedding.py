"""Runs the component under wasmtime's Python package, and gives its functions Python's spelling."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import wasmtime
from wasmtime.component import Component, Func, Linker, Record, Variant

INTERFACE = "txnstore:store/api@0.1.0"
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
        self.engine = wasmtime.Engine()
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

    def function(self, name: str) -> Func:
        interface = self._instance.get_export_index(self.context, INTERFACE)
        index = self._instance.get_export_index(self.context, name, interface)
        function = index and self._instance.get_func(self.context, index)
        if not function:
            raise AttributeError(f"{INTERFACE} has no function {name}")
        return function

    def open(self, path: str) -> Store:
        return Store(self, unwrap(self.function("[static]store.open")(self.context, path)))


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
