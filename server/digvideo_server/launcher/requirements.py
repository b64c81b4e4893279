"""Whether Triton can run here. Only the standard library may be imported."""

import platform
import sys
from importlib import metadata
from pathlib import Path

NGC_TRITON = Path("/opt/tritonserver/bin/tritonserver")
_REMOTE = "or use a server on another machine with --server HOST:PORT"


def why_it_cannot_run() -> str | None:
    """The obstacle, with what to do instead."""
    if NGC_TRITON.exists():
        return None
    if sys.platform != "linux":
        return f"the server runs only on Linux; use docker/compose.yaml (up cpu) or WSL 2, {_REMOTE}"
    libc, version = platform.libc_ver()
    if libc != "glibc" or tuple(map(int, version.split(".")[:2])) < (2, 35):
        return f"the server needs glibc 2.35 or newer; run it on Ubuntu 22.04, Debian 12 or later, {_REMOTE}"
    if sys.version_info[:2] not in ((3, 11), (3, 12)):
        found = ".".join(map(str, sys.version_info[:2]))
        return f"the server needs Python 3.11 or 3.12, not {found}; install digvideo under one, {_REMOTE}"
    try:
        versions = {name: metadata.version(name) for name in ("nvidia-pytriton", "torch", "av", "numpy")}
    except metadata.PackageNotFoundError:
        return f"only the client is installed; run `pip install '.[local]'` in a digvideo checkout, {_REMOTE}"
    if not versions["numpy"].startswith("1."):
        return (
            f"Triton corrupts tensors under NumPy {versions['numpy']}; run `pip install 'numpy<2'`, {_REMOTE}"
        )
    return None
