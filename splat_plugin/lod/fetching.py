"""Reads, decodes and packs parts on a few threads, and tries again, ever later, after a failure."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from math import inf
from pathlib import Path
from threading import Semaphore, Thread
from time import monotonic
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.formats import open_tree
from splat_plugin.formats.trees import Part, Tree
from splat_plugin.lod.pool import Key
from splat_plugin.packing import CHUNK, Precision, add_crowds, pack, texels_per_splat

INDEX = -1
"""In place of a part: the tree itself."""
AT_A_TIME = 4
QUEUED_SPLATS = 1_300_000  # enough to keep the threads busy while a cut is chosen
MOST_QUEUED = 20
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30  # seconds
PACKED_TOGETHER = 64 * CHUNK


class Opened(NamedTuple):
    key: Key
    tree: Tree
    closing: ExitStack


class Fetched(NamedTuple):
    key: Key
    part: Part
    texels: Array
    """As `pack` gives them."""


class Failed(NamedTuple):
    key: Key
    text: str


class Fetcher:
    def __init__(self, precision: Precision, deliver: Callable[[Opened | Fetched | Failed], None]) -> None:
        self._precision, self._deliver = precision, deliver
        self.under_way: dict[Key, int] = {}
        """With their splats, until they are `settle`d."""
        self._turns = Semaphore(AT_A_TIME)
        self.failures: Counter[Key] = Counter()
        self._due: dict[Key, float] = {}

    def forgive(self) -> None:
        self.failures.clear()
        self._due.clear()

    def may_start(self, key: Key) -> bool:
        count, splats = len(self.under_way), sum(self.under_way.values())
        has_room = count < AT_A_TIME or (count < MOST_QUEUED and splats < QUEUED_SPLATS)
        return has_room and key not in self.under_way and self._due.get(key, -inf) <= monotonic()

    def open(self, scan: int, location: str | Path) -> None:
        def work() -> Opened:
            with ExitStack() as closing:
                if (tree := closing.enter_context(open_tree(location))) is None:
                    raise ValueError("it no longer has levels of detail")
                return Opened((scan, INDEX), tree, closing.pop_all())

        self._start((scan, INDEX), 0, work)

    def fetch(self, key: Key, tree: Tree) -> None:
        def work() -> Fetched:
            part = tree.read_part(key[1])
            cloud, texels = part.cloud, texels_per_splat(tree.sh_degree, self._precision)
            packed = np.empty((-(-len(cloud) // CHUNK), texels, CHUNK), "V16")
            for start in range(0, len(cloud), PACKED_TOGETHER):
                some = cloud[start : start + PACKED_TOGETHER].with_sh_degree(tree.sh_degree)
                made = pack(some, np.arange(len(some)), tree.origin - cloud.origin, self._precision).texels
                packed[start // CHUNK : start // CHUNK + len(made)] = made
            if part.hints is not None:
                add_crowds(packed, part.hints[0])
            return Fetched(key, part, packed)

        self._start(key, tree.part_counts[key[1]], work)

    def settle(self, key: Key, has_failed: bool = False) -> None:
        self.under_way.pop(key, None)
        if has_failed:
            self._due[key] = monotonic() + min(FIRST_PAUSE * 2 ** min(self.failures[key], 16), LONGEST_PAUSE)
            self.failures[key] += 1
        else:
            self._due.pop(key, None)
            self.failures.pop(key, None)

    def _start(self, key: Key, splats: int, work: Callable[[], Opened | Fetched]) -> None:
        def run() -> None:
            try:
                with self._turns, np.errstate(all="ignore"):
                    self._deliver(work())
            except Exception as error:
                self._deliver(Failed(key, str(error)))

        self.under_way[key] = splats
        Thread(target=run, daemon=True).start()
