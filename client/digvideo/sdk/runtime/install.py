"""Keep one runtime for each set of pinned versions.

A conda environment cannot be renamed, so it is made in place, and counts only once it has its `ready` file.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from digvideo.wire.errors import ServerUnavailable

_KEPT_UNUSED_S = 7 * 24 * 3600  # another installation may still want it


@contextmanager
def installed(specs: Path, runtimes: Path) -> Iterator[Path]:
    """The interpreter, which no other process deletes inside this block."""
    pinned = b"".join(file.read_bytes() for file in sorted(specs.glob("*.txt")))
    prefix = runtimes / hashlib.sha256(platform.machine().encode() + pinned).hexdigest()[:12]
    runtimes.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with (runtimes / "lock").open("a") as lock:
            if not _try_lock(lock):
                if not (prefix / "ready").exists():
                    print("Waiting for another digvideo to set up the server's Python", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / "ready").exists():
                _make(specs, prefix, lock)
            (prefix / "ready").touch()
            fcntl.flock(stack.enter_context((prefix / "ready").open("r+")), fcntl.LOCK_SH)
            _delete_the_unused(runtimes)
        yield prefix / "bin" / "python"


def _make(specs: Path, prefix: Path, lock: IO[str]) -> None:
    print(f"Setting up the server's Python in {prefix}; this happens once", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    downloads = prefix.with_name("downloads")  # kept until a runtime is whole, for the next try
    command = [sys.executable, "-P", "-m", f"{__package__}.download", *map(str, (specs, prefix, downloads))]
    # The child shares the lock, so the next try waits until a killed one has really gone.
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[lock.fileno()]):
        raise ServerUnavailable(
            "cannot set up the server's Python (see above); it needs conda-forge, PyPI and 7 GB of disk"
        )
    os.sync()


def _delete_the_unused(runtimes: Path) -> None:
    """Also downloads, and what was never finished: while we hold the lock, nobody is making anything."""
    for ready in runtimes.glob("*/ready"):
        with ready.open("r+") as file:
            if time.time() - ready.stat().st_mtime > _KEPT_UNUSED_S and _try_lock(file):
                ready.unlink()
    for folder in runtimes.glob("*/"):
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)


def _try_lock(file: IO[str]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
