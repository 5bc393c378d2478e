"""The command as its help shows it, and the server as it describes itself."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from typing import Any

from serving import Server, run


def command(*words: str) -> Iterator[str]:
    page, name = run(*words, "-h").stdout, " ".join(["txnstore", *words])
    yield from re.findall(r"^Usage: (.*)", page, re.MULTILINE)
    yield from (f"{name} {option}" for option in re.findall(r"^ {2,6}(?:-\w, )?(--\S+(?: <\S+)?)", page, re.MULTILINE))
    yield from (f"${variable}" for variable in re.findall(r"\[env:\s+(\w+)", page))
    for listing in re.findall(r"^Commands:\n(.*?)\n\n", page, re.MULTILINE | re.DOTALL):
        for word in re.findall(r"^  (?!help)(\w+)", listing, re.MULTILINE):
            yield from command(*words, word)


def leaves(path: str, schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for choice in schema:
            yield from leaves(path, choice)
    elif not isinstance(schema, dict):
        yield f"{path}: {str(schema).rpartition('/')[2]}"
    else:
        for key, value in schema.items():
            if key == "properties":
                for name, field in value.items():
                    yield from leaves(f"{path}.{name}", field) if field else [f"{path}.{name}"]
            elif key in ("items", "additionalProperties") and value:
                yield from leaves(f"{path}[]", value)
            elif key in ("type", "$ref", "enum", "const", "anyOf", "oneOf", "allOf"):
                yield from leaves(path, value)


def http() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as lake, Server(lake) as server:
        document = server.request("GET", "/openapi.json").json
        metrics = server.request("GET", "/metrics").body.decode()
    yield from (f"metric {name}" for name in re.findall(r"^# TYPE (.*)", metrics, re.MULTILINE))
    for name, schema in document["components"]["schemas"].items():
        yield from leaves(name, schema)
    for path, methods in document["paths"].items():
        for method in methods.keys() - {"parameters"}:
            yield (route := f"{method.upper()} {path}")
            bodies = {"takes": methods[method].get("requestBody"), "gives": methods[method]["responses"].get("200")}
            for role, body in bodies.items():
                for content in (body or {}).get("content", {}).values():
                    yield from leaves(f"{route} {role} body", content.get("schema", {}))
