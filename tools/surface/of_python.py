"""The installed package, by introspection."""

from __future__ import annotations

import ast
import inspect
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import txnstore.aio
import txnstore.operations

PACKAGES = ("txnstore", "txnstore.aio")
PROTOCOLS = (
    "__enter__",
    "__aenter__",
    "__aiter__",
    "__arrow_c_schema__",
    "__arrow_c_stream__",
    "__getitem__",
    "__reduce__",
)


def of_function(name: str, signature: inspect.Signature) -> Iterator[str]:
    yield f"{name}()"
    for place, parameter in enumerate(p for p in signature.parameters.values() if p.name != "self"):
        position = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
        yield f"{name}({position}: {parameter.replace(annotation=parameter.empty)})"


def of_value(name: str, value: object) -> Iterator[str]:
    if inspect.isfunction(value):
        yield from of_function(name, inspect.signature(value))
        return
    yield name
    if typing.get_origin(value) is typing.Literal:
        yield from (f"{name} may be {word!r}" for word in typing.get_args(value))
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("txnstore")]
        yield from (f"{name} is a {base.__name__}" for base in ours[1:] if base.__module__ in PACKAGES)
        for base in ours:
            for member, held in {**inspect.get_annotations(base), **vars(base)}.items():
                if not member.startswith("_") or member in PROTOCOLS:
                    yield from of_value(f"{name}.{member}", held if inspect.isfunction(held) else None)


def of_module(module: ModuleType) -> Iterator[str]:
    defined = re.findall(r"^(?:class )?(\w+)(?:: TypeAlias|\(|:$)", inspect.getsource(module), re.MULTILINE)
    for name in getattr(module, "__all__", defined):
        yield from of_value(f"{module.__name__}.{name}", getattr(module, name))


def of_spark() -> Iterator[str]:
    """From its source, since importing it needs PySpark."""
    for node in ast.parse(Path(txnstore.__file__).with_name("spark.py").read_text()).body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            places = [*enumerate(node.args.args), *(("keyword", argument) for argument in node.args.kwonlyargs)]
            yield from (f"txnstore.spark.{node.name}({place}: {argument.arg})" for place, argument in places)


def exported() -> Iterator[str]:
    for module in [txnstore, txnstore.aio, txnstore.operations]:
        yield from of_module(module)
    yield from of_spark()
