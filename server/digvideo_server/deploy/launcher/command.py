"""Triton's command and environment: that of the NGC image or the PyTriton wheel, with our Python."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from digvideo.wire.launch import Launch
from digvideo.wire.names import KEY_VARIABLE
from digvideo_server.core.concurrency import CORES
from digvideo_server.core.run_folder import TRITON_SOCKETS
from digvideo_server.deploy.gpus import DEVICE_ORDER
from digvideo_server.triton.config import BLS_THREADS

_NGC_TRITON = Path("/opt/tritonserver/bin/tritonserver")
# From 25.06 Triton takes 64 MiB over HTTP, where answers' frames go. The wheel has no cap, nor this option.
_AS_MUCH_AS_GRPC = f"--http-max-input-size={2**31 - 1}"
ENVIRONMENT = DEVICE_ORDER | {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "OMP_NUM_THREADS": str(CORES),  # PyTorch would count the host's cores, not the container's
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's products are tiny here, and idle BLAS threads spin
    "PYTHONFAULTHANDLER": "1",  # a decoder that crashes leaves a trace in the log
    "TOKENIZERS_PARALLELISM": "false",
}


def command_for(launch: Launch, folder: Path) -> tuple[list[str], dict[str, str]]:
    python = _mirror_environment(folder / "python")  # the models take the first on PATH
    environment = ENVIRONMENT | os.environ | {"PATH": _ahead_of("PATH", python), "PYTHONPATH": ""}
    environment.pop(KEY_VARIABLE, None)  # only the gateway needs it
    if _NGC_TRITON.exists():
        return [str(_NGC_TRITON), _AS_MUCH_AS_GRPC, *_options(launch, folder)], environment
    site = Path(str(metadata.distribution("nvidia-pytriton").locate_file("")))
    triton = site / "pytriton" / "tritonserver"
    _copy_python_backend(triton, folder / "backends" / "python")
    # Without the first folder start-up hangs; without the second another libpython loads.
    libraries = site / "nvidia_pytriton.libs", sysconfig.get_config_var("LIBDIR")
    environment["LD_LIBRARY_PATH"] = _ahead_of("LD_LIBRARY_PATH", *libraries)
    backends = f"--backend-directory={folder / 'backends'}"
    return [str(triton / "bin" / "tritonserver"), backends, *_options(launch, folder)], environment


def _copy_python_backend(triton: Path, target: Path) -> None:
    # Copies, because Triton refuses symbolic links here.
    shutil.copytree(triton / "backends" / "python", target)
    stubs = triton / "python_backend_stubs" / sysconfig.get_python_version()
    shutil.copy(stubs / "triton_python_backend_stub", target)


def _mirror_environment(target: Path) -> Path:
    """This environment under ASCII names, without which Triton's Python cannot start (see core/paths.py)."""
    (base := target.with_name("base")).symlink_to(sys.base_prefix)
    python = base / "bin" / f"python{sysconfig.get_python_version()}"
    subprocess.check_call([python, "-I", "-m", "venv", "--without-pip", target])
    links = {target / f"path{n}": Path(entry) for n, entry in enumerate(sys.path)}
    for link, entry in links.items():
        link.symlink_to(entry.absolute())
    site = next(target.glob("lib/python*/site-packages"))
    (site / "digvideo.pth").write_text("\n".join(map(str, links)))
    return target / "bin"


def _ahead_of(variable: str, *folders: Path | str) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))


def _options(launch: Launch, folder: Path) -> list[str]:
    """Anyone on the machine can read these, so none is a secret."""
    options = [
        f"--model-repository={folder / 'models'}",
        f"--backend-config=python,shm-region-prefix-name={folder.name}_",
        f"--backend-config=python,thread-pool-size={BLS_THREADS}",
        "--backend-config=python,stub-timeout-seconds=300",
        "--disable-auto-complete-config",  # it would start every Python model twice
        # vLLM measures free GPU memory as it starts, so nothing else may load on that GPU meanwhile.
        f"--model-load-thread-count={16 if launch.profile == 'local' else 1}",
    ]
    if launch.profile == "local":
        options += ["--pinned-memory-pool-byte-size=0", "--allow-gpu-metrics=false", "--log-info=false"]
    else:  # `digvideo bench` sums the GPUs' gauge over time, and by default it is 2 s old
        options.append("--metrics-interval-ms=500")
    for endpoint, path in TRITON_SOCKETS.items():
        options += [f"--{endpoint}-address=unix:{path.name.removesuffix(':1')}", f"--{endpoint}-port=1"]
    return options
