"""The nodes of a tree while it grows."""

from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.formats.common import as_records
from splat_plugin.lazy import batches
from splat_plugin.lod.building.moments import COLOR, MEAN, moments_of, splats_of, weights_of
from splat_plugin.lod.building.rows import CENTER, CROWD, OPACITY, SCALES, SH, planes
from splat_plugin.lod.sizes import core_reach

DILATION = 0.3  # of a level's edge: what the renderer is taken to add to a radius. Chosen by PSNR at 360p and 1080p


class Level(NamedTuple):
    parents: slice
    children: Array
    counts: Array


class Nodes:
    """The leaves, and then all that has been merged from them."""

    def __init__(self, leaves: Array, training: str) -> None:
        self._leaves, self._training, self.count, room = leaves, training, len(leaves), 2 * len(leaves)
        self.moments = np.empty((room, COLOR.start + leaves[:, SH].shape[1]))
        self.places = np.zeros((room, 4), np.float32)
        """The centres again, in rows that are quick to gather."""
        self.leaf_sizes = np.empty(len(leaves), np.float32)
        self._weights, self._opacities = np.empty(room), np.empty(room)
        for some in batches(len(leaves)):
            splats = planes([leaves[some]])
            self.moments[some] = moments_of(splats).T
            self._weights[some], self._opacities[some] = weights_of(splats), splats[CROWD]
            as_records(self.places[some, :3])[:] = as_records(leaves[some, CENTER])
            sizes = splats[SCALES].max(axis=0).clip(1e-7, 1e30) * 2 * core_reach(splats[OPACITY])
            # None is taken to be finer than float32 can place it.
            self.leaf_sizes[some] = np.maximum(sizes, np.abs(splats[CENTER]).max(axis=0) * np.float32(1e-6))

    def influences(self, nodes: Array, edge: float) -> Array:
        """How much each shows. Unless it was trained antialiased, a splat under a pixel is drawn larger than it is."""
        dilation = DILATION * edge * (self._training != "antialiased")
        return np.asarray(self._weights.take(nodes) + 2 * dilation**2 * self._opacities.take(nodes))

    def merge(self, children: Array, counts: Array, edge: float) -> Level:
        """A new node for each run of children."""
        from scipy.sparse import csr_array  # slow to import

        parents, ends = slice(self.count, self.count + len(counts)), np.concatenate([[0], counts.cumsum()])
        families, influences = np.arange(len(counts)).repeat(counts), self.influences(children, edge)
        for sums in self._weights, self._opacities:
            sums[parents] = np.bincount(families, sums.take(children))
        shares = influences / np.bincount(families, influences).take(families)
        means = csr_array((shares, children, ends), (len(counts), self.count)) @ self.moments[: self.count]
        self.moments[parents], self.places[parents, :3], self.count = means, means[:, MEAN], parents.stop
        return Level(parents, children, counts)

    def rows(self) -> Array:
        """Of them all, with no links."""
        rows, merged = np.empty((self.count, self._leaves.shape[1]), np.float32), slice(len(self._leaves), self.count)
        rows[: merged.start] = self._leaves
        for some in batches(merged.stop - merged.start):
            moments, weights = planes([self.moments[merged][some]]), self._weights[merged][some]
            rows[merged][some] = splats_of(moments, weights, self._training == "2d").T
        rows[merged, CROWD] = self._opacities[merged]
        return rows
