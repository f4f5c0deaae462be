"""Hands out runs of the arena's blocks."""

from bisect import insort

from engine import Array
from splat_plugin.shared import SharedArray


class Arena:
    def __init__(self, shared: SharedArray) -> None:
        self._shared = shared
        self._taken: list[range] = []

    @property
    def blocks(self) -> Array:
        return self._shared.array

    def take(self, count: int) -> range:
        """The first gap that is large enough, so that little memory is ever touched."""
        start, count = 0, max(count, 1)
        for taken in self._taken:
            if taken.start - start >= count:
                break
            start = taken.stop
        insort(self._taken, run := range(start, start + count), key=lambda one: one.start)
        self._shared.reserve(run.stop)
        return run

    def give_back(self, run: range) -> None:
        self._taken.remove(run)
