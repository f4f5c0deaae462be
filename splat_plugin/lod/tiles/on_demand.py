"""A tileset's files, each made when it is asked for. A tile's children are in a tileset of their own."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from engine import Array, transform_points
from splat_plugin.cloud import extremes
from splat_plugin.formats.tileset import CORNERS
from splat_plugin.lod.tiles.cutting import Piece
from splat_plugin.lod.tiles.tiling import Tiling, entry_of, tileset_of

MARGIN = 4  # how far descendants are taken to reach beyond a tile's own splats, in its largest merged ones
KEPT_FAMILIES = 128  # of about 1 MB each
NAME = re.compile(r"tile_(0(?:_(?:0|[1-9][0-9]{0,3})){0,64})\.(glb|json)")


class Bounded(NamedTuple):
    piece: Piece
    bounds: Array
    """Of its descendants too, which have not been read."""


class TilesOnDemand:
    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._children = tiling, lru_cache(KEPT_FAMILIES)(self._read_children)
        root, stated = tiling.cutter.root(), tiling.tree.bounds
        corners = transform_points(tiling.matrix, np.where(CORNERS < 0, stated[0], stated[1]))
        self._root = Bounded(root, extremes(np.vstack([_padded(root), corners])))

    def file(self, name: str) -> bytes | None:
        """None if there is no such file. Any thread may ask."""
        if name == "tileset.json":
            return self._tiling.top(_entry(self._root), self._tiling.tree.count)
        if not (match := NAME.fullmatch(name)) or not (tile := self._find(match[1])):
            return None
        if match[2] == "glb":
            return self._tiling.glb(tile.piece)
        children = list(map(_entry, self._children(match[1])))
        return tileset_of(entry_of(tile.bounds, tile.piece.size, children=children)) if children else None

    def _find(self, name: str) -> Bounded | None:
        parent, _, number = name.rpartition("_")
        return dict(enumerate(self._children(parent))).get(int(number)) if parent else self._root

    def _read_children(self, name: str) -> list[Bounded]:
        if not (tile := self._find(name)):
            return []
        return [Bounded(one, _padded(one).clip(*tile.bounds)) for one in self._tiling.cutter.children(tile.piece)]


def _padded(piece: Piece) -> Array:
    return np.asarray(piece.bounds + np.array([[-MARGIN], [MARGIN]]) * piece.size)


def _entry(tile: Bounded) -> dict[str, Any]:
    piece, bounds = tile
    links = [entry_of(bounds, piece.size, f"tile_{piece.name}.json")] if piece.size else []
    return entry_of(bounds, piece.size, f"tile_{piece.name}.glb", len(piece.rows), links)
