"""Threads that are started on demand and end when idle.

A pool of fixed size would fill with lock waiters, and have no thread left for the call that
releases their lock. ``ThreadPoolExecutor`` never shrinks, and hangs after a ``fork``.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeAlias

from .._errors import UnavailableError

_IDLE_SECONDS = 5.0

_Job: TypeAlias = Callable[[], object]

# Whoever takes an inbox out owns its thread. There is no lock, since finalizers start jobs too.
_idle: list[SimpleQueue[_Job]] = []
os.register_at_fork(after_in_child=_idle.clear)


def start(job: _Job) -> None:
    """Runs a job, which must not raise, without waiting for any other."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        try:
            threading.Thread(target=_serve, args=[inbox], name="txnstore-aio", daemon=True).start()
        except RuntimeError as error:
            raise UnavailableError(f"cannot start a thread for the call: {error}") from error
    inbox.put(job)


def _serve(inbox: SimpleQueue[_Job]) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
        except Empty:
            with contextlib.suppress(ValueError):
                return _idle.remove(inbox)
        else:
            _idle.append(inbox)
