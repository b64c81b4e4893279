"""The `digvideo` command. Commands import what they need, so that `--help` loads nothing heavy."""

import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, cast

import typer
from typer import Argument, Option

from digvideo import names
from digvideo.errors import DigvideoError, ServerError

if TYPE_CHECKING:
    from digvideo.client import SettingsArguments

app = typer.Typer(
    help="Ask a question about a long video; get the answer and the moments it rests on.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

VideoArgument = Annotated[str, Argument(metavar="VIDEO", help="A file or a video id.")]
QuestionArgument = Annotated[str, Argument(metavar="QUESTION")]
Options = Annotated[list[str] | None, Option("--option", help="A possible answer; repeat for each.")]
Frames = Annotated[int | None, Option(help="How many frames to choose.  [default: set by the server]")]
Method = Annotated[names.Method, Option(help="Our method, the published one, or evenly spread frames.")]
QueryType = Annotated[names.QueryTypeSetting, Option(help="Say what the question is; skip the classifier.")]
Window = Annotated[int | None, Option(help="Scenes added on each side of a selected one.  [default: 2]")]
Shortlist = Annotated[int | None, Option(help="How many scenes the LMM scores; 0 for all.")]
Refinement = Annotated[names.Refinement | None, Option(help="The paper's rule, or its released code's.")]
Server = Annotated[
    str | None, Option(envvar="DIGVIDEO_SERVER", metavar="HOST:PORT", help="The server to use.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Port = Annotated[int, Option(min=1, max=65535)]


@app.command()
def ask(
    video: VideoArgument,
    question: QuestionArgument,
    options: Options = None,
    frames: Frames = None,
    method: Method = "dig",
    query_type: QueryType = "auto",
    window: Window = None,
    shortlist: Shortlist = None,
    refinement: Refinement = None,
    max_tokens: Annotated[int | None, Option(help="The longest open answer.  [default: 256]")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Answer a question about a video."""
    settings = _checked_settings(locals())
    from digvideo.connect import connect
    from digvideo.display import describe_selection

    with connect(server, video) as client:
        result = client.ask(video, question, options, **settings)
    print(result.model_dump_json() if as_json else describe_selection(result))


@app.command()
def select(
    video: VideoArgument,
    question: QuestionArgument,
    options: Options = None,
    frames: Frames = None,
    method: Method = "dig",
    query_type: QueryType = "auto",
    window: Window = None,
    shortlist: Shortlist = None,
    refinement: Refinement = None,
    save: Annotated[Path | None, Option(file_okay=False, help="Write the frames into this folder.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Choose the frames for a question, for a model of your own."""
    settings = _checked_settings(locals())
    from digvideo.connect import connect
    from digvideo.display import describe_selection

    with connect(server, video) as client:
        if save:
            save.mkdir(parents=True, exist_ok=True)
        selection = client.select(video, question, options, **settings)
        if save:
            for frame in client.frames(selection.video_id, selection.frames_s):
                (save / f"{selection.video_id[:8]}_{frame.time_s:010.3f}s.jpg").write_bytes(frame.jpeg)
    print(selection.model_dump_json() if as_json else describe_selection(selection))


@app.command()
def add(video: VideoArgument, method: Method = "dig", server: Server = None, as_json: Json = False) -> None:
    """Upload a video and index it."""
    from digvideo.connect import connect
    from digvideo.display import describe_index

    with connect(server, video) as client:
        indexed = client.add(video, method=method)
    print(indexed.model_dump_json() if as_json else describe_index(indexed))


@app.command("list")
def list_videos(server: Server = None, as_json: Json = False) -> None:
    """List the stored videos."""
    from digvideo.connect import connect
    from digvideo.display import print_videos

    with connect(server, store_only=True) as client:
        videos = client.list()
    if as_json:
        print(json.dumps([video.model_dump() for video in videos]))
    else:
        print_videos(videos)


@app.command()
def remove(video_id: str, server: Server = None, as_json: Json = False) -> None:
    """Delete a stored video and its indexes; never your own file."""
    from digvideo.connect import connect

    with connect(server, store_only=True) as client:
        client.remove(video_id)
    print(json.dumps({"video_id": video_id}) if as_json else f"Removed {video_id}")


@app.command()
def doctor(server: Server = None, as_json: Json = False) -> None:
    """Check each model of a deployment, and ask it a question whose answer is known."""
    from digvideo.connect import connect
    from digvideo.display import describe_check
    from digvideo.doctor import examine

    with connect(server) as client:
        checks = list(examine(client))
    print(json.dumps([c.model_dump() for c in checks]) if as_json else "\n".join(map(describe_check, checks)))
    if failed := [check.name for check in checks if not check.passed]:
        raise ServerError(f"failed: {', '.join(failed)}")


@app.command()
def serve(
    profile: names.ProfileName = "local",
    settings: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The a100 profile's TOML file.")
    ] = None,
    host: Annotated[
        str, Option(help=f"Where gRPC and metrics listen; all but loopback need {names.KEY_VARIABLE}.")
    ] = names.LOOPBACK,
    allow_no_key: Annotated[
        bool, Option("--allow-no-key", help="For a container whose ports are published on loopback only.")
    ] = False,
    drain_s: Annotated[
        float, Option(min=0, help="How long running requests get after SIGTERM.")
    ] = names.DRAIN_S,
    grpc_port: Port = names.GRPC_PORT,
    http_port: Port = names.HTTP_PORT,
    metrics_port: Port = names.METRICS_PORT,
    data_dir: Annotated[Path | None, Option(file_okay=False, help="Where videos and indexes go.")] = None,
    media_dir: Annotated[
        list[Path] | None,
        Option(exists=True, file_okay=False, help="Read videos in this folder where they lie; repeatable."),
    ] = None,
) -> None:
    """Run a server until it is interrupted."""
    from digvideo.launch import local_server

    with local_server(
        profile=profile,
        settings=settings,
        host=host,
        allow_no_key=allow_no_key,
        drain_s=drain_s,
        grpc_port=grpc_port,
        http_port=http_port,
        metrics_port=metrics_port,
        data_dir=data_dir,
        media=media_dir or [],
        private=False,
    ) as server:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # how a service manager asks; not a failure
        print(f"Ready: gRPC on {host}:{grpc_port}, HTTP on {names.LOOPBACK}:{http_port}", file=sys.stderr)
        server.process.wait()


def _checked_settings(arguments: dict[str, Any]) -> "SettingsArguments":
    """The settings among a command's arguments, checked before any server is started for them."""
    from digvideo.wire import Question, Settings

    Question.checked({"question": arguments["question"], "options": arguments["options"] or ()})
    given = {name: value for name, value in arguments.items() if name in Settings.model_fields}
    return cast("SettingsArguments", Settings.checked(given).model_dump())


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # unwind, to stop a server
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), status=2)
    except (DigvideoError, OSError) as error:
        _fail(str(error), status=1)


def _fail(message: str, status: int) -> NoReturn:
    print("digvideo:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
