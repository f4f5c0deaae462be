"""From splats to the triangles that stand for them in physics."""

import fast_simplification
import numpy as np

from engine import Array, Geometry, transform_points
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.formats.common import Progress
from splat_plugin.walkable import coverage, surface, voxels
from splat_plugin.walkable.coverage import Coverage

FINEST_VOXEL = 0.06
MOST_VOXELS = 500_000  # of surface; a larger place gets larger voxels
SOLID = 0.1  # layers of blurred coverage; an opaque sheet gives its voxel a half, and those beside it a quarter
LEAST_ISLAND = 0.15  # square metres of opaque surface; less, touching nothing, is a floater
MOST_TRIANGLES = 200_000


def build(cloud: SplatCloud, matrix: Array, progress: Progress) -> Geometry | None:
    """`matrix` takes the cloud's centres to an upright frame in metres, and the triangles are in that frame."""
    rows = np.flatnonzero(cloud.opacities >= coverage.LEAST_OPACITY)
    if not len(rows):
        return None
    voxel = _voxel_size(cloud, matrix, rows)
    middle = np.median(transform_points(matrix, sample(cloud.centers)), axis=0)
    to_voxels = matrix / voxel
    to_voxels[:3, 3] -= middle / voxel
    covered = coverage.merge(list(coverage.measure(cloud, to_voxels, rows)))
    progress(0.4)
    solid = _without_floaters(_where(covered := covered.blurred(), covered.layers >= SOLID), voxel)
    if not len(solid.keys):
        return None
    progress(0.55)
    vertices, triangles = surface.wrap(solid)
    progress(0.7)
    if len(triangles) > MOST_TRIANGLES:
        vertices, triangles = fast_simplification.simplify(vertices, triangles, target_count=MOST_TRIANGLES)
    progress(1)
    return Geometry(vertices * voxel + middle, triangles)


def _voxel_size(cloud: SplatCloud, matrix: Array, rows: Array) -> float:
    """The surface's area is estimated from the coarse cells that hold several centres."""
    centers = transform_points(matrix, cloud.centers[sample(rows, 300_000)])
    coarse = 6 * FINEST_VOXEL
    cells = np.floor((centers - centers[0]) / coarse).clip(-voxels.MIDDLE, voxels.MIDDLE - 1).astype(np.int64)
    area = len(np.unique(voxels.keys_of(cells))) * coarse**2
    return max(FINEST_VOXEL, float(np.sqrt(area / MOST_VOXELS)))


def _where(covered: Coverage, keep: Array) -> Coverage:
    return Coverage(covered.keys[keep], covered.sums[keep])


def _without_floaters(solid: Coverage, voxel: float) -> Coverage:
    if not len(solid.keys):
        return solid
    islands = voxels.label(solid.keys)
    areas = np.bincount(islands, solid.layers) * voxel**2
    return _where(solid, areas[islands] >= min(LEAST_ISLAND, areas.max()))
