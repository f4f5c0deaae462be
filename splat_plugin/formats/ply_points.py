"""A PLY of plain points. Each becomes a ball that reaches its neighbours."""

import numpy as np

from engine import Array
from splat_plugin.axes import Up
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats.ply_tables import picker

COLORS = (["red", "green", "blue"], ["r", "g", "b"], ["diffuse_red", "diffuse_green", "diffuse_blue"])


def balls(points: Array, centers: Array, up: Up) -> SplatCloud:
    from scipy.spatial import KDTree  # slow to import, and rarely needed

    colors = np.full((len(centers), 3), 0.8)
    if names := next((names for names in COLORS if set(names) <= set(points.dtype.names or ())), None):
        colors, kind = picker(points.dtype, names)(points), points.dtype[names[0]]
        colors /= 65535 if kind.itemsize == 2 else 255 if kind.kind != "f" or (colors > 1.5).any() else 1
    usable = (np.abs(centers) < 1e30).all(axis=1)
    # Repeated points are no neighbours, and would make the search take quadratic time.
    places, place_of = np.unique(centers[usable], axis=0, return_inverse=True)
    radii = np.full(len(centers), 0.01)
    if len(places) > 3:
        spacing = np.mean(KDTree(places).query(places, [2, 3, 4], workers=-1)[0], axis=1)
        radii[usable] = 0.5 * np.minimum(spacing, 4 * np.median(spacing))[place_of.ravel()]  # a stray stays small
    rotations = np.tile([0, 0, 0, 1], (len(centers), 1))
    return SplatCloud(centers, np.outer(radii, [1, 1, 1]), rotations, np.ones(len(centers)), colors, up=up)
