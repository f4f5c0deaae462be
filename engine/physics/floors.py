"""Where a character can stand: a grid of floor cells, in as many storeys as there are."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.geometry import area_vectors
from engine.maths import Array

if TYPE_CHECKING:  # scipy is slow to import, so each method does that when it is first needed
    from scipy.sparse import csr_array

FINEST_CELL = 0.1  # metres; a 70 cm door is still open to a walker of 25 cm radius
MOST_CELLS = 250_000
HEIGHT_UNIT = 0.02  # metres that heights are rounded to
FLATTEST_WALL = 0.5  # the upward part of a normal, below which a triangle is no floor
X_SHIFT, Z_SHIFT = 42, 21  # a cell's key packs its x, z and height, so that a column is a sorted run
MASK = (1 << Z_SHIFT) - 1
NEIGHBOURS = [(1, 0), (0, 1), (1, 1), (1, -1)]
NEAR, DETOUR = 0.5, 2.5  # what is tried first: metres to a cell, and a route's cost over the straight way
VICINITY = 3, 0.6, 3  # metres
COMFORT = 0.3  # metres that a route keeps from walls where it can, beyond what the walker needs


class FloorMap:
    """Where a walker of one size can stand: a grid of floor cells, in as many storeys as there are."""

    def __init__(self, floors: Array, others: Array, cell: float, height: float, step_height: float) -> None:
        """From points on the surfaces that face up, and on all the others, with some in each `cell` of them."""
        self.cell, self.step_height = cell, step_height
        self._origin = np.minimum(floors.min(axis=0, initial=np.inf), others.min(axis=0, initial=np.inf)) - 2.25 * cell
        step = round(step_height / HEIGHT_UNIT)
        floor_keys, other_keys = self._keys_of(floors), self._keys_of(others)
        overhead = floor_keys + step + 1, floor_keys + round(height / HEIGHT_UNIT)
        covered = _any_between(other_keys, *overhead) | _any_between(floor_keys, floor_keys + 1, overhead[1])
        self._keys = floor_keys[~covered]
        cells = np.column_stack([self._keys >> X_SHIFT, self._keys & MASK, self._keys >> Z_SHIFT & MASK])
        self.points: Array = (cells + 0.5) * (cell, HEIGHT_UNIT, cell) + self._origin
        """The middle of each floor cell."""
        self._across = self.points[:, 0].copy()  # in order, as the keys are
        self._last_costs: tuple[float, csr_array] | None = None

    @classmethod
    def of_triangles(cls, corners: Array, height: float, step_height: float) -> FloorMap:
        """`corners` is (N, 3, 3). A large place gets larger cells."""
        normals = area_vectors(corners)
        areas = np.linalg.norm(normals, axis=1)
        is_floor = normals[:, 1] > FLATTEST_WALL * areas
        cell = max(FINEST_CELL, float(np.sqrt(max(areas[is_floor].sum(), areas.sum() / 4) / MOST_CELLS)))
        # Walls need fewer points: a column is blocked by any one of the many that are in it.
        floors, others = _scatter(corners[is_floor], 0.6 * cell), _scatter(corners[~is_floor], cell)
        return cls(floors, others, cell, height, step_height)

    @cached_property
    def links(self) -> csr_array:
        """The distance from each cell to each of the eight around it that is within a step."""
        from scipy.sparse import csr_array

        pairs = []
        reach = round(
            max(self.step_height, self.cell) / HEIGHT_UNIT
        )  # across a large cell, a slope rises more than a step
        for dx, dz in NEIGHBOURS:
            beside = self._keys + (dx << X_SHIFT) + (dz << Z_SHIFT)
            found = np.searchsorted(self._keys, beside - reach).clip(max=len(beside) - 1)
            linked = np.flatnonzero(np.abs(self._keys[found] - beside) <= reach)
            pairs += [(linked, found[linked]), (found[linked], linked)]
        starts, ends = np.concatenate(pairs, axis=1)
        spans = self.points.take(starts, axis=0) - self.points.take(ends, axis=0)
        return csr_array((np.sqrt(np.einsum("nk,nk->n", spans, spans)), (starts, ends)), shape=(len(self.points),) * 2)

    @cached_property
    def clearance(self) -> Array:
        """Metres from each cell to the nearest wall or drop."""
        from scipy.sparse.csgraph import dijkstra

        edge = np.flatnonzero(np.diff(self.links.indptr) < 8)
        return np.asarray(dijkstra(self.links, indices=edge, min_only=True) + self.cell)

    def regions(self, radius: float) -> Array:
        """For each cell, a number that it shares with those that a walker can reach from it; -1 if it is too tight."""
        from scipy.sparse.csgraph import connected_components

        numbers = np.full(len(self.points), -1)
        if len(self.points):
            roomy = np.flatnonzero(self.clearance >= radius)
            numbers[roomy] = connected_components(self.links[roomy][:, roomy], directed=False)[1]
        return numbers

    def main_floor(self, radius: float, near: Array | None = None) -> Array:
        """The cells of the largest region. What lies over another large one, as a roof does, counts against it.

        With `near`, only the regions that pass within a few metres of that point, at its height, are looked at.
        """
        regions = self.regions(radius)
        if near is not None:
            regions[~np.isin(regions, regions[(np.abs(self.points - near) < VICINITY).all(axis=1)])] = -1
        roomy = np.flatnonzero(regions >= 0)
        if not len(roomy):
            return roomy
        sizes = np.bincount(regions[roomy])
        large = roomy[sizes[regions[roomy]] >= sizes.max() / 8]
        lowest = large[np.diff(self._keys[large] >> Z_SHIFT, prepend=-1) > 0]
        over_none = np.bincount(regions[lowest], minlength=len(sizes))
        score = np.where(over_none > 0, 2 * over_none - sizes, -np.inf)
        return np.flatnonzero(regions == score.argmax())

    def nearest(self, point: Array, radius: float) -> int | None:
        """The cell nearest to a point that has room for a walker. Another storey counts as far."""
        for reach in (NEAR, np.inf) if len(self.points) else ():
            first, end = np.searchsorted(self._across, (point[0] - reach, point[0] + reach))
            roomy = first + np.flatnonzero(self.clearance[first:end] >= radius)
            distances = np.linalg.norm((self.points[roomy] - point) * (1, 2, 1), axis=1)
            if len(roomy) and distances.min() <= reach:
                return int(roomy[distances.argmin()])
        return None

    def towards(self, start: Array, goal: Array, radius: float) -> Array:
        """The point nearest to `goal` that a walker can reach from `start`."""
        if (first := self.nearest(start, radius)) is None:
            return start
        regions = self.regions(radius)
        reachable = self.points[regions == regions[first]]
        return np.asarray(reachable[np.linalg.norm(reachable - goal, axis=1).argmin()])

    def joins(self, first: Array, second: Array) -> bool:
        """Whether floor, however narrow, leads from near one point to near another."""
        cells = [self.nearest(point, 0) for point in (first, second)]
        return None in cells or bool(self._unbroken[cells[0]] == self._unbroken[cells[1]])

    @cached_property
    def _unbroken(self) -> Array:
        return self.regions(0)

    def route(self, start: Array, goal: Array, radius: float) -> Array | None:
        """The cells to walk over, from the one nearest to `start` to the one nearest to `goal`."""
        from scipy.sparse.csgraph import dijkstra

        first, cell = self.nearest(start, radius), self.nearest(goal, radius)
        if first is None or cell is None:
            return None
        # Most goals are near, and a search that may stop early does not flood the whole floor.
        for limit in DETOUR * (1 + np.linalg.norm(self.points[cell] - self.points[first])), np.inf:
            found = dijkstra(self._costs(radius), indices=[first], return_predecessors=True, min_only=True, limit=limit)
            distances, before, _ = found
            if distances[cell] < np.inf:
                break
        else:
            return None
        cells = [cell]
        while cells[-1] != first:
            cells.append(before[cells[-1]])
        return self.points[cells[::-1]]

    def _costs(self, radius: float) -> csr_array:
        if self._last_costs is None or self._last_costs[0] != radius:
            spare, costs = self.clearance[self.links.indices] - radius, self.links.copy()
            # A gap that is too tight by less than the map can tell is tried, but only as a last resort.
            usual = 1 + 3 * (1 - spare / COMFORT).clip(0)
            costs.data *= np.select([spare < -self.cell / 2, spare < 0], [np.inf, 1000], usual)
            self._last_costs = radius, costs
        return self._last_costs[1]

    def _keys_of(self, points: Array) -> Array:
        x, y, z = ((points - self._origin) / (self.cell, HEIGHT_UNIT, self.cell)).astype(np.int64).clip(0, MASK // 2).T
        keys = np.sort(x << X_SHIFT | z << Z_SHIFT | y)
        return keys[np.diff(keys, prepend=-1) > 0]


def _any_between(keys: Array, low: Array, high: Array) -> Array:
    return np.asarray(np.searchsorted(keys, high, side="right") > np.searchsorted(keys, low))


def _scatter(corners: Array, spacing: float) -> Array:
    """Points on every triangle, on a lattice along its two shorter sides."""
    opposite = np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2).argmax(axis=1)
    corners = corners[np.arange(len(corners))[:, None], (opposite[:, None] + np.arange(3)) % 3]
    sides = corners[:, 1:] - corners[:, :1]
    counts = np.ceil(np.linalg.norm(sides, axis=2) / spacing).astype(np.int64).clip(1)
    lattices = counts @ (1 << 32, 1)
    order = np.argsort(lattices)
    points = [np.empty((0, 3))]
    for alike in np.split(order, np.flatnonzero(np.diff(lattices[order])) + 1) if len(order) else ():
        across, along = counts[alike[0]]
        shares = (np.indices((across, along)).reshape(2, -1).T + 0.5) / (across, along)
        points.append((corners[alike, :1] + shares[shares.sum(axis=1) <= 1 + 1e-9] @ sides[alike]).reshape(-1, 3))
    return np.concatenate(points)
