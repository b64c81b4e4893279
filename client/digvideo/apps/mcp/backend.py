"""The digvideo server behind the tools."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Literal

type Found = tuple[str, Literal[False] | None]  # a client's address and `tls`
type Finder = Callable[[], AbstractContextManager[Found]]


class Backend:
    """Found at the first call: a private one can take minutes to start, longer than a handshake may."""

    def __init__(self, find: Finder) -> None:
        self._find = find
        self._held: tuple[Future[Found], threading.Event] | None = None

    async def found(self) -> Found:
        if not self._held:
            self._held = Future(), threading.Event()
            self._held[0].set_running_or_notify_cancel()  # so that one call's end does not cancel it for all
            # A daemon, since a start cannot be broken off. A private server ends when this process does.
            threading.Thread(target=self._hold, args=self._held, daemon=True).start()
        return await asyncio.wrap_future(self._held[0])

    def release(self) -> None:
        """The next call finds a server anew."""
        if held := self._held:
            self._held = None
            held[1].set()

    def _hold(self, found: Future[Found], released: threading.Event) -> None:
        try:
            with self._find() as server:
                found.set_result(server)
                released.wait()
        except Exception as error:
            if not found.done():  # later it is the last words of a server whose calls have already failed
                self.release()
                found.set_exception(error)
