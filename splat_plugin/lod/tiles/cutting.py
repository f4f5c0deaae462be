"""Divides a tree of splats into tiles, from the top down, reading only as much of it as the tile in hand needs.

A tile is a piece of a cut. Its largest splats are opened until there are a few times as many, and those are shared
out among its children, each of which takes all that came of the splats in one region.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine import Array, rotation_matrices
from splat_plugin.cloud import SplatCloud, extremes
from splat_plugin.formats.trees import SplatTree
from splat_plugin.lod.branches import runs
from splat_plugin.lod.sizes import drawn_sizes
from splat_plugin.lod.tiles.content import widened

MOST = 60_000  # splats in a tile
GROWTH = 2.5  # the splats in a tile's children, in full tiles
FEW_MERGED = 0.25  # a cut with a smaller share is refined on, or the next level would be nearly a copy of it
ROUND_STEP = 1.25  # between the sizes that are opened together
DEVIATIONS = 3  # how far a splat is taken to reach
KEPT_CLOUDS, KEPT_OUTLINES = 1 << 21, 1 << 23  # rows, of up to 240 and of 40 bytes
NODE = np.dtype(
    [("centre", "f4", 3), ("half", "f4", 3), ("size", "f4"), ("start", "u4"), ("count", "u4"), ("row", "u4")]
)
"""All that cutting needs of a splat. Only one that has children has a size. A mask on these is slow."""


class Piece(NamedTuple):
    """One tile's splats."""

    name: str
    """The way to it from the root, such as 0_2_1."""
    rows: Array
    """Of the tree, in order."""
    bounds: Array
    """Of these splats, but not of their descendants."""
    size: float
    """Of the largest that is merged, or zero if none is."""


class Cutter:
    def __init__(self, tree: SplatTree, matrix: Array, most: int = MOST) -> None:
        """Bounds are in the frame to which `matrix` turns the scan. Any thread may use it."""
        self._tree, self._matrix, self._most, self._part_rows = tree, matrix, most, tree.part_counts[0]
        self._part = lru_cache(max(KEPT_CLOUDS // self._part_rows, 1))(tree.read_part)
        self._outline = lru_cache(max(KEPT_OUTLINES // self._part_rows, 1))(self._read_outline)

    def root(self) -> Piece:
        nodes, _ = self._refined(self._nodes(np.zeros(1, int)), self._most // 2, self._most)
        return self._piece("0", nodes, np.inf)

    def children(self, piece: Piece) -> list[Piece]:
        """Together they replace it exactly."""
        if not piece.size:
            return []
        above, enough = self._nodes(piece.rows), int(GROWTH * self._most)
        nodes, owners = self._refined(above, enough, 2 * enough)
        if np.bincount(owners).max() > self._most:  # what comes of one splat cannot be shared out
            nodes, owners = self._refined(above, len(above) + self._most // 2, len(above) + self._most - 1)
        regions = np.empty(len(above), int)
        for number, members in enumerate(self._shared_out(above["centre"], np.bincount(owners), np.arange(len(above)))):
            regions[members] = number
        homes = regions[owners]
        return [
            self._piece(f"{piece.name}_{i}", nodes.compress(homes == i), piece.size) for i in range(regions.max() + 1)
        ]

    def cloud(self, piece: Piece) -> SplatCloud:
        return SplatCloud.merged(*(self._part(number).cloud[rows] for number, rows in self._by_part(piece.rows)))

    def _refined(self, nodes: Array, enough: int, most: int) -> tuple[Array, Array]:
        """A finer cut, and which of the given nodes each of its own comes of."""
        owners, count = np.arange(len(nodes)), len(nodes)
        settled: list[tuple[Array, Array]] = []
        while True:
            is_merged = nodes["count"] > 0
            settled.append((nodes.compress(~is_merged), owners[~is_merged]))
            nodes, owners = nodes.compress(is_merged), owners[is_merged]
            if not len(nodes) or (count >= enough and len(nodes) > FEW_MERGED * count):
                break
            due = np.flatnonzero(nodes["size"] >= nodes["size"].max() / ROUND_STEP)
            due = due[np.argsort(-nodes["size"][due], kind="stable")]
            counts = count + np.cumsum(nodes["count"][due].astype(int) - 1)
            fitting = min(
                counts.searchsorted(most, "right"), counts.searchsorted(enough) + 1 if count < enough else most
            )
            if not fitting and len(settled) > 1:
                break
            due = due[: max(fitting, 1)]
            starts, sizes = (nodes[name][due].astype(int) for name in ("start", "count"))
            order = np.argsort(rows := runs(starts, sizes))
            count += len(rows) - len(due)
            others = np.delete(np.arange(len(nodes)), due)
            nodes = np.concatenate([nodes.take(others), self._nodes(rows[order])])
            owners = np.concatenate([owners[others], owners[due].repeat(sizes)[order]])
        all_nodes, all_owners = map(np.concatenate, zip(*settled, (nodes, owners), strict=True))
        return all_nodes, all_owners

    def _shared_out(self, centres: Array, weights: Array, members: Array) -> Iterator[Array]:
        """Compact groups of about equal weight, each of which fits in a tile."""
        tiles = -(-weights[members].sum() // self._most)
        if tiles == 1 or len(members) == 1:
            yield members
            return
        places = centres[members].T
        members = members[np.argsort(places[places.std(axis=1).argmax()], kind="stable")]
        totals = weights[members].cumsum()
        middle = np.clip(totals.searchsorted(totals[-1] * (tiles // 2) / tiles), 1, len(members) - 1)
        for half in np.split(members, [middle]):
            yield from self._shared_out(centres, weights, half)

    def _piece(self, name: str, nodes: Array, largest: float) -> Piece:
        rows = np.sort(nodes["row"])
        if (rows[1:] == rows[:-1]).any():
            raise ValueError("it is damaged: its nodes do not form a tree")
        low, high = extremes(nodes["centre"] - nodes["half"])[0], extremes(nodes["centre"] + nodes["half"])[1]
        return Piece(name, rows, np.array([low, high]), min(float(nodes["size"].max()), largest))

    def _nodes(self, rows: Array) -> Array:
        return np.concatenate([self._outline(number).take(within) for number, within in self._by_part(rows)])

    def _by_part(self, rows: Array) -> Iterator[tuple[int, Array]]:
        """For rows that are in order."""
        numbers, within = np.divmod(rows, self._part_rows)
        for start, end in pairwise([0, *np.flatnonzero(np.diff(numbers)) + 1, len(rows)]):
            yield int(numbers[start]), within[start:end]

    def _read_outline(self, number: int) -> Array:
        cloud, starts, counts, *_ = self._part(number)
        assert starts is not None and counts is not None
        turn, nodes = self._matrix[:3, :3], np.empty(len(cloud), NODE)
        axes = turn.astype(np.float32) @ rotation_matrices(cloud.rotations).astype(np.float32)
        nodes["centre"] = (cloud.centers + cloud.origin) @ turn.T + self._matrix[:3, 3]
        nodes["half"] = DEVIATIONS * np.sqrt(np.einsum("nij,nj->ni", axes * axes, np.square(widened(cloud))))
        nodes["size"] = drawn_sizes(cloud.scales, cloud.opacities).clip(1e-12) * (counts > 0)
        nodes["start"], nodes["count"], nodes["row"] = starts, counts, number * self._part_rows + np.arange(len(cloud))
        return nodes
