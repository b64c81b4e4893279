"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, BadParameter, Option

from digvideo import names
lazy from digvideo import wire
lazy from digvideo.async_client import SettingsArguments
lazy from digvideo.evaluation.variants import parse_settings


def _html_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):  # or a slip could write over the video
        raise BadParameter("the name must end in .html")
    return path


Video = Annotated[str, Argument(metavar="VIDEO", help="A file or a video id.")]
Question = Annotated[str, Argument(metavar="QUESTION")]
Options = Annotated[list[str] | None, Option("--option", help="A possible answer; repeat for each.")]
Frames = Annotated[int | None, Option(help="How many frames to choose.  [default: set by the server]")]
Method = Annotated[names.Method, Option(help="Our method, the published one, or a baseline.")]
QueryType = Annotated[names.QueryTypeSetting, Option(help="Say what the question is; skip the classifier.")]
Window = Annotated[int | None, Option(help="Scenes added on each side of a selected one.  [default: 2]")]
Shortlist = Annotated[int | None, Option(help="How many scenes the LMM scores; 0 for all.")]
Refinement = Annotated[names.Refinement | None, Option(help="The paper's rule, or its released code's.")]
MaxTokens = Annotated[int | None, Option(help="The longest open answer.  [default: 256]")]
More = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting; repeatable.")
]
Report = Annotated[
    Path | None,
    Option(dir_okay=False, metavar="FILE.html", callback=_html_file, help="Write a page that shows why."),
]
Timeout = Annotated[float | None, Option(help="Give up on a question after this many seconds.")]
Concurrency = Annotated[
    int | None, Option(min=1, max=4096, help="Questions at once.  [default: what fills one server]")
]
Server = Annotated[
    str | None, Option(envvar="DIGVIDEO_SERVER", metavar="HOST:PORT", help="The server to use.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]


def checked_settings(arguments: dict[str, Any]) -> SettingsArguments:
    """The settings among a command's arguments, checked before any server is started for them."""
    if "question" in arguments:
        wire.Question.checked({"question": arguments["question"], "options": arguments["options"] or ()})
    given = {name: value for name, value in arguments.items() if name in wire.Settings.model_fields}
    given |= parse_settings(arguments["more"] or [])
    return cast("SettingsArguments", wire.Settings.checked(given).model_dump(exclude_defaults=True))
