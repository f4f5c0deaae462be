"""The methods: which nodes become siblings, among those that are no larger than a level's edge."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from engine import Array

MOST_CHILDREN = 64
HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)

Method: TypeAlias = Callable[["Nodes", Array, float], tuple[Array, Array]]
"""Gives the nodes with each group together, and the size of each group."""


class Nodes:
    """Room for some leaves and all that can be merged from them."""

    def __init__(self, leaves: int, width: int) -> None:
        self.moments, self.weights = np.empty((2 * leaves, width)), np.empty(2 * leaves)
        self.places = np.zeros((2 * leaves, 4), np.float32)
        """The centres again, in rows that are quick to gather."""


def by_cell(nodes: Nodes, active: Array, edge: float) -> tuple[Array, Array]:
    """All that share a cell of a grid."""
    cells = nodes.places.take(active, axis=0)
    cells *= np.float32(1 / edge)
    halves = np.rint(cells, out=cells).astype(np.int32).view(np.uint64)
    return _by_key(active, halves[:, 0] * HASH[0] + halves[:, 1] * HASH[1])


def _by_key(active: Array, keys: Array) -> tuple[Array, Array]:
    order = sorting(keys)
    keys = keys.take(order)
    is_first = np.concatenate([[True], keys[1:] != keys[:-1], [True]])
    is_first[MOST_CHILDREN:-1:MOST_CHILDREN] |= (
        keys[MOST_CHILDREN::MOST_CHILDREN] == keys[:-MOST_CHILDREN:MOST_CHILDREN]
    )
    return active.take(order), np.diff(np.flatnonzero(is_first))


def sorting(keys: Array) -> Array:
    """The stable order of uint64 keys, whose lowest bits count for nothing. Much quicker than `argsort`."""
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~low | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return np.asarray((packed & low).view(np.int64))


METHODS: dict[str, Method] = {"quick": by_cell, "best": by_cell}
