"""Compares what each host exports with its file here, which has one promise to a line.

With ``--record`` it adds the new lines. It removes none, since a line that has gone is a break.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import of_declarations
import of_python
import of_rust
import of_server

HOSTS: dict[str, Callable[[], Iterable[str]]] = {
    "rust": of_rust.exported,
    "python": of_python.exported,
    "node": partial(of_declarations.typescript, "bindings-node"),
    "browser": partial(of_declarations.typescript, "bindings-wasm/browser"),
    "wit": of_declarations.wit,
    "http": of_server.http,
    "command": of_server.command,
}


def agrees(host: str, record: bool) -> bool:
    file = Path(__file__).with_name(f"{host}.txt")
    recorded, found = set(file.read_text().splitlines()), {" ".join(line.split()) for line in HOSTS[host]()}
    if record:
        recorded |= found
        file.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    for line in sorted(recorded - found):
        print(f"{host}: gone or changed, which breaks its users: {line}")
    for line in sorted(found - recorded):
        print(f"{host}: new; hide it, or promise it with `make surface`: {line}")
    return recorded == found


if __name__ == "__main__":
    verdicts = [agrees(host, "--record" in sys.argv) for host in HOSTS]
    sys.exit(not all(verdicts))
