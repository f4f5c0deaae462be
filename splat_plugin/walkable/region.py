"""Decides which splats a collider is made from, and how finely.

A scan is dense where the camera went. Its backdrop of far hills, towers and sky has few splats but most of
the area, so when the whole is too much, the backdrop is left out before the voxels are made larger.
"""

import numpy as np

from engine import Array
from splat_plugin import voxels
from splat_plugin.cloud import sample

FINEST_VOXEL, TILE_VOXEL = 0.05, 0.1
MOST_VOXELS = 300_000  # of surface; the time and memory of a build follow from this
DOOR_VOXEL = 0.15  # larger ones close a 70 cm door, which is worth up to four times as many
FEWEST_ACROSS = 50  # voxels, for a small object
BLOCK = 1.5  # metres
FULLEST_BLOCK = 1.5 * BLOCK**2  # square metres of surface in one
BACKDROP = 0.08  # of the density that a typical splat is surrounded by


def choose(centers: Array, areas: Array, is_tile: bool) -> tuple[Array, float]:
    """Which splats to use, and the size of a voxel. `centers` are metres from the middle of the scan."""
    cells = np.floor(centers / BLOCK).clip(2 - voxels.MIDDLE, voxels.MIDDLE - 2).astype(np.int64)
    keys, block_of, counts = np.unique(voxels.keys_of(cells), return_inverse=True, return_counts=True)
    fullest = np.full(len(keys), FULLEST_BLOCK)
    large = np.flatnonzero(areas > FULLEST_BLOCK)
    np.maximum.at(fullest, block_of[large], areas[large])
    surface = np.minimum(np.bincount(block_of, areas), fullest)
    density = counts.astype(float)
    for step in voxels.STEPS:  # a plain floor under a detailed room is no backdrop
        density = np.append(density, 0)[[voxels.find(keys, keys + offset) for offset in (-step, 0, step)]].sum(axis=0)
    densest_first = np.argsort(-density)
    typical = density[densest_first[np.searchsorted(np.cumsum(counts[densest_first]), len(centers) / 2)]]
    wanted = density >= BACKDROP * typical
    wanted[densest_first] |= (
        np.cumsum(surface[densest_first]) <= MOST_VOXELS * (TILE_VOXEL if is_tile else FINEST_VOXEL) ** 2
    )
    size = 2 * float(np.percentile(np.linalg.norm(sample(centers), axis=1), 95) + np.sqrt(np.median(sample(areas))))
    finest = TILE_VOXEL if is_tile else min(FINEST_VOXEL, max(size / FEWEST_ACROSS, 1e-6))
    affordable = float(np.sqrt(surface[wanted].sum() / MOST_VOXELS))
    return wanted[block_of], max(finest, min(affordable, DOOR_VOXEL), affordable / 2)
