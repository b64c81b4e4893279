"""Gather the commands, and end each failure in one line."""

import io
import signal
import sys
from typing import NoReturn, cast

import typer

from digvideo.apps.cli import adding, agents, asking, benching, bulk, clips, evaluating, operating, videos
from digvideo.wire.errors import DigvideoError

app = typer.Typer(
    help="Ask a question about a long video; get the answer and the moments it rests on.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (asking, adding, videos, clips, bulk, evaluating, agents, operating, benching):
    app.add_typer(module.commands)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # unwind, to stop a server
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # an answer can be in any script
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), status=2)
    except (DigvideoError, OSError) as error:
        _fail(str(error), status=1)


def _fail(message: str, status: int) -> NoReturn:
    print("digvideo:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
