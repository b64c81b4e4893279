"""Run Triton until told to stop, and leave nothing behind."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from digvideo.errors import ServerUnavailable
from digvideo.launch import Launch
from digvideo.names import LOOPBACK
from digvideo_server import tickets
from digvideo_server.config import Config
from digvideo_server.launcher import command, liveness, processes
from digvideo_server.store.sweep import sweep

_EXIT_S = 20
_SWEEP_EVERY_S = 600


def supervise(
    launch: Launch,
    config: Config,
    argv: list[str],
    environment: dict[str, str],
    folder: Path,
    ports: dict[str, int],
) -> None:
    """Raises once Triton is gone."""
    log = config.cache_dir / "server.log" if launch.private else None
    host = LOOPBACK if launch.host.is_unspecified else str(launch.host)
    address, log_place = f"{host}:{ports['grpc']}", f"in {log}" if log else "above"
    endpoints = [(LOOPBACK if name == "http" else host, port) for name, port in ports.items()]
    silence_s = liveness.silence_limit_s()
    with ExitStack() as stack:
        stack.callback(_remove_shared_memory, folder)
        scratch, scratch_before = stack.enter_context(ExitStack()), _scratch_folders()
        stack.callback(processes.kill_descendants)
        output = stack.enter_context(log.open("w")) if log else sys.stderr
        environment = command.ENVIRONMENT | os.environ | environment
        triton = subprocess.Popen(
            argv, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        threading.Thread(target=_keep_sweeping, args=[config.data_dir], daemon=True).start()
        while not all(map(_listens, endpoints)):  # Triton listens only once all models are loaded and warm
            if not processes.all_alive(processes.vital(triton.pid)):
                raise ServerUnavailable(f"Triton did not start; its log is {log_place}")
            time.sleep(0.1)
        if len(new := _scratch_folders() - scratch_before) == 1:  # then it is surely ours
            scratch.callback(shutil.rmtree, new.pop(), ignore_errors=True)
        vital = processes.vital(triton.pid)
        try:
            print("ready", address, flush=True)
            # Triton does not notice when a model's process or a vLLM engine dies: it stays ready, and
            # requests hang. Stopping is what fails the health check and gets the server restarted.
            with liveness.watching(address, folder, silence_s) as check_answers:
                while processes.all_alive(vital):
                    check_answers()
                    time.sleep(0.5)
        except SystemExit:
            if not launch.private:
                _drain(triton, folder / config.tickets_dir, launch.drain_s)
            raise
        raise ServerUnavailable(f"the server stopped, perhaps for lack of memory; its log is {log_place}")


def _keep_sweeping(data_dir: Path) -> None:
    while True:
        sweep(data_dir)
        time.sleep(_SWEEP_EVERY_S)


def _listens(endpoint: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(endpoint) == 0


def _drain(triton: "subprocess.Popen[bytes]", tickets_dir: Path, limit_s: float) -> None:
    tickets.drain(tickets_dir, limit_s)
    triton.terminate()
    with suppress(subprocess.TimeoutExpired):
        triton.wait(_EXIT_S)


# Triton removes these two itself only when it stops gracefully.
def _scratch_folders() -> set[Path]:
    return set(Path("/tmp").glob("python_env_*"))


def _remove_shared_memory(folder: Path) -> None:
    for region in Path("/dev/shm").glob(f"{folder.name}_*"):
        region.unlink(missing_ok=True)
