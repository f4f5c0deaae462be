"""What the game and the streaming process say to each other. Arrays go through the blocks of a shared arena."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.lod.eyes import Eye
from splat_plugin.packing import CHUNK
from splat_plugin.shared import SharedArray

BLOCK_BYTES = 16 * CHUNK
"""A row of the pool, or a chunk's spheres."""
CUT_WIDTH = 16 * CHUNK  # as in splat.glsl
NO_SPLAT = 0xFFFFFFFF


def open_arena(descriptor: int | None = None) -> SharedArray:
    arena = SharedArray(np.uint8, (BLOCK_BYTES,), descriptor)
    arena.reserve(1)  # an empty file cannot be mapped
    return arena


class Open(NamedTuple):
    scan: int
    location: str | Path


class Close(NamedTuple):
    scan: int


class Grant(NamedTuple):
    """More of the store's pages for the pool."""

    pages: list[int]


class Sight(NamedTuple):
    scan: int
    eyes: list[Eye]


class Ask(NamedTuple):
    """For a cut. A window's holds until its next, and is answered again as parts arrive."""

    number: int
    sights: dict[int, Sight]
    """By the entity's number."""
    budget: float
    is_whole: bool
    """It is answered once, when all that it needs has come."""
    with_spheres: bool


class Done(NamedTuple):
    """With an upload's blocks, or with all of a cut, whose pages may then be reused."""

    blocks: range


class Shown(NamedTuple):
    """The window's last cut has been drawn, so it is time for another."""


class Upload(NamedTuple):
    blocks: range
    runs: list[tuple[int, int]]
    """Each has a first row of the pool and a number of rows, and takes the next of the blocks."""


class Piece(NamedTuple):
    """One entity's share of a cut."""

    splats: int
    chunks: range


class Chosen(NamedTuple):
    ask: int
    is_whole: bool
    pieces: dict[int, Piece]
    blocks: range
    """They hold the addresses, in whole rows; then each chunk's bounds; then its spheres, if those were asked for."""
    bounds_block: int
    spheres_block: int
    missing: int
    """Parts that it would have used."""

    def arrays(self, arena: Array) -> tuple[Array, Array, Array]:
        """(rows, CUT_WIDTH), (8, chunks) and (chunks, 4, CHUNK)."""
        chunks = sum(len(piece.chunks) for piece in self.pieces.values())
        addresses = arena[self.blocks.start : self.bounds_block].view(np.uint32).reshape(-1, CUT_WIDTH)
        bounds = arena[self.bounds_block : self.spheres_block].view(np.float32).ravel()[: 8 * chunks].reshape(8, -1)
        return addresses, bounds, arena[self.spheres_block : self.blocks.stop].view(np.float32).reshape(-1, 4, CHUNK)


class Short(NamedTuple):
    """The pool needs the rest of its pages."""


class Trouble(NamedTuple):
    scan: int
    text: str


class Refused(NamedTuple):
    """A whole cut cannot be had: for that reason, or with none, for want of room in the pool."""

    ask: int
    text: str = ""
