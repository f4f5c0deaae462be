"""Which parts have which of the GPU's pages. Those that were wanted longest ago make room for others."""

from collections import Counter
from collections.abc import Callable, Iterable, Set
from heapq import heappop, heappush
from typing import TypeAlias

import numpy as np

from engine import Array
from splat_plugin.packing import CHUNK, CHUNKS_PER_PAGE, PAGE_ROWS

Key: TypeAlias = tuple[int, int]
"""A scan, and one of its parts."""


def pages_for(splats: int, texels: int) -> int:
    return -(-splats // (CHUNK * (PAGE_ROWS // texels)))


class Pool:
    """Its pages are numbered from 0, and each stands for one of the store's."""

    def __init__(self, most_pages: int, on_evict: Callable[[Key], None]) -> None:
        self.most_pages, self._on_evict = most_pages, on_evict
        self.rows = np.zeros(most_pages * CHUNKS_PER_PAGE, np.uint32)
        """For each chunk, its first row in the store."""
        self.store_pages: list[int] = []
        self._free: list[int] = []
        self._pages: dict[Key, list[int]] = {}  # the least recently wanted first
        self._pins: Counter[int] = Counter()
        self._leaving: set[int] = set()

    def grant(self, store_pages: list[int]) -> None:
        for page in store_pages:
            heappush(self._free, len(self.store_pages))
            self.store_pages.append(page)

    def want(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if key in self._pages:
                self._pages[key] = self._pages.pop(key)

    def pin(self, keys: Iterable[Key]) -> list[int]:
        """Their pages keep what they hold, even once evicted, until they are unpinned."""
        self._pins.update(pages := [page for key in keys for page in self._pages.get(key, ())])
        return pages

    def unpin(self, pages: list[int]) -> None:
        self._pins -= Counter(pages)
        self._release()

    def place(self, key: Key, splats: int, texels: int, spared: Set[Key], may_evict: bool) -> Array | None:
        """The chunks for a part, if there is room."""
        count = pages_for(splats, texels)
        if may_evict and len(self._free) < count:
            for old, pages in list(self._pages.items()):
                if len(self._free) < count and pages and old not in spared and pages[0] not in self._pins:
                    self.evict(old)
        if len(self._free) < count:
            return None
        pages = self._pages[key] = [heappop(self._free) for _ in range(count)]
        places, used = np.arange(PAGE_ROWS // texels), slice(-(-splats // CHUNK))
        chunks = np.add.outer(np.array(pages, np.intp) * CHUNKS_PER_PAGE, places).ravel()[used]
        first_rows = np.array([self.store_pages[page] * PAGE_ROWS for page in pages], np.intp)
        self.rows[chunks] = np.add.outer(first_rows, places * texels).ravel()[used]
        return np.asarray(chunks)

    def evict(self, key: Key) -> None:
        self._leaving.update(self._pages.pop(key))
        self._on_evict(key)
        self._release()

    def _release(self) -> None:
        for page in (free := self._leaving - self._pins.keys()):
            heappush(self._free, page)
        self._leaving -= free
