"""Which nodes become siblings, among those that are no larger than a level's edge."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from engine import Array
from splat_plugin.lod.building.nodes import Nodes
from splat_plugin.lod.building.pairing import by_likeness

HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)

Method: TypeAlias = Callable[[Nodes, Array, float], Array]
"""Gives a key for `sorting` for each of some nodes. Those whose keys are equal are merged."""


def by_cell(nodes: Nodes, active: Array, edge: float) -> Array:
    """All that share a cell of a grid. One cell is centred on the origin, so in the end that holds everything."""
    cells = nodes.places.take(active, axis=0)
    cells *= np.float32(1 / edge)
    halves = np.rint(cells, out=cells).astype(np.int32).view(np.uint64)
    return np.asarray(halves[:, 0] * HASH[0] + halves[:, 1] * HASH[1])


METHODS: dict[str, Method] = {"quick": by_cell, "best": by_likeness}
