"""`digvideo add`, of one video or of a library's worth."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from digvideo.apps.cli import options as o
from digvideo.wire.errors import AccessDenied, DigvideoError, ServerUnavailable, VideoNotFound
lazy from digvideo.apps.cli.connect import connect
lazy from digvideo.apps.cli.display import ProgressBars, describe_index, plain_name
lazy from digvideo.sdk.addresses.spelling import is_address, shown
lazy from digvideo.sdk.subtitles import read_subtitles
lazy from digvideo.wire.replies import IndexedVideo
lazy from digvideo.wire.settings import checked_settings

commands = Typer()
_SUFFIXES = {
    *(
        ".264",
        ".265",
        ".3g2",
        ".3gp",
        ".asf",
        ".avi",
        ".dav",
        ".divx",
        ".dv",
        ".f4v",
        ".flv",
        ".gif",
        ".h264",
    ),
    *(
        ".h265",
        ".hevc",
        ".ivf",
        ".m2t",
        ".m2ts",
        ".m2v",
        ".m4v",
        ".mjpeg",
        ".mkv",
        ".mod",
        ".mov",
        ".mp4",
        ".mpeg",
    ),
    *(".mpg", ".mts", ".mxf", ".nut", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".ts", ".vob", ".webm", ".wmv"),
    *(".wtv", ".y4m"),
}


@commands.command()
def add(
    videos: Annotated[
        list[str], Argument(metavar="VIDEO...", help="Files, folders, addresses or video ids.")
    ],
    subtitles: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="An SRT, WebVTT or ASS file of what is said.")
    ] = None,
    use: o.Use = None,
    method: o.Method = "dig",
    server: o.Server = None,
    as_json: o.Json = False,
) -> None:
    """Upload videos and index them."""
    checked_settings({"method": method, "use": use})  # before a server is started for it
    if len(videos) == 1 and not _is_folder(videos[0]):
        lines = read_subtitles(subtitles) if subtitles else None
        with connect(server, videos[0]) as client:
            indexed = client.add(videos[0], method=method, use=use, subtitles=lines)
        print(indexed.model_dump_json() if as_json else describe_index(indexed))
        return
    if subtitles:
        raise BadParameter(
            "is for one video; those that lie beside a video are found", param_hint="--subtitles"
        )
    found = list(dict.fromkeys(one for given in videos for one in _videos_in(given)))
    if not found:
        raise VideoNotFound(f"no file in {', '.join(map(repr, videos))} is named like a video")
    with connect(server, bars=(bars := ProgressBars()), files=map(Path, videos)) as client:
        rows = list(_add_each(found, partial(client.add, method=method, use=use), bars, as_json))
    if as_json:
        print(json.dumps(rows))
    if failed := sum("error" in row for row in rows):
        raise DigvideoError(f"{failed} of {len(rows)} videos could not be added")


def _add_each(
    videos: Sequence[str], add_one: Callable[[str], IndexedVideo], bars: ProgressBars, quietly: bool
) -> Iterator[dict[str, Any]]:
    for number, video in enumerate(videos, 1):
        name = plain_name(shown(video) if is_address(video) else video)
        print(f"{number} of {len(videos)}: {name}", file=sys.stderr)
        try:
            with bars.afresh():
                indexed = add_one(video)
        except ServerUnavailable, AccessDenied:
            raise  # as every other video would
        except (DigvideoError, OSError) as error:
            print(f"  failed: {error}", file=sys.stderr)
            yield {"source": name, "error": str(error)}
        else:
            if not quietly:
                print(describe_index(indexed, name), flush=True)
            yield {"source": name} | indexed.model_dump()


def _is_folder(video: str) -> bool:
    return os.path.isdir(video)  # noqa: PTH112 - which also answers for an address, however long


def _videos_in(given: str) -> list[str]:
    """A folder stands for the videos anywhere under it. Hidden files are a system's own."""
    if not _is_folder(given):
        return [given]
    found, others = [], Counter[str]()
    for folder, folders, names in Path(given).walk(on_error=_report_unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (folder / name for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in _SUFFIXES:
                found.append(str(path))
            else:
                others[path.suffix.lower() or path.name] += 1
    if others:
        kinds = plain_name(" ".join(suffix for suffix, _ in others.most_common(12)))
        print(f"Not named like videos, so left out of {plain_name(given)}: {kinds}", file=sys.stderr)
    return found


def _report_unreadable(error: OSError) -> None:
    print(f"Left out {plain_name(str(error.filename))}: {error.strerror}", file=sys.stderr)
