"""The commands for one question."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from digvideo.apps.cli import options as o
from digvideo.apps.cli.setting_options import takes_settings
lazy from digvideo.apps.cli.connect import connect
lazy from digvideo.apps.cli.conversation import ConversationFile
lazy from digvideo.apps.cli.display import ProgressBars, describe_selection, print_as_written
lazy from digvideo.sdk.client import Client
lazy from digvideo.sdk.local_files import names_id
lazy from digvideo.wire.replies import Selection
lazy from digvideo.wire.requests import Question

commands = Typer()


@commands.command()
@takes_settings
def ask(
    video: o.Video,
    question: o.Question,
    options: o.Options = None,
    conversation: Annotated[
        Path | None,
        Option(
            dir_okay=False, metavar="FILE", help="Follow on from the turns in this file, and add this one."
        ),
    ] = None,
    report: o.Report = None,
    timeout_s: o.Timeout = None,
    server: o.Server = None,
    as_json: o.Json = False,
    **settings: Any,
) -> None:
    """Answer a question about a video."""
    Question.checked({"question": question, "options": options or ()})  # before a server is started for it
    earlier = ConversationFile(conversation) if conversation else None
    with connect(server, video, bars := ProgressBars()) as client:
        if earlier:
            video = video if names_id(video) else client.upload(video, timeout_s=timeout_s).video_id
            settings["history"] = earlier.history(video)
        if as_json:
            result = client.ask(video, question, options, timeout_s=timeout_s, **settings)
        else:
            events = client.stream(video, question, options, timeout_s=timeout_s, **settings)
            result = print_as_written(events, bars)
        bars.close()
        print(result.model_dump_json() if as_json else "\n" + describe_selection(result))
        if earlier:
            earlier.append(result)
        _write_report(client, result, report)


@commands.command()
@takes_settings
def select(
    video: o.Video,
    question: o.Question,
    options: o.Options = None,
    save: Annotated[Path | None, Option(file_okay=False, help="Write the frames into this folder.")] = None,
    report: o.Report = None,
    timeout_s: o.Timeout = None,
    server: o.Server = None,
    as_json: o.Json = False,
    **settings: Any,
) -> None:
    """Choose the frames for a question, for a model of your own."""
    Question.checked({"question": question, "options": options or ()})
    with connect(server, video, bars := ProgressBars()) as client:
        if save:
            save.mkdir(parents=True, exist_ok=True)
        selection = client.select(video, question, options, timeout_s=timeout_s, **settings)
        if save:
            for frame in client.frames(selection.video_id, selection.frames_s):
                (save / f"{selection.video_id[:8]}_{frame.time_s:010.3f}s.jpg").write_bytes(frame.jpeg)
        bars.close()
        print(selection.model_dump_json() if as_json else describe_selection(selection))
        _write_report(client, selection, report)


def _write_report(client: Client, selection: Selection, path: Path | None) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(client.report(selection), "utf-8")
