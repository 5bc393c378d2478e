"""The two crates, as rustdoc shows them."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from pathlib import Path

DOCS = Path("target/doc")
HEADER = r'<h\d class="code-header">(.*?)</h\d>'
# These come and go with the compiler or a dependency.
INCIDENTAL = {"Freeze", "JsonSchema", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"}


def texts(pattern: str, page: str) -> list[str]:
    found = (html.unescape(re.sub("<[^>]*>", "", markup)) for markup in re.findall(pattern, page, re.DOTALL))
    # A long signature is broken over lines.
    return [re.sub(r"(?<=[(<])\n\s*|,\n\s*(?=[)>])", "", text) for text in found]


def facts(page: str) -> Iterator[str]:
    sections = dict(re.findall(r'<h2 id="([\w-]+)"(.*?)(?=<h2 id="|$)', page, re.DOTALL))
    declaration = texts(r'<pre class="rust item-decl">(.*?)</pre>', page)[0]
    yield re.split(r"\s*{|\(/\*", declaration)[0]
    yield from texts(r'<span id="structfield[^>]*>.*?<code>(.*?)</code>', sections.get("fields", ""))
    for section in ["variants", "implementations"]:
        yield from (text for text in texts(HEADER, sections.get(section, "")) if not text.startswith("impl"))
    implemented = texts(
        HEADER, sections.get("trait-implementations", "") + sections.get("synthetic-implementations", "")
    )
    traits = (re.match(r"impl(?:<.*?>)? (\w+(?:<.*>)?) for ", text) for text in implemented)
    yield from (f"impl {found[1]}" for found in traits if found and found[1].partition("<")[0] not in INCIDENTAL)


def exported() -> Iterator[str]:
    for crate in ["txnstore_core", "txnstore"]:
        yield from (
            f"{crate}: {text}"
            for text in texts(r"<code>(pub use .*?)</code>", (DOCS / crate / "index.html").read_text())
        )
        for path, name in re.findall(r'<li><a href="([^"#]+)">([\w:]+)</a>', (DOCS / crate / "all.html").read_text()):
            yield from (f"{crate}::{name}: {fact}" for fact in facts((DOCS / crate / path).read_text()))
