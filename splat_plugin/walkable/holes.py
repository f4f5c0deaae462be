"""Closes the holes that plain and shiny floors, and the shadows of furniture, leave in a scan."""

import numpy as np
from scipy import ndimage

from engine import Array, FloorMap
from splat_plugin import voxels
from splat_plugin.walkable.coverage import Coverage

WIDEST_HOLE = 2.2  # metres across; a wider one is a pool or a stairwell
NOTCH = 0.3  # metres; gaps this far from floor on both sides are closed even if they lead outside
STEP, HEADROOM = 0.3, 1.0
MOST_COLUMNS = 20_000_000


def patches(solid: Coverage, voxel: float) -> Array:
    """Points, in voxels, that fill the holes of the main floor."""
    cells = voxels.cells_of(solid.keys)
    is_top = np.diff(solid.keys, append=-1) != 1
    tops = cells[is_top] + 0.5
    tops[:, 1] += solid.sums[is_top, 2] / solid.layers[is_top]
    is_underside = np.diff(solid.keys, prepend=-1) != 1
    floors = FloorMap(tops * voxel, (cells[is_underside] + 0.5) * voxel, voxel, HEADROOM, max(STEP / 2, 1.2 * voxel))
    floor = floors.points[floors.main_floor(1.5 * voxel)] / voxel
    if not len(floor):
        return np.empty((0, 3))

    margin = round(WIDEST_HOLE / voxel) + 2
    low = np.floor(floor[:, ::2].min(axis=0)).astype(int) - margin
    shape = np.floor(floor[:, ::2].max(axis=0)).astype(int) + margin - low
    if shape.prod() > MOST_COLUMNS:
        return np.empty((0, 3))
    heights = np.full(shape, np.nan)
    np.fmin.at(heights, tuple((np.floor(floor[:, ::2]).astype(int) - low).T), floor[:, 1])
    is_floor = ~np.isnan(heights)
    away, nearest = ndimage.distance_transform_edt(~is_floor, return_indices=True)  # type: ignore[misc]
    heights = ndimage.gaussian_filter(heights[tuple(nearest)], 2)

    plan = cells[:, ::2] - low
    on_plan = np.flatnonzero(((plan >= 0) & (plan < shape)).all(axis=1))
    x, z = plan[on_plan].T
    at_floor_level = np.abs(cells[on_plan, 1] + 0.5 - heights[x, z]) < max(STEP / 2 / voxel, 1.5)
    supported = is_floor.copy()
    supported[x[at_floor_level], z[at_floor_level]] = True
    notches = ndimage.distance_transform_edt(away <= NOTCH / voxel) > NOTCH / voxel

    gaps, count = ndimage.label(~(supported | notches))
    half_widths = ndimage.maximum(ndimage.distance_transform_edt(gaps > 0), gaps, np.arange(count + 1))
    is_hole = np.asarray(half_widths) * voxel < WIDEST_HOLE / 2
    is_hole[gaps[0, 0]] = is_hole[0] = False
    # Into the rim as well, whose rounded edge would trip a ball.
    fill = ndimage.binary_dilation(is_hole[gaps] | (notches & ~supported), iterations=2)
    x, z = np.nonzero(fill & (away * voxel < WIDEST_HOLE))
    return np.column_stack([x + low[0] + 0.5, heights[x, z], z + low[1] + 0.5])
