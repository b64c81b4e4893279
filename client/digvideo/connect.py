"""How a CLI command finds its server."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from digvideo.client import Client
from digvideo.display import progress_bars
from digvideo.files import existing_file, names_id, printable
from digvideo.launch import local_server
from digvideo.names import DEFAULT_ADDRESS


@contextmanager
def connect(address: str | None, video: str | None = None, store_only: bool = False) -> Iterator[Client]:
    """The named server, or the one on the default port, or else a private one.

    With `store_only`, a private server loads no model.
    """
    media = [] if video is None or names_id(video) else [printable(existing_file(video).resolve())]
    with ExitStack() as stack:
        if not address and not _default_server_is_ready():
            if sys.stderr.isatty():
                print("No server is running; starting one for this command", file=sys.stderr)
            address = stack.enter_context(local_server(media=media, store_only=store_only)).address
        on_progress = stack.enter_context(progress_bars())
        yield stack.enter_context(Client(address or DEFAULT_ADDRESS, on_progress=on_progress))


def _default_server_is_ready() -> bool:
    with Client(DEFAULT_ADDRESS) as client:
        return client.is_ready()
