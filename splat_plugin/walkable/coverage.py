"""How much of each voxel the splats cover, and where in it they lie."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine import Array
from splat_plugin import voxels
from splat_plugin.walkable.footprints import Footprints

DISC_SIGMAS = 2.2
LEAST_SPREAD, WIDEST = 1.2, 40  # voxels; blurring spreads a splat that far anyway, and a wider one is sky
NEIGHBOURS, ROOM = 8, 0.7  # in an even layer, discs of 0.7 times the way to the eighth neighbour leave no gap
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

    def where(self, keep: Array) -> "Coverage":
        return Coverage(self.keys[keep], self.sums[keep])

    def joined(self, other: "Coverage", least: float) -> "Coverage":
        """With the voxels of another that have at least that many layers."""
        return _merged([self, other.where(other.layers >= least)])

    def blurred(self) -> "Coverage":
        """Spread into the neighbours, by weights of 1, 2 and 1. More than an opaque layer counts as one."""
        keys, sums = self.keys, self.sums / np.maximum(self.sums[:, :1], 1)
        for axis, step in enumerate(voxels.STEPS):
            shares = np.concatenate([sums / 4, sums / 2, sums / 4])
            shares[: len(keys), 1 + axis] += sums[:, 0] / 4
            shares[2 * len(keys) :, 1 + axis] -= sums[:, 0] / 4
            keys, sums = voxels.summed(np.concatenate([keys - step, keys, keys + step]), shares)
        return Coverage(keys, sums)


def measure(centers: Array, footprints: Footprints) -> Coverage:
    """All lengths are in voxels.

    A splat counts where its centre is. Trainers leave many that stick far out of their surface, unseen because
    they are sorted by their centres. So one is spread out only as far as there is no other to say better.
    """
    points = _merged(
        _binned(centers[start : start + BATCH], footprints.layers[start : start + BATCH].clip(max=1))
        for start in range(0, len(centers), BATCH)
    )
    large = np.flatnonzero(DISC_SIGMAS * footprints.widths > LEAST_SPREAD)
    tree = KDTree(voxels.cells_of(points.keys) + 0.5, balanced_tree=False, compact_nodes=False)
    crowd = np.ravel(tree.query(centers[large], [NEIGHBOURS], workers=-1)[0])
    room = np.minimum(ROOM * crowd, WIDEST)
    large, room = large[room > LEAST_SPREAD], room[room > LEAST_SPREAD]
    return _merged([points, *_discs(centers[large], footprints.axes(large), footprints.opacities[large], room)])


def of_sheet(points: Array) -> Coverage:
    """The blurred coverage of an opaque sheet, from a point in each of its voxels."""
    return _binned(points, np.ones(len(points), np.float32)).blurred()


def _merged(parts: Iterable[Coverage]) -> Coverage:
    keys, sums = zip(*((part.keys, part.sums) for part in parts), strict=True)
    return Coverage(*voxels.summed(np.concatenate(keys), np.concatenate(sums)))


def _discs(centers: Array, axes: Array, opacities: Array, room: Array) -> Iterator[Coverage]:
    """Spread each splat over points of its widest section. Those that need about as many go together."""
    sigmas = np.linalg.norm(axes, axis=1)
    reach = np.minimum(DISC_SIGMAS, room[:, None] / sigmas)
    radii = reach * sigmas
    needed = np.maximum(2 * radii.max(axis=1) / SPACING, np.pi * radii.prod(axis=1) / SPACING**2)
    powers = np.ceil(np.log2(needed)).astype(int)
    for power in np.unique(powers):
        turns = np.arange(2**power)
        seeds = np.sqrt((turns + 0.5) / len(turns)) * np.exp(1j * turns * GOLDEN_ANGLE)  # as a sunflower's
        disc = np.column_stack([seeds.real, seeds.imag]).astype(np.float32)
        chosen = np.flatnonzero(powers == power)
        for some in np.array_split(chosen, 1 + len(chosen) * len(turns) // BATCH):
            offsets = disc * reach[some, None]
            points = centers[some, None] + offsets @ axes[some].transpose(0, 2, 1)
            peaks = opacities[some] * np.pi * radii[some].prod(axis=1) / len(turns)
            layers = peaks[:, None] * np.exp(-np.einsum("npk,npk->np", offsets, offsets) / 2)
            yield _binned(points.reshape(-1, 3), layers.ravel())


def _binned(points: Array, layers: Array) -> Coverage:
    cells = np.floor(points)
    sums = np.column_stack([layers, (points - cells - 0.5) * layers[:, None]]).astype(np.float32, copy=False)
    return Coverage(*voxels.summed(voxels.keys_of(cells.astype(np.int64)), sums))
