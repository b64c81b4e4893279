"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from digvideo.wire import names


def _html_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):  # or a slip could write over the video
        raise BadParameter("the name must end in .html")
    return path


Video = Annotated[
    str, Argument(metavar="VIDEO", help="A file, an http(s):// or s3:// address, or a video id.")
]
Question = Annotated[str, Argument(metavar="QUESTION")]
Options = Annotated[list[str] | None, Option("--option", help="A possible answer; repeat for each.")]
Method = Annotated[names.Method, Option(help="Our method, the published one, or a baseline.")]
Use = Annotated[
    str | None,
    Option(metavar="pictures,speech,text", help="Which evidence.  [default: all for dig, else pictures]"),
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
