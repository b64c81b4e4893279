"""The child process of install.py: Python from conda-forge, then its libraries from PyPI."""

import asyncio
import ctypes
import os
import signal
import sys
from pathlib import Path

import rattler
from uv import find_uv_bin

_PR_SET_PDEATHSIG = 1


async def install_python(specs: Path, prefix: Path, downloads: Path) -> None:
    """conda-forge's, because Triton needs the shared library, which many builds lack."""
    lines = (specs / "conda.txt").read_text().splitlines()
    records = await rattler.solve(
        ["conda-forge"],
        ["python"],
        constraints=[line for line in lines if not line.startswith("#")],
        gateway=rattler.Gateway(downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "conda")


def main(specs: Path, prefix: Path, downloads: Path) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        asyncio.run(install_python(specs, prefix, downloads))
    except Exception as error:  # rattler's errors share no base
        sys.exit(str(error))
    os.chdir(specs)  # away from the settings of a project that the user is in
    python, cache = f"--python={prefix / 'bin' / 'python'}", f"--cache-dir={downloads / 'pypi'}"
    pinned = "--requirements=local.txt", "--constraints=pins.txt", "--only-binary=:all:"
    os.execl(find_uv_bin(), "uv", "pip", "install", python, cache, *pinned)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
