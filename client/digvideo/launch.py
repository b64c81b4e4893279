"""What passes between a client and the launcher that it starts."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from digvideo.errors import InvalidRequest, ServerUnavailable, from_wire
from digvideo.files import private_cache
from digvideo.keys import find_key
from digvideo.names import DRAIN_S, KEY_VARIABLE, LOOPBACK, ProfileName
from digvideo.wire import Request

LAUNCHER = ["-P", "-m", "digvideo_server"]
_LOGS_KEPT_S = 7 * 24 * 3600


class Launch(Request):
    """What the launcher is asked to start. A port of 0 is any free one, and None is none."""

    profile: ProfileName = "local"
    settings: Path | None = None
    host: IPv4Address = IPv4Address(LOOPBACK)
    allow_no_key: bool = False
    drain_s: float = DRAIN_S
    max_requests: int | None = Field(None, ge=1, le=4096)  # None leaves it to the profile
    quota_gb: float | None = Field(None, gt=0)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    grpc_port: int | None = None  # with none, gRPC is on a Unix socket that only its owner can reach
    http_port: int | None = None
    metrics_port: int | None = None
    data_dir: Path | None = None
    media: Sequence[Path] = ()  # files and folders that the server reads where they lie
    store_only: bool = False  # no neural model: enough to upload, list and remove
    private: bool = True  # logs to a file, and stops at once rather than finishing its requests
    log: Path | None = None

    @model_validator(mode="after")
    def _tls_is_whole(self) -> Self:
        files = self.tls_cert, self.tls_key, self.tls_client_ca
        if any(files) and not (self.tls_cert and self.tls_key):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        if self.grpc_port is None and (any(files) or not self.host.is_loopback):
            raise ValueError("TLS and a host need a grpc_port")
        return self

    def key(self) -> str | None:
        key = find_key()
        # One of only white space was meant as a key, so it must not leave the server open.
        if os.environ.get(KEY_VARIABLE) and not re.fullmatch(r"[\w.~+/-]{16,}=*", key or ""):
            raise InvalidRequest(
                f"{KEY_VARIABLE} must be 16 or more letters and digits, as from `openssl rand -hex 24`"
            )
        if not (key or self.host.is_loopback or self.allow_no_key):
            raise InvalidRequest(f"listening on {self.host} needs a key; set {KEY_VARIABLE}")
        return key


class Python(NamedTuple):
    program: Path
    environment: dict[str, str]


class LocalServer(NamedTuple):
    address: str
    process: subprocess.Popen[str]
    log: Path | None


@contextmanager
def launched(launch: Launch, python: Python) -> Iterator[LocalServer]:
    """The launcher drains on a second line of input, and stops at once when its input ends.

    So it outlives no `kill -9` of ours. In a session of its own it misses the terminal's Ctrl-C, which would
    cut its clean-up short.
    """
    if launch.private and not launch.log:
        launch = launch.model_copy(update={"log": _new_log()})
    process = subprocess.Popen(
        [python.program, *LAUNCHER],
        env=python.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )
    ready = False
    try:
        # Not an argument, because a batch can name more files than a command line holds.
        _tell(process, json.dumps(launch.model_dump(mode="json")))
        line = process.stdout.readline().strip() if process.stdout else ""
        if not (ready := line.startswith("ready ")):
            raise from_wire(line) if line else ServerUnavailable("the server's launcher failed")
        yield LocalServer(line.removeprefix("ready "), process, launch.log)
    finally:
        try:
            if ready and not launch.private:
                _tell(process, "drain")
                process.wait()
        finally:
            last_words, _ = process.communicate()
        if last_words:  # the server died under us, which explains more than a call's own failure
            raise from_wire(last_words.strip())
        if ready and process.returncode < 0:
            raise ServerUnavailable(f"the server's launcher was killed by signal {-process.returncode}")


def _tell(process: subprocess.Popen[str], line: str) -> None:
    with suppress(BrokenPipeError):
        print(line, file=process.stdin, flush=True)


def _new_log() -> Path:
    folder = private_cache("logs")
    for old in folder.glob("*.log"):
        with suppress(FileNotFoundError):
            if time.time() - old.stat().st_mtime > _LOGS_KEPT_S:
                old.unlink()
    descriptor, path = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), folder)
    os.close(descriptor)
    return Path(path)
