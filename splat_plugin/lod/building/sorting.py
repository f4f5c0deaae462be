"""Putting nodes in order by keys of 64 bits."""

import numpy as np

from engine import Array

BITS = 13
SPREAD = np.sum([(np.arange(1 << BITS) >> bit & 1) << 3 * bit for bit in range(BITS)], axis=0).astype(np.uint64)


def sorting(keys: Array) -> Array:
    """The stable order of uint64 keys, whose lowest bits count for nothing. Much quicker than `argsort`."""
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~low | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return np.asarray((packed & low).view(np.int64))


def morton_codes(cells: Array) -> Array:
    """Keys along a curve through (3, N) cells, in a grid that repeats."""
    x, y, z = SPREAD.take(cells & (1 << BITS) - 1)
    return np.asarray((x | y << 1 | z << 2) << 64 - 3 * BITS)
