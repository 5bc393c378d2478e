"""How a blocking call is awaited, and what cancelling it does."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .. import _native
from . import _threads

_T = TypeVar("_T")

_scopes: weakref.WeakKeyDictionary[asyncio.Task[Any], int] = weakref.WeakKeyDictionary()


async def run(work: Callable[[], _T], undo: Callable[[_T], object] | None = None) -> _T:
    """Runs ``work`` on another thread.

    A cancellation interrupts it, and is passed on only once it has stopped, so that no call
    outlives its caller. If it succeeds all the same, ``undo`` gives back what it acquired.
    """
    call = _Call(work)
    try:
        await call.ended.wait()
    except asyncio.CancelledError:
        call.task.cancel()
        await call.outlast_cancellations()
        if undo is not None and call.error is None:
            await _Call(lambda: undo(call.result)).outlast_cancellations()
        raise
    if call.error is None:
        return call.result
    try:
        raise call.error
    finally:
        # Its traceback holds the call, and such a cycle would keep handles from being collected.
        call.error = None


def on_loop(callback: Callable[[_T], object]) -> Callable[[_T], object]:
    """The callback, for a call's thread: it runs on the present event loop while that thread waits."""
    loop = asyncio.get_running_loop()

    def forward(argument: _T) -> object:
        answer: concurrent.futures.Future[object] = concurrent.futures.Future()

        def call() -> None:
            try:
                answer.set_result(callback(argument))
            except BaseException as error:
                answer.set_exception(error)

        loop.call_soon_threadsafe(call)
        return answer.result()

    return forward


class _Call(Generic[_T]):
    result: _T
    error: BaseException | None = None

    def __init__(self, work: Callable[[], _T]) -> None:
        self.task = _native.Task(_scope())
        self.ended = asyncio.Event()
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()

        def job() -> None:
            try:
                self.result = context.run(self.task.run, work)
            except BaseException as error:
                self.error = error
            # The loop may have been closed meanwhile.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(self.ended.set)

        _threads.start(job)

    async def outlast_cancellations(self) -> None:
        while not self.ended.is_set():
            with contextlib.suppress(asyncio.CancelledError):
                await self.ended.wait()


def _scope() -> int:
    """What tells the present asyncio task from the others, so that it cannot wait for itself."""
    task = asyncio.current_task()
    if task is None:
        return _native.new_scope()
    if task not in _scopes:
        _scopes[task] = _native.new_scope()
    return _scopes[task]
