"""The commands for those who run a server."""

import json
import signal
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option, Typer

from digvideo.apps.cli import options as o
from digvideo.wire import names
from digvideo.wire.errors import ServerError, ServerUnavailable
lazy from digvideo.apps.cli.connect import connect
lazy from digvideo.apps.cli.display import describe_check
lazy from digvideo.apps.doctor import examine
lazy from digvideo.apps.web.serving import Web
lazy from digvideo.sdk.runtime.server import local_server
lazy from digvideo.wire.ports import Listening

commands = Typer()
_WEB_LIBRARIES = "fastapi", "prometheus_client", "python_multipart", "uvicorn"
_NEEDS_THE_EXTRA = "the HTTP API needs `pip install '.[web]'` in a digvideo checkout"

Port = Annotated[int, Option(min=1, max=65535)]
WebPort = Annotated[
    int | None,
    Option(
        min=0,
        max=65535,
        help=f"For the page and the HTTP API.  [default: {names.WEB_PORT}, or a free one if taken]",
    ),
]
Host = Annotated[str, Option(help=f"Where to listen; all but loopback need {names.KEY_VARIABLE}.")]
AllowNoKey = Annotated[
    bool, Option("--allow-no-key", help="For a container whose ports are published on loopback only.")
]
TlsCert = Annotated[Path | None, Option(help="Serve over TLS with this PEM certificate chain.")]
TlsKey = Annotated[Path | None, Option(help="The certificate's key.")]
TlsClientCa = Annotated[Path | None, Option(help="Admit only clients that this authority signed.")]
Drain = Annotated[float, Option(min=0, help="How long running requests get after SIGTERM.")]
FetchFrom = Annotated[
    list[str] | None,
    Option(metavar="NETWORK|s3://BUCKET/PREFIX", help="Let the API's callers name videos here; repeatable."),
]


@commands.command()
def serve(
    profile: names.ProfileName = "local",
    settings: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A TOML file that names other models, and GPUs."),
    ] = None,
    host: Host = names.LOOPBACK,
    allow_no_key: AllowNoKey = False,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    tls_client_ca: TlsClientCa = None,
    max_requests: Annotated[
        int | None, Option(help="Refuse questions past this many at once.  [default: 64; 256 in a100]")
    ] = None,
    quota_gb: Annotated[
        float | None, Option(help="Refuse uploads that would grow the store past this.")
    ] = None,
    drain_s: Drain = names.DRAIN_S,
    grpc_port: Port = names.GRPC_PORT,
    http_port: Port = names.HTTP_PORT,
    metrics_port: Port = names.METRICS_PORT,
    web_port: WebPort = None,
    no_web: Annotated[bool, Option("--no-web", help="Open no web port.")] = False,
    fetch_from: FetchFrom = None,
    data_dir: Annotated[Path | None, Option(file_okay=False, help="Where videos and indexes go.")] = None,
    media: Annotated[
        list[Path] | None,
        Option(
            "--media-dir", exists=True, file_okay=False, help="Read videos here where they lie; repeatable."
        ),
    ] = None,
) -> None:
    """Run a server until it is interrupted."""
    given = {name: value for name, value in locals().items() if value is not None}
    launch = {
        name: value for name, value in given.items() if name not in ("web_port", "no_web", "fetch_from")
    }
    if (asks_for_web := web_port is not None or bool(fetch_from)) and no_web:
        raise BadParameter("--no-web goes with neither --web-port nor --fetch-from")
    if not (no_web or asks_for_web or _can_serve_web()):
        print(f"Opening no web port: {_NEEDS_THE_EXTRA}", file=sys.stderr)
        no_web = True
    with nullcontext() if no_web else _web(given) as api, local_server(**launch, private=False) as server:
        _end_well_on_sigterm()
        ready = f"Ready: gRPC on {host}:{grpc_port}, HTTP on {names.LOOPBACK}:{http_port}"
        if api:
            api.beside(server)
            ready += f", {_addresses(api)}"
        print(ready, file=sys.stderr)
        while api and server.process.poll() is None:
            api.wait(0.2)
        server.process.wait()


@commands.command()
def web(
    server: Annotated[str, Option(envvar="DIGVIDEO_SERVER", metavar="HOST:PORT", help="The server to use.")],
    host: Host = names.LOOPBACK,
    allow_no_key: AllowNoKey = False,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    tls_client_ca: TlsClientCa = None,
    drain_s: Drain = names.DRAIN_S,
    web_port: WebPort = None,
    metrics_port: Annotated[
        int | None, Option(min=1, max=65535, help="For metrics and health checks, with no TLS.")
    ] = None,
    fetch_from: FetchFrom = None,
) -> None:
    """Run only the page and the HTTP API, for a server elsewhere."""
    with _web(locals()) as api:
        api.before(server, metrics_port)
        _end_well_on_sigterm()
        try:
            print(f"Ready: {_addresses(api)}", file=sys.stderr)
            api.wait(None)
        except SystemExit, KeyboardInterrupt:
            api.drain()
            raise


@commands.command()
def doctor(server: o.Server = None, as_json: o.Json = False) -> None:
    """Check each model of a deployment, and ask it a question whose answer is known."""
    with connect(server) as client:
        checks = list(examine(client))
    print(json.dumps([c.model_dump() for c in checks]) if as_json else "\n".join(map(describe_check, checks)))
    if failed := [check.name for check in checks if not check.passed]:
        raise ServerError(f"failed: {', '.join(failed)}")


def _can_serve_web() -> bool:
    return all(map(find_spec, _WEB_LIBRARIES))


def _web(given: dict[str, Any]) -> Web:
    if not _can_serve_web():
        raise ServerUnavailable(_NEEDS_THE_EXTRA)
    terms = Listening.checked({name: given[name] for name in Listening.model_fields if name in given})
    return Web(terms, given.get("web_port"), given.get("fetch_from") or ())


def _addresses(api: Web) -> str:
    return f"the page at {api.url}/ and the OpenAI-style API at {api.url}/v1"


def _end_well_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # how a service manager asks; not a failure
