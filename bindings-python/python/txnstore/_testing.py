"""For txnstore's own tests. No part of the public interface."""

from __future__ import annotations

import os

from . import _native
from ._store import Origin, Store

_START_MS = 1_700_000_000_000


def open_with_clock(target: str | os.PathLike[str], user: str | None = None) -> tuple[Store, _native.Clock]:
    """A store whose time moves only by ``clock.advance(ms)``."""
    clock = _native.Clock(_START_MS)
    return Store(
        _native.Store(target, False, True, False, False, user, None, {}, clock), Origin(os.fspath(target))
    ), clock
