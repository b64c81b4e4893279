"""Servers on loopback that videos are fetched from."""

import hashlib
import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx2
import obstore

from programs import need
from serving import wait_until

SECRET = "s3cr3t-t0ken"


class Site(ThreadingHTTPServer):
    """Serves `files` by path: bytes, or a function that answers. Under /signed/ it wants SECRET."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.bodies = {}, [], 0
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.validators = lambda content: {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'}

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        address = urlsplit(self.path)
        signatures = [value for (value,) in parse_qs(address.query).values()]
        if address.path.startswith("/signed/") and not any(one.startswith(SECRET) for one in signatures):
            return self.answer(403)
        if (content := self.server.files.get(address.path)) is None:
            return self.answer(404)
        if callable(content):
            return content(self)
        headers = self.server.validators(content)
        if headers.get("ETag", "none") == self.headers["If-None-Match"]:
            return self.answer(304)
        self.answer(200, headers | {"Content-Length": len(content)})
        if self.command == "GET":
            self.server.bodies += 1
            self.wfile.write(content)
        return None

    do_HEAD = do_GET

    def answer(self, status, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def redirect(location):
    return lambda request: request.answer(302, {"Location": location})


@contextmanager
def serving_site(tls=None):
    with Site() as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


@contextmanager
def serving_s3(folder):
    """SeaweedFS with the buckets `videos` and `public`. Gives the variables that reach it."""
    owner = {
        "name": "owner",
        "credentials": [{"accessKey": "owner", "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    identities = [owner, {"name": "anonymous", "actions": ["Read:public"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    with ExitStack() as probes:
        ports = {
            f"{part}.port{kind}": probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[
                1
            ]
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
    flags = ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "dir": "."}
    flags |= {"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "master.volumeSizeLimitMB": 16}
    flags |= {"volume.max": 32, "master.raftHashicorp": "true", "master.electionTimeout": "1s"}
    flags |= {"s3.localSocket": "s3.sock", "filer.localSocket": "filer.sock"}
    command = [need("weed"), "server", *(f"-{name}={value}" for name, value in flags.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    config = {"endpoint": endpoint, "access_key_id": "owner", "secret_access_key": SECRET}

    def is_ready():
        assert weed.poll() is None, (folder / "log").read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(endpoint, trust_env=False)

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log) as weed:
        try:
            wait_until(is_ready)
            yield (
                {f"AWS_{name.upper()}": value for name, value in config.items()},
                lambda bucket: obstore.store.S3Store(
                    bucket, config=config, client_options={"allow_http": True}
                ),
            )
        finally:
            weed.kill()
