"""Pass Triton's output on, without the errors that it gives at every healthy start."""

import re
import threading
from contextlib import suppress
from typing import IO

_OF_A_UNIX_SOCKET = rb"evhtp\.c.*NODELAY NOT SUPPORTED"
_WITHOUT_A_GPU = (
    rb"CudaDriverHelper has not been initialized",
    rb"failed to allocate pinned system memory: no pinned memory pool",
    rb"unable to create stream for dig:",
)


def relay(source: IO[bytes], target: IO[bytes], has_gpus: bool) -> None:
    noise = re.compile(b"|".join([_OF_A_UNIX_SOCKET, *_WITHOUT_A_GPU * (not has_gpus)]))

    def copy() -> None:
        with source, target:
            for line in source:
                with suppress(OSError):  # a full disk must not stop the server
                    target.write(b"" if noise.search(line) else line)

    threading.Thread(target=copy, daemon=True).start()
