"""A scan as a few thousand patches, each with a place and a shape. No size or direction is assumed."""

from dataclasses import dataclass

import numpy as np

from engine import Array, rotation_matrices
from splat_plugin import voxels
from splat_plugin.axes import righting_matrix
from splat_plugin.cloud import SplatCloud, sample

MOST_SPLATS = 250_000
CELLS_ACROSS = 40
LEAST_OPACITY = 0.3


@dataclass(frozen=True)
class Patches:
    size: float
    """Of the cell that each was gathered in."""
    bulk: Array
    """The centres of a sample of the splats, without the thin outskirts."""
    places: Array
    """In the cloud's coordinates."""
    weights: Array
    """1, or less where the scan is thin."""
    normals: Array
    flatness: Array
    """From 0 to 1, as is `slimness`: how much it is a plane, and how much a pole along `lengthwise`."""
    lengthwise: Array
    slimness: Array

    def level_with(self, up: Array) -> Array:
        """Which are floors, ceilings or table tops."""
        return np.asarray((self.flatness > 0.15) & (np.abs(self.normals @ up) > np.cos(np.radians(25))))

    def columns(self, up: Array, cells: float) -> Array:
        """For each patch, the number of the upright column, that many cells wide, that it is in."""
        plan = (self.places @ righting_matrix(up)[:3, :3].T) * (1, 0, 1)
        return np.unique(voxels.keys_of(np.floor(plan / (cells * self.size)).astype(np.int64)), return_inverse=True)[1]


def gather(cloud: SplatCloud) -> Patches | None:
    rows = sample(np.flatnonzero(cloud.opacities >= LEAST_OPACITY), MOST_SPLATS)
    if len(rows) < 20:
        return None
    middle = np.median(cloud.centers[rows], axis=0)
    centers, scales = (cloud.centers[rows] - middle).astype(float), cloud.scales[rows].astype(float)
    distances, widths = np.linalg.norm(centers, axis=1), np.median(scales, axis=1)
    radius = np.percentile(distances, 85)
    size = max(2 * radius / CELLS_ACROSS, 2 * float(np.median(widths)))
    near = distances < 4 * radius
    if not near.any():
        return None
    rows, centers, scales = rows[near], centers[near], scales[near]

    # Where splats are sparse, their own shapes tell which way the surface faces.
    axes = rotation_matrices(cloud.rotations[rows]) * np.minimum(scales, size / 2)[:, None]
    squares = axes @ axes.transpose(0, 2, 1) + centers[:, :, None] * centers[:, None]
    covers = np.minimum(np.sort(scales, axis=1)[:, 1:], size).prod(axis=1) * 2 * np.pi / size**2
    moments = np.column_stack([np.ones(len(rows)), covers, centers, squares.reshape(-1, 9)])
    cells = voxels.keys_of(np.floor(centers / size).astype(np.int64))
    keys, sums = voxels.summed(cells, moments)
    counts = sums[:, 0]
    typical = np.median(np.repeat(counts, counts.astype(int)))
    bulk = centers[counts[np.searchsorted(keys, cells)] >= typical / 15] + middle
    sums = sums[(counts >= typical / 12) | (sums[:, 1] > 0.3)]
    weights = np.sqrt(np.minimum(1, 3 * sums[:, 0] / typical))

    places = sums[:, 2:5] / sums[:, :1]
    spread = sums[:, 5:].reshape(-1, 3, 3) / sums[:, :1, None] - places[:, :, None] * places[:, None]
    variances, directions = np.linalg.eigh(spread)
    thin, wide, long = np.sqrt(variances.clip(1e-30)).T
    flatness, slimness = (1 - 2 * thin / wide).clip(0), (1 - 2 * wide / long).clip(0)
    return Patches(size, bulk, places + middle, weights, directions[..., 0], flatness, directions[..., 2], slimness)
