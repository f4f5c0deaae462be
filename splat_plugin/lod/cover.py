"""How much light gets through to each place in a view, as a coarse cut shows. What is hidden needs less detail."""

import numpy as np

from engine import Array

COLUMNS, ROWS, LAYERS = 48, 27, 96
LAYERS_PER_E = 8  # each is an eighth deeper than the last
NEAREST = 0.05
LEAST_SHARE = 0.25  # of its detail that a hidden node keeps, as it may come into view before the next cut
THICKEST = 1.0  # that one splat counts as, in one cell


def _cells(seen: Array, depths: Array) -> Array:
    """`seen` is as an `Eye` gives it."""
    left, right, low, high = np.maximum(seen[3:], 0)
    columns, rows = left / (left + right + 1e-20) * (COLUMNS - 0.01), low / (low + high + 1e-20) * (ROWS - 0.01)
    layers = (np.log(np.maximum(depths, NEAREST) / NEAREST) * LAYERS_PER_E).clip(0, LAYERS - 1)
    return np.asarray((layers.astype(np.intp) * ROWS + rows.astype(np.intp)) * COLUMNS + columns.astype(np.intp))


class Cover:
    def __init__(self) -> None:
        self._thicknesses = np.zeros(LAYERS * ROWS * COLUMNS)

    def add(self, seen: Array, shares: Array) -> None:
        """Splats, each of which covers that share of the picture."""
        inside = np.flatnonzero(seen[3:].min(axis=0) > 0)
        seen, thicknesses = seen.take(inside, axis=1), np.minimum(shares.take(inside) * (COLUMNS * ROWS), THICKEST)
        self._thicknesses += np.bincount(_cells(seen, -seen[2]), thicknesses, len(self._thicknesses))

    def close(self) -> None:
        """A place counts as hidden only by what is a whole layer nearer, in its own cell and all around that."""
        before = np.pad(self._thicknesses.reshape(LAYERS, ROWS, COLUMNS).cumsum(axis=0)[:-2], ((2, 0), (0, 0), (0, 0)))
        padded = np.pad(before, ((0, 0), (1, 1), (1, 1)), "edge")
        least = np.min([padded[:, y : y + ROWS, x : x + COLUMNS] for y in range(3) for x in range(3)], axis=0)
        self._shares = np.maximum(np.exp(-least / 2), LEAST_SHARE).astype(np.float32).ravel()

    def shares(self, seen: Array, depths: Array) -> Array:
        return np.asarray(self._shares.take(_cells(seen, depths), mode="clip"))
