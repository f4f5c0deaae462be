"""Bakes sunlight, sky light, lamps and their bounces, by marching rays through voxels."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from assets.make_house.parts import Patches, unit
from engine import Array, Numbers

TO_SUN = unit(np.array([-0.55, 0.66, 0.52]))
SUN, SKY, LAMP = np.array([1.35, 1.17, 0.92]), np.array([0.42, 0.54, 0.78]), np.array([2.1, 1.8, 1.35])
VOXEL = 0.03
PROBE_SPACING, PROBE_RAYS, BOUNCES = 0.2, 192, 5
SHADOW_RAYS = 10


class Voxels:
    def __init__(self, patches: Patches, boxes: list[Array]) -> None:
        self.low = patches.centers.min(axis=0) - 0.3
        self.solid = np.zeros(self.cells(patches.centers.max(axis=0) + 0.3) + 1, bool)
        self.solid[*self.cells(patches.centers - 0.01 * patches.normals).T] = True
        for box in boxes:
            self.solid[*map(slice, self.cells(box[:, 0] + 0.01), self.cells(box[:, 1] - 0.01) + 1)] = True

    def cells(self, points: Array) -> Array:
        return np.asarray(np.floor((points - self.low) / VOXEL).astype(np.int32))

    def march(self, starts: Array, directions: Array, lengths: Array | float = np.inf) -> Array:
        """The last free point before each ray meets something, or NaN if it meets nothing."""
        ends = np.full_like(starts, np.nan)
        rays, steps_left = np.arange(len(starts)), np.broadcast_to(np.divide(lengths, VOXEL), len(starts))
        at, directions = ((starts - self.low) / VOXEL).astype(np.float32), directions.astype(np.float32)
        while len(rays):
            ahead = at + directions
            inside = ((ahead >= 0) & (ahead < self.solid.shape)).all(axis=1) & (steps_left > 0)
            hit = inside & self.solid.take(np.ravel_multi_index(tuple(ahead.astype(int).T), self.solid.shape, "clip"))
            ends[rays[hit]] = at[hit] * VOXEL + self.low
            going = inside & ~hit
            rays, at, directions, steps_left = rays[going], ahead[going], directions[going], steps_left[going] - 1
        return ends


def bake(patches: Patches, boxes: list[Array], lamps: list[Numbers]) -> tuple[Array, Array]:
    """The light that falls on each patch, and the way to its brightest source, as long as that is strong."""
    random, voxels = np.random.default_rng(1), Voxels(patches, boxes)
    starts, normals = patches.centers + 1.3 * VOXEL * patches.normals, patches.normals
    direct, brightest = np.zeros_like(starts), np.zeros_like(starts)
    for _ in range(SHADOW_RAYS):
        jitter = random.normal(size=3)
        sources = [(np.broadcast_to(100 * TO_SUN + 1.3 * jitter, starts.shape), SUN * 100**2)]
        for to_source, power in sources + [(lamp + 0.06 * jitter - starts, LAMP) for lamp in lamps]:
            distances = np.linalg.norm(to_source, axis=1)
            directions = to_source / distances[:, None]
            facing = np.einsum("nk,nk->n", directions, normals).clip(0)
            lit = np.flatnonzero(facing)
            lit = lit[np.isnan(voxels.march(starts[lit], directions[lit], distances[lit] - 0.1)[:, 0])]
            arriving = power / (distances[lit, None] ** 2 + 1) / SHADOW_RAYS
            direct[lit] += arriving * facing[lit, None]
            brightest[lit] += directions[lit] * arriving[:, 1:2]
    return direct + _indirect(patches, starts, direct, voxels), brightest


def _indirect(patches: Patches, starts: Array, direct: Array, voxels: Voxels) -> Array:
    """It changes slowly, so it is gathered at a few probes and spread from there."""
    places = np.hstack([starts, 0.35 * patches.normals])
    free = np.flatnonzero(~voxels.solid[*voxels.cells(starts).T])
    cells = np.hstack([np.floor(starts / PROBE_SPACING), patches.normals.round()])[free]
    probes = free[np.unique(cells, axis=0, return_index=True)[1]]
    probe_in = np.full(np.array(voxels.solid.shape) // 3 + 1, -1)
    probe_in[*(voxels.cells(starts[probes]) // 3).T] = np.arange(len(probes))
    nearest = probe_in[*np.asarray(distance_transform_edt(probe_in < 0, return_distances=False, return_indices=True))]

    random, seen = np.random.default_rng(2), np.full((PROBE_RAYS, len(probes)), -1)
    for row in seen:  # a normal plus a point on the sphere is spread by the cosine
        directions = unit(patches.normals[probes] + unit(random.normal(size=(len(probes), 3))))
        ends = voxels.march(starts[probes], directions)
        hit = ~np.isnan(ends[:, 0])
        row[hit] = nearest[*(voxels.cells(ends[hit]) // 3).T]
    gathered = np.zeros((len(probes), 3))
    for _ in range(BOUNCES):
        leaving = np.vstack([patches.albedo[probes] * (direct[probes] + gathered), SKY])
        gathered = leaving[seen].mean(axis=0)

    distances, neighbours = KDTree(places[probes]).query(places, 16, workers=-1)
    weights = np.exp(-np.square((distances - np.min(distances, axis=1, keepdims=True)) / PROBE_SPACING))
    return np.asarray(np.einsum("np,npk->nk", weights, gathered[neighbours]) / weights.sum(axis=1, keepdims=True))
