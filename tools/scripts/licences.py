"""Fails if a crate that is built into txnstore has no licence that can be shipped under Apache-2.0.

The Python and npm packages require nothing else.
"""

from __future__ import annotations

import re
import subprocess
import sys

PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Zlib",
}


def is_permitted(expression: str) -> bool:
    while "(" in expression:
        expression = re.sub(r"\(([^()]*)\)", lambda inner: "MIT" if is_permitted(inner[1]) else "none", expression)
    return any(set(choice.strip().split(" AND ")) <= PERMISSIVE for choice in re.split(" OR |/", expression))


if __name__ == "__main__":
    tree = "cargo tree --locked --quiet --workspace --exclude xtask --edges normal --target all --prefix none"
    lines = subprocess.check_output([*tree.split(), "--format", "{p}: {l}"], text=True).splitlines()
    refused = sorted(
        {line for line in lines if line and not is_permitted(line.rpartition(": ")[2].removesuffix(" (*)"))}
    )
    sys.exit("\n".join(["Not permissive:", *refused]) if refused else None)
