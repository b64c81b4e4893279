"""File locks, which hold against other requests, Triton models and servers, and end with their process."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from io import FileIO
from pathlib import Path

_POLL_S = 0.02


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    """Raises FileNotFoundError if the file is moved or deleted before its turn comes."""
    with FileIO(path, "r+") as file:
        while not _try_lock(file):
            await asyncio.sleep(_POLL_S)
        if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
            raise FileNotFoundError(path)
        yield


def locked_folder(folder: Path) -> AbstractAsyncContextManager[None]:
    (folder / "lock").touch()
    return locked(folder / "lock")


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Whether nobody else holds it. Nobody holds a file that is not there."""
    try:
        file = FileIO(path, "r+")
    except FileNotFoundError:
        file = None
    with file or nullcontext():
        yield file is None or _try_lock(file)


async def to_the_end[**P](write: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
    """Run it in a thread."""
    await uninterrupted(asyncio.to_thread(write, *args, **kwargs))


async def uninterrupted[T](write: Awaitable[T]) -> T:
    """A cancellation waits for it, or its lock would end while it still writes."""
    writing = asyncio.ensure_future(write)
    try:
        return await asyncio.shield(writing)
    except asyncio.CancelledError:
        with suppress(Exception):
            await writing
        raise


def _try_lock(file: FileIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
