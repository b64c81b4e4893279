"""Servers on loopback that videos are fetched from."""

import hashlib
import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlsplit

import httpx2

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


class S3(NamedTuple):
    config: dict[str, str]  # as obstore takes it
    filer: str

    def put(self, path, content):
        """By the filer, which keeps a small file itself. A new cluster gives out no volume for 15 s."""
        httpx2.put(f"{self.filer}/buckets/{quote(path)}", content=content, trust_env=False).raise_for_status()


@contextmanager
def serving_s3(folder):
    """SeaweedFS. Anyone may read the bucket `public`."""
    key = {"accessKey": "owner", "secretKey": SECRET}
    identities = [{"name": "owner", "credentials": [key], "actions": ["Admin"]}]
    identities += [{"name": "anonymous", "actions": ["Read:public"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    with ExitStack() as stack:
        names = [f"{part}.port{kind}" for part in ("master", "filer", "s3") for kind in ("", ".grpc")]
        probes = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        ports = {name: probe.getsockname()[1] for name, probe in probes.items()}
    flags = ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "dir": "."}
    flags |= {"volume": "false", "filer.saveToFilerLimit": 10**6, "filer.localSocket": "filer.sock"}
    flags |= {"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "s3.localSocket": "s3.sock"}
    flags |= {"master.raftHashicorp": "true"}  # which elects itself in a second
    command = [need("weed"), "server", *(f"-{name}={value}" for name, value in flags.items())]
    endpoint, filer = (f"http://127.0.0.1:{ports[name]}" for name in ("s3.port", "filer.port"))

    def is_ready():
        assert weed.poll() is None, (folder / "log").read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
            return True

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log) as weed:
        try:
            wait_until(is_ready)
            yield S3({"endpoint": endpoint, "access_key_id": "owner", "secret_access_key": SECRET}, filer)
        finally:
            weed.kill()
            for port in ports.values():
                for socket_file in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    socket_file.unlink()
