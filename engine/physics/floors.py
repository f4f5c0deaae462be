"""Where a character can stand: the static triangles as a grid of floor cells, in as many storeys as there are."""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from engine.geometry import area_vectors
from engine.maths import Array

FINEST_CELL = 0.1  # metres; a 70 cm door is still open to a walker of 25 cm radius
LEVEL = 0.02  # metres that heights are rounded to
FLATTEST_WALL = 0.6  # the upward part of a normal, below which a triangle is no floor
X_SHIFT, Z_SHIFT = 42, 21  # a cell's key packs its x, z and height, so that a column is a sorted run
NEIGHBOURS = [(1, 0), (0, 1), (1, 1), (1, -1)]


class FloorMap:
    def __init__(self, corners: Array, height: float, step_height: float, most_cells: int) -> None:
        """`corners` is (N, 3, 3). Cells grow until the floors need no more than `most_cells`."""
        normals = area_vectors(corners)
        areas = np.linalg.norm(normals, axis=1)
        is_floor = normals[:, 1] > FLATTEST_WALL * areas
        self.cell = max(FINEST_CELL, float(np.sqrt(max(areas[is_floor].sum(), areas.sum() / 4) / most_cells)))
        self._origin = corners.min(axis=(0, 1), initial=np.inf) - 2 * self.cell
        self._step = round(step_height / LEVEL)
        floors = self._keys_of(corners[is_floor])
        solid = np.union1d(floors, self._keys_of(corners[~is_floor]))
        covered = _any_between(solid, floors + self._step + 1, floors + round(height / LEVEL))
        buried = _any_between(floors, floors + 1, floors + self._step)
        self._keys = floors[~covered & ~buried]
        columns = self._keys >> X_SHIFT, self._keys & (1 << Z_SHIFT) - 1, self._keys >> Z_SHIFT & (1 << Z_SHIFT) - 1
        self.points: Array = (np.column_stack(columns) + 0.5) * (self.cell, LEVEL, self.cell) + self._origin
        """The middle of each floor cell."""

    @cached_property
    def links(self) -> csr_array:
        """The distance from each cell to each of the eight around it that is within a step."""
        pairs = []
        reach = max(self._step, round(self.cell / LEVEL))  # across a large cell, a slope rises more than a step
        for dx, dz in NEIGHBOURS:
            beside = self._keys + (dx << X_SHIFT) + (dz << Z_SHIFT)
            found = np.searchsorted(self._keys, beside - reach).clip(max=len(beside) - 1)
            linked = np.flatnonzero(np.abs(self._keys[found] - beside) <= reach)
            pairs += [(linked, found[linked]), (found[linked], linked)]
        starts, ends = np.concatenate(pairs, axis=1)
        lengths = np.linalg.norm(self.points[starts] - self.points[ends], axis=1)
        return csr_array(coo_array((lengths, (starts, ends)), shape=(len(self.points),) * 2))

    @cached_property
    def clearance(self) -> Array:
        """Metres from each cell to the nearest wall or drop."""
        edge = np.flatnonzero(np.diff(self.links.indptr) < 8)
        return np.asarray(dijkstra(self.links, indices=edge, min_only=True) + self.cell / 2)

    def main_floor(self, radius: float) -> Array:
        """The cells of the largest connected floor. What lies over another, such as a roof, does not count."""
        roomy = np.flatnonzero(self.clearance >= min(radius, self.clearance.max()))
        _, regions = connected_components(self.links[roomy][:, roomy], directed=False)
        sizes = np.bincount(regions)
        large = np.flatnonzero(sizes[regions] >= sizes.max() / 8)
        _, lowest = np.unique(self._keys[roomy[large]] >> Z_SHIFT, return_index=True)
        return np.asarray(roomy[regions == np.bincount(regions[large[lowest]]).argmax()])

    def _keys_of(self, corners: Array) -> Array:
        keys = [np.empty(0, np.int64)]
        for start in range(0, len(corners), 100_000):
            points = _scatter(corners[start : start + 100_000], 0.6 * self.cell) - self._origin
            x, y, z = (points / (self.cell, LEVEL, self.cell)).astype(np.int64).T
            keys.append(np.unique(x << X_SHIFT | z << Z_SHIFT | y))
        return np.unique(np.concatenate(keys))


def _any_between(keys: Array, low: Array, high: Array) -> Array:
    return np.asarray(np.searchsorted(keys, high, side="right") > np.searchsorted(keys, low))


def _scatter(corners: Array, spacing: float) -> Array:
    """Points on every triangle, on a lattice along its two shorter sides."""
    opposite = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2).argmax(axis=1)
    corners = corners[np.arange(len(corners))[:, None], (opposite[:, None] + np.arange(3)) % 3]
    sides = corners[:, 1:] - corners[:, :1]
    counts = np.ceil(np.linalg.norm(sides, axis=2) / spacing).astype(np.int64).clip(1)
    totals = counts.prod(axis=1)
    owner = np.repeat(np.arange(len(corners)), totals)
    index = np.arange(len(owner)) - (np.cumsum(totals) - totals)[owner]
    shares = (np.column_stack(np.divmod(index, counts[owner, 1])) + 0.5) / counts[owner]
    inside = shares.sum(axis=1) <= 1 + 1e-9
    owner, shares = owner[inside], shares[inside]
    return np.asarray(corners[owner, 0] + np.einsum("ns,nsk->nk", shares, sides[owner]))
