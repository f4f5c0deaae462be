"""A cut through a tree as an ordinary cloud, read at once and with no GL."""

from collections.abc import Callable
from math import inf

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats.trees import Part, Tree
from splat_plugin.lod.branches import Branches, Shelf
from splat_plugin.lod.eyes import Judge
from splat_plugin.lod.selection import Descent, select
from splat_plugin.packing import CHUNK
from splat_plugin.threads import in_threads

MOST_CHUNKS = 1 << 17
PARTS_AT_A_TIME = 4  # the budget may leave no need for the rest once these are in


def gather(
    tree: Tree,
    size: float,
    most: float = inf,
    box: Array | None = None,
    read_part: Callable[[int], Part] | None = None,
) -> SplatCloud:
    """Splats no wider than `size`, or as fine as `most` of them allow. Only those in a (2, 3) box are refined.

    What is outside it is there too, as coarse as can be. `read_part` takes the place of the tree's, to add a cache.
    """
    branches, judge = Branches.of(tree, Shelf(MOST_CHUNKS)), _within(box, tree.origin, size)
    clouds: list[SplatCloud] = []
    starts = [0]
    while True:
        threshold = select([descent := Descent(branches, judge)], most)
        by_need = np.flatnonzero(descent.needs > threshold)
        by_need = by_need[np.argsort(-descent.needs[by_need], kind="stable")]
        missing = [number for number in by_need.tolist() if number not in branches.chunks]
        if not missing:
            break
        missing = missing[:PARTS_AT_A_TIME] if most < inf else missing
        for number, part in zip(missing, in_threads(read_part or tree.read_part, missing), strict=True):
            chunks = np.arange(-(-len(part.cloud) // CHUNK)) + starts[-1]
            if starts[-1] + len(chunks) > MOST_CHUNKS:
                raise ValueError(f"that much detail needs over {MOST_CHUNKS * CHUNK:,} splats to be read")
            branches.put(number, part, chunks)
            clouds.append(part.cloud)
            starts.append(starts[-1] + len(chunks))
    by_part = np.split(
        addresses := np.sort(descent.cut(threshold)), addresses.searchsorted(np.multiply(starts[1:], CHUNK))
    )
    picked = [cloud[rows - start * CHUNK] for cloud, rows, start in zip(clouds, by_part, starts, strict=False)]
    return SplatCloud.merged(*sorted(picked, key=len, reverse=True))


def _within(box: Array | None, origin: Array, size: float) -> Judge:
    def judge(centres: Array, sizes: Array, radii: Array, halves: Array | None) -> Array:
        priorities = sizes / np.float32(size)
        if box is None:
            return priorities
        low, high = (box - origin)[..., None]
        gaps = np.maximum(low - centres, centres - high) - (radii if halves is None else halves)
        return np.asarray(priorities * (gaps.max(axis=0) <= 0))

    return judge
