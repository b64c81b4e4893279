"""Run the `tritonserver` binary that NVIDIA's PyTriton wheel holds."""

import os
import shutil
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path


def set_up(folder: Path, backends: dict[str, Path]) -> tuple[list[str], dict[str, str]]:
    """The start of a command, and its environment. `backends` are Python-based ones to add."""
    site = Path(str(metadata.distribution("nvidia-pytriton").locate_file("")))
    triton = site / "pytriton" / "tritonserver"
    _copy_python_backend(triton, folder / "backends" / "python")
    for name, source in backends.items():
        shutil.copytree(source, folder / "backends" / name)
    # Without the first folder start-up hangs; without the second another libpython loads.
    libraries = site / "nvidia_pytriton.libs", sysconfig.get_config_var("LIBDIR")
    environment = {
        "LD_LIBRARY_PATH": _ahead_of("LD_LIBRARY_PATH", *libraries),
        "PATH": _ahead_of("PATH", _mirror_environment(folder / "python")),  # how the models find their Python
    }
    return [str(triton / "bin" / "tritonserver"), f"--backend-directory={folder / 'backends'}"], environment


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
