"""From splats to the triangles that stand for them in physics."""

import fast_simplification
import numpy as np

from engine import Array, Geometry
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.formats.common import Progress
from splat_plugin.walkable import coverage, region, surface, voxels
from splat_plugin.walkable.coverage import Coverage
from splat_plugin.walkable.footprints import Footprints

LEAST_OPACITY = 0.2
SOLID = 0.1  # layers of blurred coverage; an opaque sheet gives its voxel a half, and those beside it a quarter
LEAST_ISLAND = 0.15  # square metres of opaque surface; less, touching nothing, is a floater
MOST_TRIANGLES, FEW_TRIANGLES = 200_000, 20_000


def build(cloud: SplatCloud, linear: Array, progress: Progress) -> Geometry | None:
    """The 3 x 3 matrix `linear` takes the cloud's centres to an upright frame in metres, as the triangles are."""
    rows = np.flatnonzero(cloud.opacities >= LEAST_OPACITY)
    if not len(rows):
        return None
    middle = np.median(sample(cloud.centers), axis=0)
    centers = (cloud.centers.take(rows, axis=0) - middle) @ linear.T.astype(np.float32)
    wanted, voxel = region.choose(centers, 2 * Footprints(cloud, rows, linear).areas)
    wanted &= np.abs(centers).max(axis=1) < voxel * (voxels.MIDDLE - 2 * coverage.WIDEST)
    progress(0.1)
    covered = coverage.measure(centers[wanted] / voxel, Footprints(cloud, rows[wanted], linear / voxel))
    progress(0.3)
    solid = _without_floaters(_where(covered := covered.blurred(), covered.layers >= SOLID), voxel)
    if not len(solid.keys):
        return None
    progress(0.5)
    vertices, triangles = surface.wrap(solid)
    progress(0.7)
    most = min(MOST_TRIANGLES, max(FEW_TRIANGLES, len(triangles) // 5))
    if len(triangles) > most:
        vertices, triangles = fast_simplification.simplify(vertices, triangles, target_count=most)
    progress(1)
    return Geometry(vertices * voxel + linear @ middle, triangles)


def _where(covered: Coverage, keep: Array) -> Coverage:
    return Coverage(covered.keys[keep], covered.sums[keep])


def _without_floaters(solid: Coverage, voxel: float) -> Coverage:
    if not len(solid.keys):
        return solid
    islands = voxels.label(solid.keys)
    areas = np.bincount(islands, solid.layers) * voxel**2
    return _where(solid, areas[islands] >= min(LEAST_ISLAND, areas.max()))
