"""Make sure that models are built. The work runs in a child process, which takes torch away with it."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from digvideo.errors import InvalidRequest, ServerUnavailable
from digvideo_server.config import Weights


def ensure_exported(cache_dir: Path, models: Iterable[Weights]) -> None:
    if missing := [weights for weights in models if not weights.export_dir(cache_dir).exists()]:
        _build("export", cache_dir, *(weights.model_dump_json() for weights in missing))


def ensure_engine(export_dir: Path, gpu_names: Mapping[int, str]) -> Path:
    """An engine runs only on the kind of GPU, and under the TensorRT, that built it."""
    (gpu, name), *_ = gpu_names.items()
    if set(gpu_names.values()) != {name}:
        raise InvalidRequest(f"encoder_gpus: TensorRT needs GPUs of one kind (got {dict(gpu_names)})")
    version = metadata.version("tensorrt-cu13-bindings")
    path = export_dir / (re.sub(r"[^\w.]+", "-", f"{name} TensorRT {version}") + ".plan")
    if not path.exists():
        _build("engine", path, CUDA_DEVICE_ORDER="PCI_BUS_ID", CUDA_VISIBLE_DEVICES=str(gpu))
    return path


def _build(*arguments: str | Path, **environment: str) -> None:
    command = [sys.executable, "-P", "-m", "digvideo_build", *arguments]
    child = subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    if child.returncode:
        reason = child.stdout.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise ServerUnavailable(f"cannot prepare the models: {reason}")
