"""Start the server's launcher as a child process, and stop it."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from digvideo.wire.errors import ServerUnavailable, from_wire
from digvideo.wire.launch import Launch
from digvideo.wire.paths import private_cache

LAUNCHER = ["-P", "-m", "digvideo_server"]
_LOGS_KEPT_S = 7 * 24 * 3600


class Python(NamedTuple):
    program: Path
    environment: dict[str, str]


class LocalServer(NamedTuple):
    address: str
    process: subprocess.Popen[str]
    log: Path | None
    folder: Path  # the launcher's own, which only its owner can enter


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
        address, folder = json.loads(line.removeprefix("ready "))
        yield LocalServer(address, process, launch.log, Path(folder))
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
