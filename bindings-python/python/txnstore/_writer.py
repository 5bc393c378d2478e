from __future__ import annotations

from . import _native
from ._arrow import source_of
from ._results import Commit
from ._types import Data


class Writer:
    """Gathers the small writes of many threads into shared appends. It comes from :meth:`Table.writer`."""

    def __init__(self, table: str, native: _native.Writer) -> None:
        self._table = table
        self._native = native

    def write(self, data: Data) -> Commit:
        """Adds rows, and returns once they have committed, with the commit that they share with others'.

        Rows that do not fit the table fail only this call. It waits for room while the buffer is full.
        """
        return Commit(**self._native.write(source_of(data)))

    def close(self) -> None:
        """Commits the writes that are waiting, at once, and refuses later ones."""
        self._native.close()

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<txnstore.Writer of {self._table}>"
