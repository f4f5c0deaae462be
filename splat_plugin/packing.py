"""A cloud as the GPU holds it: in Morton order, in chunks, as integer texels. `splat.glsl` unpacks them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.sh import SH_CONSTANT

CHUNK = 256
PAGE_ROWS, PAGES_PER_LAYER = 32, 32
LAYER_ROWS, PAGE_BYTES = PAGE_ROWS * PAGES_PER_LAYER, PAGE_ROWS * CHUNK * 16
CHUNKS_PER_PAGE = PAGE_ROWS // 2
"""At most. A chunk's id is its page times this, plus its place there."""
LOG_SCALE_LOW, LOG_SCALE_RANGE = -30, 48  # powers of two
LARGEST_HALF = 65504


class Packed(NamedTuple):
    texels: Array
    """(chunks, texels per splat, CHUNK) texels of four uint32."""
    spheres: Array
    """(chunks, 4, CHUNK) float32: x, y, z, and the radius within which a splat shows. Padding has NaN there."""
    bounds: Array
    """(8, chunks): the middle and half the size of the box of centres, the greatest radius, and 1 if it is full."""


class Precision(IntEnum):
    """The bytes of each higher SH coefficient. Single bytes are shares of the splat's largest, which follows them."""

    full = 4
    half = 2
    byte = 1


def texels_per_splat(sh_degree: int, precision: Precision) -> int:
    scale_bytes = 2 if sh_degree and precision is Precision.byte else 0
    return 2 + -(-(3 * ((sh_degree + 1) ** 2 - 1) * precision + scale_bytes) // 16)


def pack(cloud: SplatCloud, rows: Array, anchor: Array, precision: Precision) -> Packed:
    count = len(rows)
    rows = np.pad(rows, (0, -count % CHUNK), "edge").astype(np.intp)
    centers = np.subtract(cloud.centers.take(rows, axis=0).T, anchor[:, None], order="C")
    scales = np.ascontiguousarray(cloud.scales.take(rows, axis=0).T)
    rotations = np.ascontiguousarray(cloud.rotations.take(rows, axis=0).T)
    opacities, sh = cloud.opacities.take(rows), cloud.sh.take(rows, axis=0).reshape(len(rows), -1)

    texels = np.zeros((len(rows), 4 * texels_per_splat(cloud.sh_degree, precision)), np.uint32)
    shorts, halves = texels.view(np.uint16), texels.view(np.float16)
    texels.view(np.float32).T[:3] = centers
    halves[:count, 6] = np.minimum(opacities[:count], LARGEST_HALF)  # so the padding is clear
    halves.T[7:10] = (0.5 + np.float32(SH_CONSTANT) * sh.T[:3]).clip(-LARGEST_HALF, LARGEST_HALF)
    shorts.T[10:13] = _unorm16((np.log2(np.maximum(scales, 1e-12)) - LOG_SCALE_LOW) / LOG_SCALE_RANGE)
    # Stereographic: three numbers from -1 to 1, with no case to tell apart when decoding.
    shorts.T[13:16] = _unorm16(rotations[:3] / (2 * (rotations[3] + np.copysign(1, rotations[3]))) + 0.5)
    if cloud.sh_degree:
        _pack_sh(sh[:, 3:].clip(-LARGEST_HALF, LARGEST_HALF), texels[:, 8:], precision)

    spheres = (
        np.vstack([centers, radii_of(scales, opacities)], dtype=np.float32).reshape(4, -1, CHUNK).transpose(1, 0, 2)
    )
    bounds = bounds_of(spheres, count)
    return Packed(texels.view("V16").reshape(len(spheres), CHUNK, -1).swapaxes(1, 2).copy(), spheres, bounds)


def add_crowds(texels: Array, codes: Array) -> None:
    """They take the lowest three bits of each scale, which in a tree's file has only eight."""
    codes = np.pad(codes, (0, -len(codes) % CHUNK)).reshape(-1, CHUNK).astype(np.uint16)
    scales = texels[:, 1].view(np.uint16).reshape(-1, CHUNK, 8)[..., 2:5]
    scales &= 0xFFF8
    for axis in range(3):
        scales[..., axis] |= codes >> 3 * axis & 7


def radii_of(scales: Array, opacities: Array) -> Array:
    """Within which splats show. The scales are (3, N)."""
    largest = np.minimum(np.maximum(np.maximum(scales[0], scales[1]), scales[2]), 1e30)
    return np.asarray(largest * np.sqrt(2 * np.log(np.clip(opacities, 1 / 255, 1e4) * 255.01)))


def bounds_of(spheres: Array, count: int) -> Array:
    """As in `Packed`. It also marks the spheres past `count` as padding."""
    low, high = spheres.min(axis=2).T / 2, spheres.max(axis=2).T / 2
    middles = high[:3] + low[:3]
    extents = high[:3] - low[:3] + 1e-6 * np.abs(middles)  # what rounding takes, where one splat is very far off
    spheres[-1, 3, count % CHUNK or CHUNK :] = np.nan
    return np.vstack([middles, extents, 2 * high[3], np.arange(len(spheres)) < count // CHUNK])


def _pack_sh(sh: Array, words: Array, precision: Precision) -> None:
    if precision is Precision.byte:
        largest = np.maximum(np.abs(sh).max(axis=1), 1e-4).astype(np.float16)
        words.view(np.float16)[:, -1] = largest
        words.view(np.int8)[:, : sh.shape[1]] = np.rint(sh * (np.float32(127) / largest)[:, None])
    else:
        words.view(f"f{precision:d}")[:, : sh.shape[1]] = sh


def _unorm16(shares: Array) -> Array:
    return np.asarray(shares.clip(0, 1) * 65535 + 0.5)
