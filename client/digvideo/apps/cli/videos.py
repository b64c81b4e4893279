"""The commands for a server's videos."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from digvideo.apps.cli import options as o
lazy from digvideo.apps.cli.connect import connect
lazy from digvideo.apps.cli.display import describe_chapters, describe_hits, print_videos, printable
lazy from digvideo.sdk.subtitles import write_subtitles
lazy from digvideo.wire.video_requests import Search

commands = Typer()


@commands.command()
def search(
    query: Annotated[str, Argument(metavar="QUERY")],
    videos: Annotated[
        list[str] | None, Option("--video", metavar="VIDEO", help="Search only this one; repeat for more.")
    ] = None,
    limit: Annotated[int, Option(help="How many moments at most.")] = 10,
    answer: Annotated[bool, Option("--answer", help="Also answer from the best of them.")] = False,
    use: o.Use = None,
    server: o.Server = None,
    as_json: o.Json = False,
) -> None:
    """Find moments in every indexed video, by what is seen, said or written."""
    Search.checked({"query": query, "limit": limit, "use": use})  # before a server is started for it
    with connect(server, files=map(Path, videos or ())) as client:
        found = client.search(query, videos, limit=limit, use=use, answer=answer)
    if found.unindexed:
        videos_are = "1 video is" if found.unindexed == 1 else f"{found.unindexed} videos are"
        print(f"{videos_are} not indexed in full yet; see `digvideo list`", file=sys.stderr)
    print(found.model_dump_json() if as_json else describe_hits(found))


@commands.command()
def transcript(
    video: o.Video,
    form: Annotated[Literal["srt", "vtt", "txt"], Option("--format")] = "txt",
    server: o.Server = None,
    as_json: o.Json = False,
) -> None:
    """Write out what is said in a video."""
    with connect(server, video) as client:
        said = client.transcript(video)
    if not said.lines:
        print("Nothing is said in this video", file=sys.stderr)
    print(said.model_dump_json() + "\n" if as_json else printable(write_subtitles(said, form)), end="")


@commands.command()
def chapters(video: o.Video, server: o.Server = None, as_json: o.Json = False) -> None:
    """Divide a video into chapters."""
    with connect(server, video) as client:
        found = client.chapters(video)
    print(found.model_dump_json() if as_json else describe_chapters(found))


@commands.command("list")
def list_videos(server: o.Server = None, as_json: o.Json = False) -> None:
    """List the stored videos, and the space that they take."""
    with connect(server, store_only=True) as client:
        videos = client.list()
    if as_json:
        print(json.dumps([video.model_dump() for video in videos]))
    else:
        print_videos(videos)


@commands.command()
def remove(video_id: str, server: o.Server = None, as_json: o.Json = False) -> None:
    """Delete a stored video and its indexes; never your own file."""
    with connect(server, store_only=True) as client:
        client.remove(video_id)
    print(json.dumps({"video_id": video_id}) if as_json else f"Removed {video_id}")
