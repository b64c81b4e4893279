"""The blocking SDK: `AsyncClient`'s own methods, run with no event loop (see io_styles.py)."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Concatenate, Self, cast

from digvideo.sdk.async_client import AsyncClient, BaseClient
from digvideo.sdk.io_styles import Blocking, finish


def _blocking[**P, T](
    method: Callable[Concatenate[AsyncClient, P], Awaitable[T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(method)
    def call(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(cast(AsyncClient, self), *args, **kwargs))

    return call


def _iterating[**P, T](
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T]],
) -> Callable[Concatenate[Client, P], Generator[T]]:
    @wraps(method)
    def iterate(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T]:
        items = method(cast(AsyncClient, self), *args, **kwargs)
        try:
            while True:
                yield finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            finish(items.aclose())

    return iterate


class Client(BaseClient):
    """A connection to a digvideo server. Threads may share one."""

    _io = Blocking()

    close = _blocking(AsyncClient.close)
    is_ready = _blocking(AsyncClient.is_ready)
    upload = _blocking(AsyncClient.upload)
    add = _blocking(AsyncClient.add)
    transcript = _blocking(AsyncClient.transcript)
    chapters = _blocking(AsyncClient.chapters)
    ask = _blocking(AsyncClient.ask)
    stream = _iterating(AsyncClient.stream)
    select = _blocking(AsyncClient.select)
    search = _blocking(AsyncClient.search)
    classify = _blocking(AsyncClient.classify)
    frames = _iterating(AsyncClient.frames)
    clip = _blocking(AsyncClient.clip)
    pieces = _iterating(AsyncClient.pieces)
    report = _blocking(AsyncClient.report)
    coverage = _blocking(AsyncClient.coverage)
    capacity = _blocking(AsyncClient.capacity)
    check_models = _blocking(AsyncClient.check_models)
    make_demo = _blocking(AsyncClient.make_demo)
    status = _blocking(AsyncClient.status)
    list = _blocking(AsyncClient.list)
    remove = _blocking(AsyncClient.remove)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
