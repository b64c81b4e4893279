"""The command that cuts a clip."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from digvideo.apps.cli import options as o
from digvideo.wire.clock import read_clock
lazy from digvideo.apps.cli.connect import connect
lazy from digvideo.sdk.clips import check_output
lazy from digvideo.wire.limits import check_clip
lazy from digvideo.wire.paths import printable

commands = Typer()


def _time_s(text: str) -> float:
    if (time_s := read_clock(text)) is None:
        raise BadParameter(f"write a time as 82, 82.5, 1:22.5 or 1:02:03 (got {text!r})")
    return time_s


@commands.command()
def clip(
    video: o.Video,
    start_s: Annotated[float, Argument(metavar="START", parser=_time_s, help="As 82.5, 1:22.5 or 1:02:03.")],
    end_s: Annotated[float, Argument(metavar="END", parser=_time_s)],
    output: Annotated[Path, Option(metavar="FILE", help="The MP4 file to write.")],
    server: o.Server = None,
    as_json: o.Json = False,
) -> None:
    """Write a span of a video as an MP4 file, with its sound."""
    check_clip(start_s, end_s)  # before a server is started for it
    check_output(output)
    with connect(server, video, store_only=True) as client:
        client.clip(video, start_s, end_s, output)
    print(json.dumps({"output": printable(output)}) if as_json else f"Wrote {printable(output)}")
