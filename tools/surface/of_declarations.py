"""The TypeScript declarations of the two npm packages, and the component's WIT."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

WIT = Path("bindings-wasm/component/wit/txnstore.wit")
DECLARED = r"(?:export )?(?:declare )?(?:abstract )?(?:class|interface|type|function|const) (\w+)"


def nested(text: str) -> Iterator[list[str]]:
    """Each line, after those that open the blocks around it."""
    around: list[str] = []
    for line in map(str.strip, re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL).splitlines()):
        if line.startswith("}"):
            around.pop()
        if line.strip("};,") and not line.startswith(("#private", "private ")):
            yield [*around, line.rstrip(" {;,")]
        if line.endswith("{"):
            around.append(line.rstrip(" {"))


def merged(paths: Iterator[list[str]]) -> Iterator[list[str]]:
    """What ``declare module`` adds to a class counts as that class's own members."""
    for path in paths:
        if not path[0].startswith("declare module"):
            yield path
        elif len(path) > 2:
            yield path[1:]


def wit() -> Iterator[str]:
    return (" > ".join(path).removeprefix("interface api > ") for path in nested(WIT.read_text()))


def typescript(project: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as emitted:
        tsc = ["npx", "--no", "--", "tsc", "--project", project, "--emitDeclarationOnly", "--outDir", emitted]
        subprocess.run(tsc, check=True)
        files = [(path.name.removesuffix(".d.ts"), path.read_text()) for path in Path(emitted).rglob("*.d.ts")]
    declarations, wanted = defaultdict(list), set()
    for file, text in files:
        for head, *members in merged(nested(text)):
            if declared := re.match(DECLARED, head):
                own = " > ".join([declared[1], *members]) if members else re.sub("export |declare ", "", head)
                declarations[declared[1]].append(own)
            if file in ("index", "public", "operations", "data_calls") and head.startswith("export"):
                names = [declared[1]] if declared else re.findall(r"\w+", " ".join(re.findall("{(.*)}", head)))
                wanted |= set(names) - {"type"}
    yield from (f"exports {name}" for name in wanted)
    # With the types that those mention.
    while name := next(iter(wanted & declarations.keys()), None):
        lines = declarations.pop(name)
        wanted |= set(re.findall(r"\b[A-Z]\w+", " ".join(lines)))
        yield from lines
