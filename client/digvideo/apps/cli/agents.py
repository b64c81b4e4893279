"""The command that serves an agent."""

import signal
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from digvideo.apps.cli import options as o
from digvideo.wire.errors import InvalidRequest
lazy from digvideo.apps.cli.connect import find_server
lazy from digvideo.apps.mcp.tools import mcp_server

commands = Typer()


@commands.command()
def mcp(
    folders: Annotated[
        list[Path] | None,
        Argument(
            metavar="[FOLDER]...",
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Where the agent may read videos and subtitles.  [default: nowhere]",
        ),
    ] = None,
    fetch_from: Annotated[
        list[str] | None,
        Option(metavar="NETWORK|s3://PREFIX", help="Fetch from here as from public addresses; repeatable."),
    ] = None,
    server: o.Server = None,
) -> None:
    """Give an agent tools for videos, as an MCP server on stdio."""
    if not find_spec("mcp"):
        raise InvalidRequest('this command needs the mcp extra: pip install ".[mcp]"')
    for number in (signal.SIGINT, signal.SIGTERM):  # unwinding would wait for the next line of stdin
        signal.signal(number, signal.SIG_DFL)
    mcp_server(partial(find_server, server, folders or []), folders or [], fetch_from or []).run()
