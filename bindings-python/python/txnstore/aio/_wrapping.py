"""Makes awaited methods of blocking ones, with the same signatures and documentation."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from .._errors import UnavailableError
from . import _threads
from ._calls import on_loop, run

_B = TypeVar("_B")
_T = TypeVar("_T")
_P = ParamSpec("_P")
_H = TypeVar("_H", bound="Handle[Any]")
_S = TypeVar("_S", bound="Scope[Any]")


class Handle(Generic[_B]):
    """The awaited face of a blocking handle."""

    def __init__(self, blocking: _B) -> None:
        self._blocking = blocking

    def __repr__(self) -> str:
        return repr(self._blocking).replace("<txnstore.", "<txnstore.aio.", 1)


class Pinning(Handle[_B]):
    """A handle whose collection may write to the store, which the event loop must not wait for."""

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if "_blocking" in vars(self) and not is_finalizing():
            last_reference = [vars(self).pop("_blocking")]
            with contextlib.suppress(UnavailableError):
                _threads.start(last_reference.clear)


class Scope(Handle[_B]):
    """A handle for an ``async with`` block."""

    async def __aenter__(self: _S) -> _S:
        return self

    async def __aexit__(self, *exception: object) -> None:
        blocking: Any = self._blocking
        await run(lambda: blocking.__exit__(*exception))


class Opening(Coroutine[Any, Any, _S]):
    """Gives a handle when it is awaited, or for an ``async with`` block."""

    def __init__(self, opening: Coroutine[Any, Any, _S]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, Any, _S]:
        return self._opening.__await__()

    def send(self, value: Any, /) -> Any:
        return self._opening.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._opening.throw(*exception)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> _S:
        self._handle = await self._opening
        return self._handle

    async def __aexit__(self, *exception: object) -> None:
        await self._handle.__aexit__(*exception)


def awaited(method: Callable[Concatenate[Any, _P], _T]) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]]:
    @functools.wraps(method)
    async def call(self: Handle[Any], /, *args: Any, **options: Any) -> _T:
        if callable(options.get("progress")):
            options["progress"] = on_loop(options["progress"])
        return await run(lambda: method(self._blocking, *args, **options))

    return call


def writing(method: Callable[Concatenate[Any, _P], _T]) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]]:
    """For a transaction's write. One that is cancelled too late cannot be taken back, so it aborts the transaction."""

    @functools.wraps(method)
    async def call(self: Handle[Any], /, *args: _P.args, **options: _P.kwargs) -> _T:
        return await run(lambda: method(self._blocking, *args, **options), undo=lambda _: self._blocking.close())

    return call


def giving(
    wrap: Callable[[_B], _H], method: Callable[Concatenate[Any, _P], _B]
) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _H]]:
    """For a method whose result is a handle."""

    @functools.wraps(method)
    async def call(self: Handle[Any], /, *args: _P.args, **options: _P.kwargs) -> _H:
        return await run(lambda: wrap(method(self._blocking, *args, **options)))

    return call


def opened(wrap: Callable[[Any], _S], function: Callable[_P, Any]) -> Callable[_P, Opening[_S]]:
    """For a function whose result has to be closed."""

    @functools.wraps(function)
    async def open_it(*args: _P.args, **options: _P.kwargs) -> _S:
        return wrap(await run(lambda: function(*args, **options), undo=lambda blocking: blocking.close()))

    return functools.wraps(function)(lambda *args, **options: Opening(open_it(*args, **options)))


def opening(
    wrap: Callable[[Any], _S], method: Callable[Concatenate[Any, _P], Any]
) -> Callable[Concatenate[Any, _P], Opening[_S]]:
    """As :func:`opened`, for a method."""
    open_it = opened(wrap, method)
    return functools.wraps(method)(lambda self, /, *args, **options: open_it(self._blocking, *args, **options))
