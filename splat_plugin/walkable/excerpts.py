"""Reads the splats of one place from a scan with levels of detail, in bounded memory."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import open_tree
from splat_plugin.formats.errors import naming
from splat_plugin.formats.sources import is_url, name_of
from splat_plugin.formats.trees import Part, Tile, TileTree
from splat_plugin.lod.gathering import gather

MOST_GATHERED, MOST_READ, MOST_KEPT = 700_000, 3_000_000, 1_000_000  # splats, of about 60 bytes
SAMPLED_PARTS, SAMPLED_ROWS = 12, 8  # the second is one in that many


class Excerpts:
    def __init__(self, location: str | Path, closing: ExitStack) -> None:
        self._location, tree = location, closing.enter_context(open_tree(location))
        if tree is None:
            raise ValueError(f"{name_of(location)}: it no longer has levels of detail")
        self._tree, self._lock = tree, Lock()
        self._parts: dict[int, Part] = {}
        """The one that was used last is last."""

    def identity(self) -> bytes:
        """It changes with the scan. A URL's query is left out, as a signed one keeps changing."""
        tree, location = self._tree, self._location
        facts = repr((name_of(location), tree.part_counts, tree.bounds.tolist())).encode()
        if is_url(location):
            version = str(tree.pinned_url).rpartition("#")[2]  # which not every server tells
            return facts + version.encode() + self._read_part(0).cloud.centers.tobytes()
        path = Path(location)
        stats = [file.stat() for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
        return facts + repr([(one.st_size, one.st_mtime_ns) for one in stats]).encode()

    def sample(self) -> Array:
        """Centres in the file's coordinates, from parts all through it. So most are where the scan is dense.

        In an overview they are not: there the far backdrop has as many splats to the square metre as anything.
        """
        numbers = np.unique(np.linspace(0, len(self._tree.part_counts) - 1, SAMPLED_PARTS).astype(int))
        clouds = (self._read_part(number).cloud for number in numbers.tolist())
        return np.concatenate([cloud.centers[::SAMPLED_ROWS] + cloud.origin for cloud in clouds])

    def within(self, box: Array, size: float) -> SplatCloud | None:
        """Splats about that wide in a box of the file's coordinates, and coarser ones around it."""
        tree = self._tree
        if isinstance(tree, TileTree):
            tree = replace(tree, roots=_pruned(tree, box, size))
            if not tree.roots:
                return None
        with naming(name_of(self._location)):
            return gather(tree, size, MOST_GATHERED, box, self._read_part)

    def _read_part(self, number: int) -> Part:
        with self._lock:
            part = self._parts.pop(number, None)
        if part is None:
            part = self._tree.read_part(number)
            part = part._replace(cloud=part.cloud.with_sh_degree(0))
        with self._lock:
            self._parts[number] = part
            while sum(len(one.cloud) for one in self._parts.values()) > MOST_KEPT:
                del self._parts[next(iter(self._parts))]
        return part


def _pruned(tree: TileTree, box: Array, size: float) -> list[Tile]:
    """Copies of the tiles that touch the box, down to the level at which their parts would be too much to hold."""

    def touching(tiles: list[Tile]) -> list[Tile]:
        near = (tile for tile in tiles if (tile.bounds[0] <= box[1]).all() and (tile.bounds[1] >= box[0]).all())
        return [replace(tile) for tile in near]

    # A root with no size beside others is the sky.
    level = roots = touching([tile for tile in tree.roots if tile.size or len(tree.roots) == 1])
    parts = {tile.part for tile in roots}
    while level:
        finer = [touching(tile.children) if tile.size > size else [] for tile in level]
        parts |= {child.part for children in finer for child in children}
        is_too_much = sum(tree.part_counts[part] for part in parts if part is not None) > MOST_READ
        for tile, children in zip(level, finer, strict=True):
            tile.children = [] if is_too_much and tile.size < float("inf") else children
        level = [child for tile in level for child in tile.children]
    return roots
