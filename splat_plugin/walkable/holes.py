"""Closes the holes that plain and shiny floors, and the shadows of furniture, leave in a scan."""

import numpy as np
from scipy import ndimage

from engine import Array, FloorMap
from splat_plugin import voxels
from splat_plugin.walkable.coverage import Coverage

WIDEST_HOLE = 2.2  # metres across; a wider one is a pool or a stairwell
NOTCH = 0.3  # metres; gaps this far from floor on both sides are closed even if they lead outside
STEP, HEADROOM = 0.3, 1.0
MOST_ACROSS = 2000  # voxels of floor plan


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

    low, high = cells[:, ::2].min(axis=0) - 2, cells[:, ::2].max(axis=0) + 3
    middle = np.median(floor[:, ::2], axis=0).astype(int)
    low = np.maximum(low, middle - MOST_ACROSS // 2)
    shape = np.minimum(high, middle + MOST_ACROSS // 2) - low

    def on_plan(points: Array) -> tuple[Array, Array, Array]:
        columns = np.floor(points[:, ::2]).astype(int) - low
        inside = ((columns >= 0) & (columns < shape)).all(axis=1)
        return columns[inside, 0], points[inside, 1], columns[inside, 1]

    def spread(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """For every column, the way to the nearest of these points, and that one's height."""
        heights = np.full(shape, np.nan)
        np.fmin.at(heights, (x, z), y)
        away, nearest = ndimage.distance_transform_edt(np.isnan(heights), return_indices=True)
        return away, heights[tuple(nearest)]

    # Holes may have cut the floor into pieces. All at its level are part of it.
    tolerance = max(STEP / 2 / voxel, 1.5)
    heights = spread(*on_plan(floor))[1]
    x, y, z = on_plan(floors.points / voxel)
    level = np.abs(y - heights[x, z]) < tolerance / 2
    away, heights = spread(x[level], y[level], z[level])
    heights = ndimage.gaussian_filter(heights, 2)

    x, y, z = on_plan(cells + 0.5)
    level = np.abs(y - heights[x, z]) < tolerance
    supported = away == 0
    supported[x[level], z[level]] = True
    notches = _depth_within(np.pad(away <= NOTCH / voxel, 1))[1:-1, 1:-1] > NOTCH / voxel

    gaps = np.empty(shape, np.int32)
    ndimage.label(~(supported | notches), output=gaps)
    half_widths = ndimage.maximum(_depth_within(gaps > 0), gaps, np.arange(gaps.max() + 1))
    is_hole = np.asarray(half_widths) * voxel < WIDEST_HOLE / 2
    is_hole[0] = is_hole[gaps[[0, -1]]] = is_hole[gaps[:, [0, -1]]] = False  # no gap, and the outside
    # Into the rim as well, whose rounded edge would trip a ball.
    fill = ndimage.binary_dilation(is_hole[gaps] | (notches & ~supported), iterations=2)
    x, z = np.nonzero(fill & (away * voxel < WIDEST_HOLE))
    return np.column_stack([x + low[0] + 0.5, heights[x, z], z + low[1] + 0.5])


def _depth_within(mask: Array) -> Array:
    return np.asarray(ndimage.distance_transform_edt(mask))
