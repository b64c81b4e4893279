"""Run the `tritonserver` binary that NVIDIA's PyTriton wheel holds."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path
from typing import TextIO

from digvideo.names import LOOPBACK
from digvideo_server.config import BLS_THREADS


def start(folder: Path, ports: dict[str, int], output: TextIO) -> "subprocess.Popen[bytes]":
    """Serve `folder/models` on loopback, on those of the gRPC, HTTP and metrics ports that are given."""
    site = Path(str(metadata.distribution("nvidia-pytriton").locate_file("")))
    triton = site / "pytriton" / "tritonserver"
    _copy_python_backend(triton, folder / "backends" / "python")
    command = [
        str(triton / "bin" / "tritonserver"),
        f"--model-repository={folder / 'models'}",
        f"--backend-directory={folder / 'backends'}",
        f"--backend-config=python,shm-region-prefix-name={folder.name}_",
        f"--backend-config=python,thread-pool-size={BLS_THREADS}",
        "--backend-config=python,stub-timeout-seconds=300",
        "--disable-auto-complete-config",  # it would start every Python model twice
        "--model-load-thread-count=16",
        "--pinned-memory-pool-byte-size=0",
        "--log-info=false",
    ]
    for endpoint in ("grpc", "http", "metrics"):
        command.append(f"--allow-{endpoint}={endpoint in ports}".lower())
        if endpoint in ports:
            command += [f"--{endpoint}-address={LOOPBACK}", f"--{endpoint}-port={ports[endpoint]}"]
    environment = os.environ | {
        # Without the first folder start-up hangs; without the second another libpython loads.
        "LD_LIBRARY_PATH": _ahead_of(
            "LD_LIBRARY_PATH", site / "nvidia_pytriton.libs", sysconfig.get_config_var("LIBDIR")
        ),
        "PATH": _ahead_of("PATH", _mirror_environment(folder / "python")),  # how the models find their Python
        "OPENBLAS_NUM_THREADS": "1",  # NumPy's products are tiny here, and idle BLAS threads spin
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "PYTHONFAULTHANDLER": "1",  # a decoder that crashes leaves a trace in the log
        "TOKENIZERS_PARALLELISM": "false",
    }
    return subprocess.Popen(
        command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
    )


def scratch_folders() -> set[Path]:
    """Each Triton makes one empty folder at this fixed place, and removes it only if it stops gracefully."""
    return set(Path("/tmp").glob("python_env_*"))


def remove_shared_memory(folder: Path) -> None:
    """Triton does so itself only when it stops gracefully."""
    for region in Path("/dev/shm").glob(f"{folder.name}_*"):
        region.unlink(missing_ok=True)


def _copy_python_backend(triton: Path, target: Path) -> None:
    # Copies, because Triton refuses symbolic links here.
    shutil.copytree(triton / "backends" / "python", target)
    stubs = triton / "python_backend_stubs" / sysconfig.get_python_version()
    shutil.copy(stubs / "triton_python_backend_stub", target)


def _mirror_environment(target: Path) -> Path:
    """This environment under ASCII names, without which Triton's Python cannot start (see paths.py)."""
    venv.create(target, symlinks=True)
    links = {target / f"path{n}": Path(entry) for n, entry in enumerate(sys.path)}
    for link, entry in links.items():
        link.symlink_to(entry.absolute())
    site = next(target.glob("lib/python*/site-packages"))
    (site / "digvideo.pth").write_text("\n".join(map(str, links)))
    return target / "bin"


def _ahead_of(variable: str, *folders: Path | str) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))
