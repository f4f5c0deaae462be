"""How much of each voxel the splats cover, and where in it they lie."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import Array, rotation_matrices
from splat_plugin.cloud import SplatCloud
from splat_plugin.walkable import voxels

LEAST_OPACITY = 0.1
WIDEST = 24  # voxels; a splat with a larger standard deviation is sky
DISC_SIGMAS = 2.2
SPACING = 0.8  # voxels between the points that stand for a large splat
BATCH = 1 << 18
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Coverage:
    keys: Array
    sums: Array
    """(N, 4): the layers of opaque surface across the voxel, then that times its offset from the voxel's middle."""

    @property
    def layers(self) -> Array:
        return self.sums[:, 0]

    def blurred(self) -> "Coverage":
        """Spread into the neighbours, by weights of 1, 2 and 1. More than an opaque layer counts as one."""
        keys, sums = self.keys, self.sums / np.maximum(self.sums[:, :1], 1)
        for axis, step in enumerate(voxels.STEPS):
            shares = np.concatenate([sums / 4, sums / 2, sums / 4])
            shares[: len(keys), 1 + axis] += sums[:, 0] / 4
            shares[2 * len(keys) :, 1 + axis] -= sums[:, 0] / 4
            keys, sums = voxels.summed(np.concatenate([keys - step, keys, keys + step]), shares)
        return Coverage(keys, sums)


def measure(cloud: SplatCloud, to_voxels: Array, rows: Array) -> Iterator[Coverage]:
    """The coverage by some of a cloud's rows, in parts that `merge` joins. `to_voxels` is a 4 x 4 matrix."""
    linear, shift = to_voxels[:3, :3].astype(np.float32), to_voxels[:3, 3].astype(np.float32)
    zoom = np.float32(np.cbrt(abs(np.linalg.det(linear))))
    for start in range(0, len(rows), BATCH):
        some = rows[start : start + BATCH]
        centers, scales = cloud.centers[some] @ linear.T + shift, cloud.scales[some]
        longest, shortest = scales.max(axis=1) * zoom, scales.min(axis=1) * zoom
        middle = scales.sum(axis=1) * zoom - longest - shortest
        # A thick splat is haze: what it hides is spread over many voxels along the line of sight.
        layers = np.minimum(cloud.opacities[some], 1) * 2 * np.pi * longest * middle / np.maximum(1, 2.5 * shortest)
        usable = (longest < WIDEST) & (np.abs(centers).max(axis=1) < voxels.MIDDLE - 4 * WIDEST)
        is_large = longest > SPACING / 2
        small, large = usable & ~is_large, np.flatnonzero(usable & is_large)
        yield _binned(centers[small], layers[small])
        axes = linear @ (rotation_matrices(cloud.rotations[some[large]]) * scales[large, None])
        widest_first = np.argsort(-scales[large], axis=1)[:, None, :2]
        yield from _discs(centers[large], np.take_along_axis(axes, widest_first, axis=2), layers[large])


def merge(parts: list[Coverage]) -> Coverage:
    keys = np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)])
    return Coverage(*voxels.summed(keys, np.concatenate([np.empty((0, 4), np.float32), *(p.sums for p in parts)])))


def _discs(centers: Array, axes: Array, layers: Array) -> Iterator[Coverage]:
    """Spread each splat over points of its widest section. Those that need about as many go together."""
    across = 2 * DISC_SIGMAS * np.linalg.norm(axes, axis=1) / SPACING
    needed = np.maximum(across[:, 0], np.pi / 4 * across.prod(axis=1))
    powers = np.ceil(np.log2(needed)).astype(int)
    for power in np.unique(powers):
        turns = np.arange(2**power)
        radii = DISC_SIGMAS * np.sqrt((turns + 0.5) / len(turns))  # a sunflower's seeds are evenly spread
        pattern = (radii * [np.cos(turns * GOLDEN_ANGLE), np.sin(turns * GOLDEN_ANGLE)]).T.astype(np.float32)
        shares = np.exp(-(radii**2) / 2).astype(np.float32)
        pattern -= shares @ pattern / shares.sum()
        chosen = np.flatnonzero(powers == power)
        for some in np.array_split(chosen, 1 + len(chosen) * len(turns) // (4 * BATCH)):
            points = centers[some, None] + pattern @ axes[some].transpose(0, 2, 1)
            yield _binned(points.reshape(-1, 3), np.outer(layers[some], shares / shares.sum()).ravel())


def _binned(points: Array, layers: Array) -> Coverage:
    cells = np.floor(points)
    sums = np.column_stack([layers, (points - cells - 0.5) * layers[:, None]]).astype(np.float32, copy=False)
    return Coverage(*voxels.summed(voxels.keys_of(cells.astype(np.int64)), sums))
