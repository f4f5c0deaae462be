"""A cloud as the GPU holds it: in Morton order, in chunks, as integer texels. `splat.glsl` unpacks them."""

from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.cloud import SH_CONSTANT, SplatCloud, sample

CHUNK = 256
LOG_SCALE_LOW, LOG_SCALE_RANGE = -30, 48  # powers of two
LARGEST_HALF = 65504

_CELLS = np.arange(1024, dtype=np.uint32)
_SPREAD = np.bitwise_or.reduce([(_CELLS >> bit & 1) << 3 * bit for bit in range(10)])


class Packed(NamedTuple):
    texels: Array
    """(chunks, CHUNK, texels per splat, 4) uint32."""
    spheres: Array
    """(chunks, 4, CHUNK) float32: x, y, z, and the radius within which a splat shows. Padding has NaN there."""
    bounds: Array
    """(8, chunks): the middle and half the size of the box of centres, the greatest radius, and 1 if it is full."""


def texels_per_splat(sh_degree: int) -> int:
    halves = 3 * ((sh_degree + 1) ** 2 - 1)
    return 2 + -(-halves // 8)


def morton_order(centers: Array, middle: Array) -> Array:
    """The rows in an order that keeps neighbours together. Equal places keep the order they had."""
    # Squashing, not clipping, keeps far-off splats from taking up the grid or sharing one cell.
    bulk = np.float32(np.percentile(np.abs(sample(centers) - middle).max(axis=1), 90) + 1e-20)
    keys = np.empty((len(centers), 2), np.uint32)
    for start in range(0, len(centers), 1 << 15):
        offsets = np.subtract(centers[start : start + (1 << 15)].T, middle[:, None], order="C")
        x, y, z = _SPREAD.take((offsets / (np.abs(offsets) + bulk) * 511 + 512).astype(np.intp))
        keys[start : start + len(x), 0] = np.arange(start, start + len(x), dtype=np.uint32)
        keys[start : start + len(x), 1] = (x | y << 1 | z << 2) + (1 << 29)
    keys.view(np.float64).sort(axis=0)  # as doubles, which numpy sorts faster than integers
    return keys[:, 0].copy()


def pack(cloud: SplatCloud, rows: Array, anchor: Array) -> Packed:
    count = len(rows)
    rows = np.pad(rows, (0, -count % CHUNK), "edge").astype(np.intp)
    centers = np.subtract(cloud.centers.take(rows, axis=0).T, anchor[:, None], order="C")
    scales = np.ascontiguousarray(cloud.scales.take(rows, axis=0).T)
    rotations = np.ascontiguousarray(cloud.rotations.take(rows, axis=0).T)
    opacities, sh = cloud.opacities.take(rows), cloud.sh.take(rows, axis=0).reshape(len(rows), -1)

    texels = np.zeros((len(rows), 4 * texels_per_splat(cloud.sh_degree)), np.uint32)
    shorts, halves = texels.view(np.uint16), texels.view(np.float16)
    texels.view(np.float32).T[:3] = centers
    halves[:, 6] = np.minimum(opacities, LARGEST_HALF)
    halves.T[7:10] = (0.5 + np.float32(SH_CONSTANT) * sh.T[:3]).clip(-LARGEST_HALF, LARGEST_HALF)
    shorts.T[10:13] = _unorm16((np.log2(np.maximum(scales, 1e-12)) - LOG_SCALE_LOW) / LOG_SCALE_RANGE)
    # Stereographic: three numbers from -1 to 1, with no case to tell apart when decoding.
    shorts.T[13:16] = _unorm16(rotations[:3] / (2 * (rotations[3] + np.copysign(1, rotations[3]))) + 0.5)
    halves[:, 16 : 13 + sh.shape[1]] = sh[:, 3:].clip(-LARGEST_HALF, LARGEST_HALF)

    radii = np.minimum(scales.max(axis=0), 1e30) * np.sqrt(2 * np.log(np.clip(opacities, 1 / 255, 1e4) * 255.01))
    spheres = np.vstack([centers, radii]).reshape(4, -1, CHUNK).transpose(1, 0, 2)
    low, high = spheres.min(axis=2).T / 2, spheres.max(axis=2).T / 2
    bounds = np.vstack([high[:3] + low[:3], high[:3] - low[:3], 2 * high[3], np.arange(len(spheres)) < count // CHUNK])
    spheres[-1, 3, count % CHUNK or CHUNK :] = np.nan
    return Packed(texels.reshape(len(spheres), CHUNK, -1, 4), spheres, bounds)


def _unorm16(shares: Array) -> Array:
    return np.asarray(shares.clip(0, 1) * 65535 + 0.5)
