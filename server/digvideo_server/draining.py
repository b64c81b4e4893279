"""Let running requests finish before Triton is told to stop.

Triton's own draining is no use to a BLS model: on SIGTERM it stops the schedulers of the models that a
running request has still to call. So requests hold a shared lock on one file, and the launcher waits for it.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from digvideo.errors import ServerUnavailable

_POLL_S = 0.1
_QUIET_POLLS = 3  # in a row, because no lock is held between the ensemble's two steps


class Activity:
    def __init__(self, folder: Path) -> None:
        self._lock, self._draining = folder / "active.lock", folder / "draining"

    @contextmanager
    def request(self, is_new: bool) -> Iterator[None]:
        with self._lock.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            if is_new and self._draining.exists():
                raise ServerUnavailable("the server is shutting down; try again")
            yield

    def drain(self, limit_s: float) -> None:
        self._draining.touch()
        deadline, quiet = time.monotonic() + limit_s, 0
        while quiet < _QUIET_POLLS and time.monotonic() < deadline:
            time.sleep(_POLL_S)
            quiet = quiet + 1 if self._is_idle() else 0

    def _is_idle(self) -> bool:
        with self._lock.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True
