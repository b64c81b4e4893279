"""Make sure that models are exported. The work runs in a child process, which takes torch away with it."""

import subprocess
import sys
from collections.abc import Iterable

from digvideo.errors import ServerUnavailable
from digvideo_server.config import Config


def ensure_exported(config: Config, models: Iterable[str]) -> None:
    if missing := [model for model in models if not config.export_dir(model).exists()]:
        command = [sys.executable, "-P", "-m", "digvideo_build", config.model_dump_json(), *missing]
        child = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        if child.returncode:
            reason = child.stdout.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
            raise ServerUnavailable(f"cannot prepare the models: {reason}")
