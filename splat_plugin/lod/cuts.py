"""Puts cuts and parts into the arena, in the form in which the GPU takes them."""

import numpy as np

from engine import Array
from splat_plugin.cloud import sample
from splat_plugin.lod.arena import Arena
from splat_plugin.lod.branches import Shelf, addresses_in
from splat_plugin.lod.messages import BLOCK_BYTES, CUT_WIDTH, NO_SPLAT, Ask, Chosen, Piece, Upload
from splat_plugin.order import morton_order
from splat_plugin.packing import CHUNK, LAYER_ROWS, bounds_of

CHUNKS_TOGETHER = 64
LONGEST_RUN = 64  # rows of one write, which takes some tens of microseconds


def write_upload(arena: Arena, texels: Array, first_rows: Array) -> Upload:
    rows = np.add.outer(first_rows.astype(np.intp), np.arange(texels.shape[1])).ravel()
    blocks = arena.take(len(rows))
    arena.blocks[blocks.start : blocks.start + len(rows)] = texels.view(np.uint8).reshape(-1, BLOCK_BYTES)
    assert LAYER_ROWS % LONGEST_RUN == 0  # so that no run crosses into another layer
    starts = np.flatnonzero((np.diff(rows, prepend=-2) != 1) | (rows % LONGEST_RUN == 0))
    return Upload(blocks, list(zip(rows[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), strict=True)))


def write_cut(arena: Arena, ask: Ask, cuts: dict[int, Array], shelf: Shelf, pool_rows: Array, missing: int) -> Chosen:
    pieces, total = {}, 0
    for entity, cut in cuts.items():
        pieces[entity] = Piece(len(cut), range(total, total := total + -(-len(cut) // CHUNK)))
    address_blocks, bounds_blocks = (
        -(-total * CHUNK // CUT_WIDTH) * (4 * CUT_WIDTH // BLOCK_BYTES),
        total * 32 // BLOCK_BYTES + 1,
    )
    blocks = arena.take(address_blocks + bounds_blocks + total * ask.with_spheres)
    bounds_block = blocks.start + address_blocks
    chosen = Chosen(ask.number, ask.is_whole, pieces, blocks, bounds_block, bounds_block + bounds_blocks, missing)
    addresses, bounds, all_spheres = chosen.arrays(arena.blocks)
    for entity, cut in cuts.items():
        cut = _in_spatial_order(cut, shelf)
        for start in range(0, len(cut), CHUNKS_TOGETHER * CHUNK):
            some, first = cut[start : start + CHUNKS_TOGETHER * CHUNK], pieces[entity].chunks.start + start // CHUNK
            padded = np.pad(some, (0, -len(some) % CHUNK), "edge") if len(some) % CHUNK else some
            chunks = slice(first, first + len(padded) // CHUNK)
            places = addresses.reshape(-1, CHUNK)[chunks].ravel()
            places[: len(some)], places[len(some) :] = addresses_in(pool_rows, some), NO_SPLAT
            spheres = shelf.spheres.take(padded, axis=0).reshape(-1, CHUNK, 4).transpose(0, 2, 1).copy()
            bounds[:, chunks] = bounds_of(spheres, len(some))
            if ask.with_spheres:
                all_spheres[chunks] = spheres
    return chosen


def _in_spatial_order(cut: Array, shelf: Shelf) -> Array:
    """So that a chunk is small, and can be culled."""
    centres = shelf.spheres.take(cut, axis=0)[:, :3]
    return cut.take(morton_order(centres, np.median(sample(centres), axis=0))) if len(cut) else cut
