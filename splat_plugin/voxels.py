"""Sparse voxels: a sorted array of keys, each packing an x, y and z, with a row of values beside each."""

import numpy as np

from engine import Array

BITS = 21
MIDDLE = 1 << BITS - 1
STEPS = np.array([1 << 2 * BITS, 1, 1 << BITS])
"""What a step along x, y and z adds to a key. y is last, so that a column is one sorted run."""


def keys_of(cells: Array) -> Array:
    return np.asarray((cells + MIDDLE) @ STEPS)


def cells_of(keys: Array) -> Array:
    return np.asarray((keys[:, None] >> np.array([2 * BITS, 0, BITS]) & (1 << BITS) - 1) - MIDDLE)


def summed(keys: Array, values: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the sum of the rows of each."""
    if not len(keys):
        return keys, values
    order = np.argsort(keys, kind="stable")  # it gains from sorted runs, which is what it is mostly given
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(values.take(order, axis=0), starts)


def find(keys: Array, wanted: Array) -> Array:
    """The row of each wanted key, or -1."""
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)


def dilated(keys: Array) -> Array:
    for step in STEPS:
        keys = np.sort(np.concatenate([keys - step, keys, keys + step]), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys


def label(keys: Array) -> Array:
    """For each voxel, the number of the island of face neighbours that it is in."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    neighbours = np.concatenate([find(keys, keys + step) for step in STEPS])
    joined = np.flatnonzero(neighbours >= 0)
    links = coo_array((np.ones(len(joined), bool), (joined % len(keys), neighbours[joined])), shape=(len(keys),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
