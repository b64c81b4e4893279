"""How work stops. A ticket stands for one request while it is wanted, in all of a server's processes.

It is a named pipe. Writing a byte ends it, and wakes every process that works for the request.
The launcher drains a server by waiting until no ticket is left: Triton's own draining is no use to a BLS
model, because it stops the models that a running request has still to call.
"""

import asyncio
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Self

from digvideo.wire.errors import DeadlineExceeded, DigvideoError, ServerUnavailable
from digvideo.wire.names import SHUTTING_DOWN
from digvideo_server.core.run_folder import TICKETS

_POLL_S = 0.1


class Cancelled(DigvideoError):
    status = "CANCELLED"

    def __init__(self) -> None:
        super().__init__("the request was cancelled")


@dataclass(frozen=True)
class Ticket:
    path: Path

    @classmethod
    def named(cls, name: str) -> Self | None:
        """Calls made for a request carry its ticket's name as their id. Any other id gives None."""
        return cls(TICKETS / name) if re.fullmatch("ticket-[0-9a-f]{16}", name) else None

    def has_ended(self) -> bool:
        return not self.path.exists()

    def end(self) -> None:
        with suppress(Cancelled), closing(self._open()) as pipe:
            self.path.unlink(missing_ok=True)
            pipe.write(b".")  # never read, so that every watcher sees it

    @asynccontextmanager
    async def while_wanted(self, timeout_s: float | None = None) -> AsyncIterator[None]:
        """Interrupts the block with Cancelled when the ticket ends, or with DeadlineExceeded."""
        loop = asyncio.get_running_loop()

        def interrupt() -> None:
            loop.remove_reader(pipe)
            if not scope.expired():
                scope.reschedule(loop.time())

        with closing(self._open()) as pipe:
            if self.has_ended():  # just as the pipe was opened
                raise Cancelled
            try:
                async with asyncio.timeout(timeout_s) as scope:
                    loop.add_reader(pipe, interrupt)
                    yield
            except TimeoutError:
                if not scope.expired():
                    raise
                if self.has_ended():
                    raise Cancelled from None
                raise DeadlineExceeded(f"the request did not finish within {timeout_s:g} s") from None
            finally:
                loop.remove_reader(pipe)

    def _open(self) -> FileIO:
        try:
            return FileIO(self.path, "r+")  # for both, which never waits for the other end
        except FileNotFoundError:
            raise Cancelled from None


@contextmanager
def new_ticket() -> Iterator[Ticket]:
    os.mkfifo((ticket := Ticket(TICKETS / f"ticket-{secrets.token_hex(8)}")).path)
    try:
        if (TICKETS / "draining").exists():
            raise ServerUnavailable(SHUTTING_DOWN)
        yield ticket
    finally:
        ticket.end()


def drain(folder: Path, limit_s: float) -> None:
    (folder / "draining").touch()
    deadline = time.monotonic() + limit_s
    while any(folder.glob("ticket-*")) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    time.sleep(5 * _POLL_S)  # a ticket ends just before its reply is sent
