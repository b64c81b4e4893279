"""Run Triton until told to stop, and leave nothing behind."""

import json
import os
import resource
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.launch import Launch
from digvideo_server.core.run_folder import TICKETS, TRITON_SOCKETS
from digvideo_server.deploy.gateway.run import Gateway
from digvideo_server.deploy.launcher import liveness, log, preparation, privacy, processes
from digvideo_server.deploy.launcher.command import command_for
from digvideo_server.library.sweep import sweep
from digvideo_server.triton import cancellation
from digvideo_server.triton.config import Config

_EXIT_S = 20
_SWEEP_EVERY_S = 600


def run(launch: Launch) -> None:
    privacy.keep_files_private()
    # Each running request holds a few files open.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    with processes.guarded_folder() as folder, ExitStack() as stack:
        processes.stop_when_told()
        gateway, config = Gateway(launch, folder, stack), preparation.prepare(launch, folder)
        (folder / TICKETS).mkdir()
        _supervise(launch, config, folder, gateway)


def _supervise(launch: Launch, config: Config, folder: Path, gateway: Gateway) -> None:
    """Raises once Triton is gone."""
    log_place = f"in {launch.log}" if launch.log else "above"
    sockets = [folder / path for path in TRITON_SOCKETS.values()]
    silence_s = liveness.silence_limit_s()
    with ExitStack() as stack:
        scratch_before = _scratch_folders()
        output = launch.log.open("ab", 0) if launch.log else os.fdopen(os.dup(2), "wb", 0)
        argv, environment = command_for(launch, folder)
        triton = subprocess.Popen(
            argv,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert triton.stdout
        log.relay(triton.stdout, output, has_gpus=launch.profile != "local")
        threading.Thread(target=_keep_sweeping, args=[config.data_dir], daemon=True).start()
        while not all(map(_listens, sockets)):  # Triton listens only once all models are loaded and warm
            if not processes.all_alive(processes.vital(triton.pid)):
                raise ServerUnavailable(f"Triton did not start; its log is {log_place}")
            time.sleep(0.1)
        if len(new := _scratch_folders() - scratch_before) == 1:  # then it is surely ours
            stack.callback(shutil.rmtree, new.pop(), ignore_errors=True)
        vital, serving = processes.vital(triton.pid), gateway.open()
        try:
            print("ready", json.dumps([gateway.address, str(folder)]), flush=True)
            # Triton does not notice when a model's process or a vLLM engine dies: it stays ready, and
            # requests hang. Stopping is what fails the health check and gets the server restarted.
            with liveness.watching(config, folder, silence_s) as check:
                while processes.all_alive(vital) and serving.is_alive():
                    check()
                    time.sleep(0.5)
        except processes.Drain:
            if not launch.private:
                _drain(triton, gateway, folder / TICKETS, launch.drain_s)
            raise
        raise ServerUnavailable(f"the server stopped, perhaps for lack of memory; its log is {log_place}")


def _keep_sweeping(data_dir: Path) -> None:
    while True:
        sweep(data_dir)
        time.sleep(_SWEEP_EVERY_S)


def _listens(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _drain(triton: subprocess.Popen[bytes], gateway: Gateway, tickets_dir: Path, limit_s: float) -> None:
    deadline = time.monotonic() + limit_s
    gateway.drain()
    cancellation.drain(tickets_dir, deadline - time.monotonic())
    triton.terminate()
    with suppress(subprocess.TimeoutExpired):
        triton.wait(_EXIT_S)


def _scratch_folders() -> set[Path]:
    """Triton removes its own only when it stops gracefully."""
    return set(Path("/tmp").glob("python_env_*"))
