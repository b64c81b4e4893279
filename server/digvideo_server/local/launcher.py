"""Prepare a model repository, run Triton on it, and leave nothing behind."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import platformdirs

from digvideo import Client
from digvideo.errors import ServerUnavailable
from digvideo.launch import Launch
from digvideo.names import LOOPBACK
from digvideo_build.exports import ensure_exported
from digvideo_build.repository import assemble
from digvideo_server.config import ON_FIRST_USE, PROFILES, Config
from digvideo_server.local import binary, processes
from digvideo_server.store.format import check_format

_DRAIN_S = 30


def run(launch: Launch) -> None:
    with processes.owning_descendants():
        config = config_for(launch)
        check_format(config.data_dir)
        asked = {"grpc": launch.grpc_port, "http": launch.http_port, "metrics": launch.metrics_port}
        ports = {name: _free_port(port) for name, port in asked.items() if port is not None}
        if not launch.store_only:
            ensure_exported(config, [name for name in config.profile.weights if name not in ON_FIRST_USE])
        with tempfile.TemporaryDirectory(prefix="digvideo-") as folder:
            assemble(
                _through_links(config, Path(folder)),
                Path(folder) / "models",
                only=["videos"] if launch.store_only else None,
            )
            _serve(Path(folder), ports, config.cache_dir / "server.log" if launch.private else None)


def config_for(launch: Launch) -> Config:
    data_dir = (
        launch.data_dir or os.environ.get("DIGVIDEO_DATA_DIR") or platformdirs.user_data_dir("digvideo")
    )
    cache_dir = os.environ.get("DIGVIDEO_CACHE_DIR") or platformdirs.user_cache_dir("digvideo")
    Path(cache_dir).mkdir(parents=True, exist_ok=True)
    return Config(
        profile=PROFILES[launch.profile],
        data_dir=Path(data_dir).resolve(),
        cache_dir=Path(cache_dir).resolve(),
        media=tuple(path.resolve() for path in launch.media),
    )


def _through_links(config: Config, folder: Path) -> Config:
    """The same folders under ASCII names: inside Triton, model runtimes can open no others (see paths.py)."""
    links = {name: folder / name for name in ("data_dir", "cache_dir")}
    for name, link in links.items():
        link.symlink_to(getattr(config, name))
    return config.model_copy(update=links)


def _free_port(port: int) -> int:
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise ServerUnavailable(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error


def _serve(folder: Path, ports: dict[str, int], log: Path | None) -> None:
    """Raises once Triton is gone. A server with a log file is private, and is not drained."""
    address = f"{LOOPBACK}:{ports['grpc']}"
    log_place = f"in {log}" if log else "above"
    with ExitStack() as stack:
        stack.callback(binary.remove_shared_memory, folder)
        scratch = stack.enter_context(ExitStack())
        stack.callback(processes.kill_descendants)
        output = stack.enter_context(log.open("w")) if log else sys.stderr
        scratch_before = binary.scratch_folders()
        triton = binary.start(folder, ports, output)
        with Client(address) as client:
            while not (all(map(_listens, ports.values())) and client.is_ready()):
                if not processes.all_alive(triton.pid):
                    raise ServerUnavailable(f"Triton did not start; its log is {log_place}")
                time.sleep(0.1)
        if log and len(new := binary.scratch_folders() - scratch_before) == 1:  # then it is surely ours
            scratch.callback(shutil.rmtree, new.pop(), ignore_errors=True)
        if not log:
            stack.callback(_drain, triton)
        print("ready", address, flush=True)
        # Triton does not notice when a model's process dies, and its requests would hang for ever.
        while processes.all_alive(triton.pid):
            time.sleep(0.5)
        triton.kill()
        raise ServerUnavailable(f"the server stopped, perhaps for lack of memory; its log is {log_place}")


def _listens(port: int) -> bool:
    # Asked first because gRPC, once refused, waits longer and longer before it tries again.
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _drain(triton: "subprocess.Popen[bytes]") -> None:
    triton.send_signal(signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        triton.wait(_DRAIN_S)
