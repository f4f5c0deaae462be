"""Finds the splats that a scan looks better without."""

import numpy as np
from scipy.spatial import KDTree

from engine import Array
from splat_plugin import voxels
from splat_plugin.cloud import SplatCloud
from splat_plugin.walkable.solids import Grid

TRACE = 0.004  # layers of coverage that still join things: twigs and wires are faint, and are not floaters
LONELY = 12  # of its own standard deviations to its third neighbour


def floaters(cloud: SplatCloud, to_upright: Array) -> Array:
    """Which splats belong to small clumps that touch nothing, or stray far out on their own."""
    floating = np.zeros(len(cloud), bool)
    if len(cloud) < 5:
        return floating
    grid = Grid.around(cloud, np.arange(len(cloud)), to_upright)
    covered = grid.coverage()
    attached = grid.without_floaters(covered.where(covered.layers >= TRACE))
    if len(attached.keys):
        # A wisp that is too faint to count may still lie on a surface, so look all around it.
        near = voxels.dilated(attached.keys)
        floating[grid.rows] = voxels.find(near, voxels.keys_of(np.floor(grid.centers).astype(np.int64))) < 0

    is_backdrop = np.ones(len(cloud), bool)
    is_backdrop[grid.rows] = False
    if is_backdrop.sum() > 3:
        centers = cloud.centers[is_backdrop]
        apart = np.ravel(KDTree(centers).query(centers, [4], workers=-1)[0])
        floating[is_backdrop] = apart > LONELY * cloud.scales[is_backdrop].max(axis=1)
    return floating
