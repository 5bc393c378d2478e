from __future__ import annotations

import asyncio
import contextlib
from typing import Any

import txnstore as blocking

from .._arrow import source_of
from .._types import Data
from ._calls import run
from ._wrapping import Scope


class Writer(Scope[blocking.Writer]):
    """As :class:`txnstore.Writer`, for the tasks of one event loop. A waiting write takes no thread."""

    def __init__(self, writer: blocking.Writer) -> None:
        super().__init__(writer)
        self._handing_over = asyncio.Lock()

    async def write(self, data: Data) -> blocking.Commit:
        """As :meth:`txnstore.Writer.write`. Rows that it has taken are committed even if it is cancelled."""
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Any] = loop.create_future()

        def settle(told: object) -> None:
            if not outcome.cancelled():
                outcome.set_result(told)

        def done(told: object) -> None:
            # The loop may have been closed meanwhile.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(settle, told)

        async with self._handing_over:
            await run(lambda: self._blocking._native.submit(source_of(data), done))
        told = await outcome
        if isinstance(told, BaseException):
            raise told
        return blocking.Commit(**told)

    async def close(self) -> None:
        """Commits the writes that are waiting, at once, and refuses later ones."""
        async with self._handing_over:
            await run(self._blocking.close)

    async def __aexit__(self, *_: object) -> None:
        await self.close()
