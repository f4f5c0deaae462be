"""From splats to the triangles that stand for them in physics."""

import fast_simplification
import numpy as np

from engine import Array, Geometry
from splat_plugin.progress import Progress
from splat_plugin.walkable import coverage, holes, surface
from splat_plugin.walkable.recipe import Recipe
from splat_plugin.walkable.solids import Grid

LEAST_OPACITY = 0.2
SOLID = 0.1  # layers of blurred coverage; an opaque sheet gives its voxel a half, and those beside it a quarter
MOST_TRIANGLES, MOST_IN_A_TILE, FEW_TRIANGLES = 160_000, 50_000, 8_000
HULL_CORNERS = 48


def build(recipe: Recipe, progress: Progress) -> Geometry | None:
    cloud = recipe.cloud
    rows = np.flatnonzero((cloud.opacities >= LEAST_OPACITY) & recipe.keeps(cloud.centers))
    if not len(rows):
        return None
    grid = Grid.around(cloud, rows, recipe.to_upright, is_tile=recipe.square is not None)
    progress(0.15)
    covered = grid.coverage()
    solid = grid.without_floaters(covered.where(covered.layers >= SOLID))
    if not len(solid.keys):
        return None
    progress(0.4)
    to_cloud = np.linalg.inv(recipe.to_upright)
    if not recipe.convex:
        solid = solid.joined(coverage.of_sheet(holes.patches(solid, grid.voxel)), SOLID)
    vertices, triangles = surface.wrap(solid)
    progress(0.6)
    # Spreading and patching reach past the centres, so the boxes apply once more.
    triangles = triangles[recipe.keeps(grid.to_metres(vertices) @ to_cloud.T, slack=grid.voxel)[triangles].all(axis=1)]
    if not len(triangles):
        return None
    if recipe.convex:
        vertices, triangles = _hull(vertices[np.unique(triangles)])
    else:
        vertices, triangles = _simplified(vertices, triangles, MOST_IN_A_TILE if grid.is_tile else MOST_TRIANGLES)
    if recipe.square is not None:  # only now, as the rim of what was built is rounded off
        corners, (low, high) = grid.to_metres(vertices)[:, ::2][triangles], recipe.square
        triangles = triangles[((corners.max(axis=1) > low) & (corners.min(axis=1) < high)).all(axis=1)]
        if not len(triangles):
            return None
    progress(1)
    return Geometry(grid.to_metres(vertices) @ (recipe.righting @ to_cloud).T, triangles)


def _simplified(vertices: Array, triangles: Array, limit: int) -> tuple[Array, Array]:
    most = min(limit, max(FEW_TRIANGLES, len(triangles) // 8))
    if len(triangles) > most:
        vertices, triangles = fast_simplification.simplify(vertices, triangles, target_count=most)
    return vertices, triangles


def _hull(points: Array) -> tuple[Array, Array]:
    """With few corners, and so with faces large enough to come to rest on."""
    from scipy.spatial import ConvexHull

    points = points[ConvexHull(points).vertices].astype(float)
    chosen = [0]
    while len(chosen) < min(8, len(points)):
        chosen.append(int(np.linalg.norm(points[:, None] - points[chosen], axis=2).min(axis=1).argmax()))
    while True:
        hull = ConvexHull(points[chosen], qhull_options="QJ")
        outside = (points @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
        if len(chosen) >= HULL_CORNERS or outside.max() < 0.2:
            return hull.points, hull.simplices
        chosen.append(int(outside.argmax()))
