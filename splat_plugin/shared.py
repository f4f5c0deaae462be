"""Memory that processes share."""

import mmap
import os
import sys
import tempfile
import weakref
from math import prod
from typing import IO

import numpy as np

from engine import Array


class SharedArray:
    """Rows in a file that has no name, so that the system frees it however the processes end."""

    def __init__(self, dtype: type, row_shape: tuple[int, ...], descriptor: int | None = None) -> None:
        """With a `descriptor`, it is one that another process made."""
        self._file: IO[bytes] = _nameless_file() if descriptor is None else os.fdopen(descriptor, "r+b")
        self.descriptor = self._file.fileno()
        self.name = self._file.name if sys.platform == "win32" else str(self.descriptor)
        self._close = weakref.finalize(self, self._file.close)
        self.array: Array = np.empty((0, *row_shape), dtype)

    def reserve(self, rows: int) -> Array:
        if rows > len(self.array):
            size = rows * self.array.itemsize * prod(self.array.shape[1:])
            if sys.platform != "win32" and os.fstat(self.descriptor).st_size < size:  # there, mapping extends it
                os.ftruncate(self.descriptor, size)
            self._map = mmap.mmap(self.descriptor, size)
            self.array = np.ndarray((rows, *self.array.shape[1:]), self.array.dtype, self._map)
        return self.array

    def discard(self) -> None:
        """Give its memory back, where the system can do that. It is then all zeros."""
        if sys.platform == "linux":
            self.reserve(os.fstat(self.descriptor).st_size // self.reserve(1)[0].nbytes)
            self._map.madvise(mmap.MADV_REMOVE)

    def close(self) -> None:
        self._close()
        self.array = self.array[:0].copy()
        vars(self).pop("_map", None)


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # unlike /dev/shm, it is not small inside a container
        return os.fdopen(os.memfd_create("splatwalk"), "r+b")
    return tempfile.TemporaryFile()
