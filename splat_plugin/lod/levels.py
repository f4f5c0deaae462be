"""A few cuts through a whole tree of splats, and regions of space within which each of them is a cut too."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats.trees import Part, SplatTree
from splat_plugin.lod.sizes import drawn_sizes
from splat_plugin.progress import Progress

Regions: TypeAlias = "int | tuple[Regions, Regions]"
"""A region's number, or the two halves of a larger one."""

STEP = 3  # times fewer splats from one level to the next
LEAST_LEVELS, MOST_COARSEST = 3, 1 << 17
USUAL_REGIONS, REGION_LEAVES = 256, (2048, 1 << 16)
GRADES_PER_OCTAVE, SCENE_GRADE, NEVER = 8, 240, 255


class Levels:
    """A node's grade is its size on a log scale, and no less than its children's. A leaf's is 0.

    A level has the nodes whose grade is within its limit and whose parent's is not. What is known of each row is kept
    in files in `scratch`.
    """

    def __init__(self, tree: SplatTree, scratch: Path, progress: Progress) -> None:
        self._tree, self._starts = tree, np.cumsum([0, *tree.part_counts]).tolist()
        self._grades, self._parent_grades, self._leaves, self._regions = (
            np.memmap(scratch / f"rows{number}", kind, "w+", shape=self._starts[-1]).view(np.ndarray)
            for number, kind in enumerate(["u1", "u1", "u4", "u4"])
        )
        self._most_leaves = int(np.clip(tree.count // USUAL_REGIONS, *REGION_LEAVES))
        self.limits = _limits(self._grade(progress))
        """The finest first."""
        self.region_count = 0
        self.regions = self._divide(*self._coarsest())

    def runs(self, progress: Progress) -> Iterator[tuple[int, int, SplatCloud]]:
        """Every level's splats, some at a time, with their region and level."""
        for number in range(len(self._tree.part_counts)):
            part, rows = self._tree.read_part(number), self._rows(number)
            for parents, children, _ in self._generations(part, number):
                is_within = self._grades[parents] <= self.limits[-1]
                self._regions[children[is_within]] = self._regions[parents[is_within]]
            regions = self._regions[rows]
            order = np.argsort(regions, kind="stable")
            for level, limit in enumerate(self.limits):
                if len(picked := order[self._in_cut(rows, limit)[order]]):
                    for run in np.split(picked, np.flatnonzero(np.diff(regions[picked])) + 1):
                        yield int(regions[run[0]]), level, part.cloud[run]
            progress((number + 1) / len(self._tree.part_counts))

    def _rows(self, number: int) -> slice:
        return slice(self._starts[number], self._starts[number + 1])

    def _in_cut(self, rows: slice, limit: int) -> Array:
        return (self._grades[rows] <= limit) & (limit < self._parent_grades[rows])

    def _generations(self, part: Part, number: int) -> Iterator[tuple[Array, Array, Array]]:
        """A part's nodes, parents first: the rows of a parent and a child for each link, and where families begin."""
        assert part.child_starts is not None and part.child_counts is not None
        first, end = self._starts[number : number + 2]

        def links(nodes: Array) -> tuple[Array, Array, Array]:
            families = np.cumsum(sizes := counts[nodes]) - sizes
            if sizes.sum() > self._starts[-1]:
                raise ValueError("it is damaged: some of its splats have two parents")
            return (
                (nodes + first).repeat(sizes),
                (starts[nodes] - families).repeat(sizes) + np.arange(sizes.sum()),
                families,
            )

        def inner(children: Array) -> Array:
            nodes = children[children < end] - first
            return np.asarray(nodes[counts[nodes] > 0])

        starts, counts = part.child_starts.astype(int), part.child_counts.astype(int)
        nodes = np.flatnonzero(counts)
        nodes = np.setdiff1d(nodes, inner(links(nodes)[1]))
        while len(nodes):
            yield (generation := links(nodes))
            nodes = inner(generation[1])

    def _grade(self, progress: Progress) -> Array:
        """From the leaves up. Returns the number of splats in the cut at each grade."""
        gains, parts = np.zeros(NEVER + 1), len(self._tree.part_counts)
        scene = max(float(np.ptp(self._tree.bounds, axis=0).max()), 1e-20)
        for number in reversed(range(parts)):
            part, rows = self._tree.read_part(number), self._rows(number)
            sizes = np.maximum(drawn_sizes(part.cloud.scales, part.cloud.opacities), 1e-30)
            own = (SCENE_GRADE + GRADES_PER_OCTAVE * np.log2(sizes / scene)).clip(1, NEVER - 1).astype(np.uint8)
            self._leaves[rows] = 1
            for parents, children, families in reversed(list(self._generations(part, number))):
                nodes, leaves = parents[families], np.add.reduceat(self._leaves[children], families)
                grades = np.maximum(own[nodes - rows.start], np.maximum.reduceat(self._grades[children], families))
                grades[leaves > self._most_leaves] = NEVER  # it would not fit in a region
                self._grades[nodes], self._leaves[nodes] = grades, leaves
                self._parent_grades[children] = self._grades[parents]
                gains += np.bincount(grades, np.diff(families, append=len(children)) - 1, NEVER + 1)
            progress(1 - number / parts)
        self._parent_grades[0] = NEVER
        return np.asarray(1 + gains.sum() - gains.cumsum())[:NEVER]

    def _coarsest(self) -> tuple[Array, Array]:
        """The rows of that level, and their centres."""
        rows, centers = [], []
        for number, start in enumerate(self._starts[:-1]):
            if len(picked := np.flatnonzero(self._in_cut(self._rows(number), self.limits[-1]))):
                rows.append(start + picked)
                centers.append(self._tree.read_part(number).cloud.centers[picked])
        return np.concatenate(rows), np.concatenate(centers)

    def _divide(self, rows: Array, centers: Array) -> Regions:
        """Across the longest side, with as many leaves in each half."""
        if len(rows) == 1 or self._leaves[rows].sum() <= self._most_leaves:
            self._regions[rows] = self.region_count
            self.region_count += 1
            return self.region_count - 1
        order = np.argsort(centers[:, np.ptp(centers, axis=0).argmax()], kind="stable")
        leaves = self._leaves[rows[order]].cumsum()
        low, high = np.split(order, [np.clip(leaves.searchsorted(leaves[-1] / 2), 1, len(rows) - 1)])
        return self._divide(rows[low], centers[low]), self._divide(rows[high], centers[high])


def _limits(counts: Array) -> list[int]:
    limits = [0]
    while counts[limits[-1]] > counts[-1] and (len(limits) < LEAST_LEVELS or counts[limits[-1]] > MOST_COARSEST):
        coarser = np.flatnonzero(counts < counts[limits[-1]])
        limits.append(int(coarser[np.abs(np.log(STEP * counts[coarser] / counts[limits[-1]])).argmin()]))
    return limits
