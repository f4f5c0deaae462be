"""Scans with levels of detail, whose parts can be read one at a time, in any order and on any thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.axes import Up
from splat_plugin.cloud import SplatCloud


class Part(NamedTuple):
    cloud: SplatCloud
    child_starts: Array | None = None
    child_counts: Array | None = None
    """In a `SplatTree`: each row's children are that many rows of the whole tree, from that one on."""
    hints: Array | None = None
    """There too: each row's `hint_codes`."""
    tiles: Sequence[Tile] = ()
    """In a `TileTree`: more children for the tile whose part it is."""


@dataclass(eq=False, kw_only=True)
class Tree:
    read_part: Callable[[int], Part]
    part_counts: list[int]
    """The splats in each part, or a guess where the index does not say."""
    count: int
    """Of splats at the finest detail, or a guess."""
    bounds: Array
    """(2, 3), in the file's coordinates."""
    up: Up
    training: str
    sh_degree: int
    pinned_url: str | None = None
    """Of one on a server: it opens this version again, or fails."""

    @property
    def origin(self) -> Array:
        """A round point amid it, from which float32 is good enough."""
        return np.asarray(self.bounds.mean(axis=0).round())


@dataclass(eq=False, kw_only=True)
class SplatTree(Tree):
    """Each node is one splat, and row 0 is the root. All parts but the last have the same number of rows."""


@dataclass(eq=False)
class Tile:
    """Some splats, for which its children together are a finer stand-in."""

    bounds: Array
    size: float
    """About how wide its splats are. A tile whose size is infinite is never drawn: it only leads to others."""
    part: int | None = None
    rows: range | None = None
    """Of the part. None is all of them."""
    children: list[Tile] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class TileTree(Tree):
    """Reading a part that has tiles may add to `part_counts`."""

    roots: list[Tile]
