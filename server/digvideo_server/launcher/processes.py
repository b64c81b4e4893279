"""Make sure that no process outlives the launcher, and that the launcher does not outlive its parent."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def owning_descendants() -> Iterator[None]:
    """Raises SystemExit on SIGTERM or when stdin closes. On the way out it ends all that was started."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans become our children, not init's
    signal.signal(signal.SIGTERM, _exit_once)
    threading.Thread(target=_terminate_when_stdin_closes, daemon=True).start()
    try:
        yield
    finally:
        kill_descendants()


def kill_descendants() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.1)


def vital(triton_pid: int) -> list[psutil.Process]:
    """Triton, its models' processes and vLLM's. Others, such as shells and decode workers, come and go."""
    triton = psutil.Process(triton_pid)
    found = [triton]
    for process in triton.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            is_model = process.ppid() == triton_pid and process.name().startswith("triton_python")
            if is_model or process.name().startswith("VLLM::"):
                found.append(process)
    return found


def all_alive(processes: list[psutil.Process]) -> bool:
    try:
        return all(process.status() != psutil.STATUS_ZOMBIE for process in processes)
    except psutil.NoSuchProcess:
        return False


def _exit_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not cut the clean-up short
    sys.exit()


def _terminate_when_stdin_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
