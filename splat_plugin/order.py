"""Orders of splats that keep neighbours together."""

from collections.abc import Callable

import numpy as np

from engine import Array
from splat_plugin.cloud import extremes, sample
from splat_plugin.lazy import batches

_CELLS = np.arange(1024, dtype=np.uint32)
_SPREAD = np.bitwise_or.reduce([(_CELLS >> bit & 1) << 3 * bit for bit in range(10)])


def morton_order(centers: Array, middle: Array) -> Array:
    """Quick, and fine only near `middle`. Equal places keep the order they had."""
    # Squashing, not clipping, keeps far-off splats from taking up the grid or sharing one cell.
    bulk = np.float32(np.percentile(np.abs(sample(centers) - middle).max(axis=1), 90) + 1e-20)

    def codes(rows: slice) -> Array:
        offsets = np.subtract(centers[rows].T, middle[:, None], order="C")
        return _interleaved((offsets / (np.abs(offsets) + bulk) * 511 + 512).astype(np.intp))

    return _sorted_by(codes, len(centers))


def fine_morton_order(centers: Array) -> Array:
    """Over a million cells a side, for files whose size or precision depends on it."""
    low, high = extremes(centers)[..., None]
    coarse = np.empty(len(centers), np.uint32)

    def fine_codes(rows: slice) -> Array:
        shares = np.subtract(centers[rows].T, low, order="C") / np.maximum(high - low, 1e-300)
        cells = np.minimum(shares * 2**20, 2**20 - 1).astype(np.intp)
        coarse[rows] = _interleaved(cells >> 10)
        return _interleaved(cells & 1023)

    order = _sorted_by(fine_codes, len(centers))
    return order.take(_sorted_by(lambda rows: coarse.take(order[rows]), len(centers)))


def _sorted_by(codes: Callable[[slice], Array], count: int) -> Array:
    """A stable argsort of 30-bit codes. Above their rows and read as doubles, numpy sorts them far faster."""
    keys = np.empty((count, 2), np.uint32)
    for rows in batches(count):
        keys[rows, 0] = np.arange(rows.start, rows.stop, dtype=np.uint32)
        keys[rows, 1] = codes(rows) + (1 << 29)
    keys.view(np.float64).sort(axis=0)
    return keys[:, 0].copy()


def _interleaved(cells: Array) -> Array:
    x, y, z = _SPREAD.take(cells)
    return np.asarray(x | y << 1 | z << 2)
