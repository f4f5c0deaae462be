"""Which voxels of a scan are solid."""

from dataclasses import dataclass

import numpy as np

from engine import Array
from splat_plugin import voxels
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.walkable import coverage, region
from splat_plugin.walkable.coverage import Coverage
from splat_plugin.walkable.footprints import Footprints

LEAST_ISLAND = 0.35  # square metres of opaque surface; less, touching nothing, is a floater
LEAST_SHARE = 0.02  # of a scan so small that an island of that size would be much of it


@dataclass(frozen=True)
class Grid:
    """Some of a cloud's splats, placed among upright voxels."""

    rows: Array
    centers: Array
    """In voxels."""
    voxel: float
    middle: Array
    """Where the voxels are counted from, in metres."""
    footprints: Footprints
    is_tile: bool

    @classmethod
    def around(cls, cloud: SplatCloud, rows: Array, linear: Array, is_tile: bool = False) -> "Grid":
        """`linear` takes the cloud to an upright frame in metres. The scan's backdrop may be left out."""
        middle = np.median(cloud.centers[sample(rows)], axis=0)
        centers = (cloud.centers.take(rows, axis=0) - middle) @ linear.T.astype(np.float32)
        wanted, voxel = region.choose(centers, 2 * Footprints(cloud, rows, linear).areas, is_tile)
        wanted &= np.einsum("nk,nk->n", centers, centers) < (voxel * (voxels.MIDDLE - 2 * coverage.WIDEST)) ** 2
        rows = rows[wanted]
        footprints = Footprints(cloud, rows, linear / voxel)
        return cls(rows, centers[wanted] / voxel, voxel, linear @ middle, footprints, is_tile)

    def to_metres(self, points: Array) -> Array:
        return np.asarray(points * self.voxel + self.middle)

    def coverage(self) -> Coverage:
        return coverage.measure(self.centers, self.footprints).blurred()

    def without_floaters(self, solid: Coverage) -> Coverage:
        if not len(solid.keys):
            return solid
        islands = voxels.label(solid.keys)
        areas = np.bincount(islands, solid.layers) * self.voxel**2
        least = LEAST_ISLAND if self.is_tile else min(LEAST_ISLAND, LEAST_SHARE * areas.sum(), areas.max())
        return solid.where(areas[islands] >= least)
