"""The command that measures a server under load."""

import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, BadParameter, Option, Typer

from digvideo.apps.cli import options as o
from digvideo.apps.cli.setting_options import takes_settings
from digvideo.wire.names import GRPC_PORT, METRICS_PORT
lazy from digvideo.apps.bench import questions, tables
lazy from digvideo.apps.bench.load import Load
lazy from digvideo.apps.bench.run import Levels, run
lazy from digvideo.apps.cli.connect import find_server
lazy from digvideo.apps.cli.jobs import exit_if_failed
lazy from digvideo.sdk.addresses.spelling import checked_address, is_address
lazy from digvideo.sdk.client import Client
lazy from digvideo.sdk.local_files import existing_file, names_id
lazy from digvideo.wire.settings import Settings

commands = Typer()
_METRICS = f"The server's metrics port.  [default: {METRICS_PORT}, if the server is on {GRPC_PORT}]"


def _host_and_port(address: str | None) -> str | None:
    if address is not None and not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):\d{1,5}", address):
        raise BadParameter("give HOST:PORT")
    return address


@commands.command()
@takes_settings
def bench(
    videos: Annotated[list[str], Argument(metavar="VIDEO...", help="Files; or addresses or video ids.")],
    file: Annotated[
        Path | None,
        Option("--questions", exists=True, dir_okay=False, help="As for `batch`.  [default: made-up ones]"),
    ] = None,
    concurrency: Annotated[
        list[int] | None,
        Option(min=1, help="Questions at once; repeatable.  [default: 1, 4, 16... up to what fills it]"),
    ] = None,
    index_concurrency: Annotated[
        list[int] | None,
        Option(min=1, help="Videos at once; repeatable.  [default: 1, 2, 4, 8, while that gains]"),
    ] = None,
    count: Annotated[
        int | None,
        Option(min=1, max=100_000, help="Questions at each concurrency.  [default: 4 times it; 8 or more]"),
    ] = None,
    metrics: Annotated[
        str | None, Option(metavar="HOST:PORT", callback=_host_and_port, help=_METRICS)
    ] = None,
    server: o.Server = None,
    as_json: o.Json = False,
    **settings: Any,
) -> None:
    """Measure how fast a server indexes and answers, at rising concurrency."""
    sources = list(dict.fromkeys(map(_source, videos)))
    asked = questions.from_file(file, sources) if file else questions.made_up(sources)
    levels = Levels(sorted(set(concurrency or ())), sorted(set(index_concurrency or ())), count)
    with find_server(server, ()) as (address, tls):
        load = Load(partial(Client, address, tls=tls), metrics or _beside(address), cast(Settings, settings))
        figures = run(load, sources, asked, levels, partial(print, file=sys.stderr))
    print(figures.model_dump_json() if as_json else "\n\n".join(tables.describe(figures)))
    tried = sum(level.answered + level.failed for level in (figures.first_questions, *figures.questions))
    exit_if_failed(list(load.errors.elements()), tried, "questions")


def _source(video: str) -> Path | str:
    if is_address(video):
        return checked_address(video)
    return video if names_id(video) else existing_file(video).resolve()


def _beside(address: str) -> str | None:
    """With gRPC on another port, whatever listens on the usual one for metrics is not this server."""
    host, _, port = address.removeprefix("grpcs://").rpartition(":")
    return f"{host}:{METRICS_PORT}" if port == str(GRPC_PORT) else None
