"""How a command finds its server."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from digvideo.apps.cli.display import ProgressBars
from digvideo.apps.cli.listeners import is_listening, is_this_users
from digvideo.sdk.addresses.spelling import checked_address, is_address
from digvideo.sdk.client import Client
from digvideo.sdk.local_files import existing_file, names_id
from digvideo.wire.names import DEFAULT_ADDRESS, GRPC_PORT
from digvideo.wire.paths import printable
lazy from digvideo.sdk.runtime.server import local_server


@contextmanager
def connect(
    address: str | None,
    video: str | None = None,
    bars: ProgressBars | None = None,
    *,
    files: Iterable[Path] = (),
    store_only: bool = False,
) -> Iterator[Client]:
    if video and is_address(video):
        checked_address(video)  # before a server is started for it
    elif video is not None and not names_id(video):
        files = [existing_file(video)]
    with (
        find_server(address, files, store_only) as (address, tls),
        closing(bars or ProgressBars()) as bars,
        Client(address, tls=tls, on_progress=bars.show) as client,
    ):
        yield client


@contextmanager
def find_server(
    address: str | None, files: Iterable[Path], store_only: bool = False
) -> Iterator[tuple[str, Literal[False] | None]]:
    """The named server, or this user's on the default port, or else a private one; and a client's `tls`.

    A private server reads `files`, which may be folders, where they lie. With `store_only` it loads no model.
    """
    if address or _own_server_is_ready():
        yield address or DEFAULT_ADDRESS, None
        return
    if is_listening(GRPC_PORT):
        advice = f"to use the one on port {GRPC_PORT}, set DIGVIDEO_SERVER={DEFAULT_ADDRESS}"
        print(f"Starting a private server; {advice}", file=sys.stderr)
    elif sys.stderr.isatty():
        print("No server is running; starting one for this command", file=sys.stderr)
    media = [printable(file.resolve()) for file in files if os.path.exists(file)]  # noqa: PTH110
    with local_server(media=media, store_only=store_only) as server:
        yield server.address, False


def _own_server_is_ready() -> bool:
    if not is_this_users(GRPC_PORT):  # anyone may listen there, and would get the video and the key
        return False
    with Client(DEFAULT_ADDRESS) as client:
        return client.is_ready()
