"""Memory in which decode workers leave their pictures for the server.

To take them from a socket, or from memory that is mapped afresh, would be a third of that process's work.
"""

import ctypes
import mmap
import os
import pickle
import weakref
from collections import deque
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from digvideo_server.core.concurrency import CORES

# One holds a chunk of samples. Only what is written takes memory.
_SHELVES, _SHELF_BYTES = min(16 * CORES, 512), 32 << 20
_SHELVED_FROM_BYTES = 1 << 12


class Packed(NamedTuple):
    pickled: bytes
    edges: list[int]  # of the buffers on the shelf


def pack(message: object, file: int, shelf: int | None) -> Packed:
    """In a worker. What the shelf has no room for stays in the pickle."""
    edges = [(shelf or 0) * _SHELF_BYTES]

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        is_picture = memoryview(buffer).format == "B" and (size := buffer.raw().nbytes) >= _SHELVED_FROM_BYTES
        if shelf is None or not is_picture or edges[-1] + size > edges[0] + _SHELF_BYTES:
            return True
        edges.append(edges[-1] + os.pwrite(file, buffer.raw(), edges[-1]))
        return False

    return Packed(pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=stays_inside), edges)


class Shelves:
    def __init__(self) -> None:
        self.file: int = ctypes.CDLL(None).memfd_create(b"pictures", 1)  # conda-forge's `os` lacks it
        os.ftruncate(self.file, _SHELVES * _SHELF_BYTES)
        self._memory = mmap.mmap(self.file, 0)
        self._used, self._unused = deque[int](), deque(range(_SHELVES))  # both are free

    def lend(self) -> int | None:
        for free in self._used, self._unused:
            with suppress(IndexError):
                return free.pop()
        return None

    def take_back(self, shelf: int | None) -> None:
        if shelf is not None:
            self._used.append(shelf)

    def unpack(self, packed: Packed, shelf: int | None) -> Any:
        """The shelf is free again when the last of its pictures is dropped."""
        view = np.frombuffer(self._memory, np.uint8)
        weakref.finalize(view, self.take_back, shelf)
        return pickle.loads(
            packed.pickled, buffers=[view.data[start:end] for start, end in pairwise(packed.edges)]
        )

    def give_back(self) -> None:
        """The memory of the free ones."""
        with suppress(IndexError):
            while True:
                self._memory.madvise(
                    mmap.MADV_REMOVE, (shelf := self._used.pop()) * _SHELF_BYTES, _SHELF_BYTES
                )
                self._unused.append(shelf)


shelves = cache(Shelves)
