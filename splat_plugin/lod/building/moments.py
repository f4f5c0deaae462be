"""Splats as moments, of which a merged splat's are the weighted mean. A weight is opacity times area."""

import numpy as np

from engine import Array
from splat_plugin.lod.building.rows import CENTER, OPACITY, ROTATION, SCALES, SH, VARIANCE

MEAN, SQUARES, COLOR_SQUARE, COLOR = slice(0, 3), slice(3, 9), 9, slice(10, None)
PAIRS = (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)
MOST_OPACITY = 1000
LEAST_WEIGHT = 1e-30
LARGEST = 1e18  # a scale whose square is still a float32


def areas(scales: Array) -> Array:
    """Thomsen's formula for the surface of ellipsoids with these (3, N) radii, less its constant factor."""
    longest = np.maximum(scales.max(axis=0), np.float32(1e-15))
    a, b, c = np.maximum(scales / longest, np.float32(1e-10)) ** np.float32(1.6075)
    return np.asarray((a * b + c * (a + b)) ** np.float32(1 / 1.6075) * np.square(longest, dtype=float))


def weights_of(splats: Array) -> Array:
    """`splats` has a row for each column of a table of rows, here and below."""
    return np.asarray(np.maximum(splats[OPACITY] * areas(splats[SCALES]), LEAST_WEIGHT))


def moments_of(splats: Array) -> Array:
    """Doubles, as a covariance is the small difference between two of them."""
    x, y, z, w = splats[ROTATION] * np.float32(2**0.5)
    xx, yy, zz, xy, xz, yz, wx, wy, wz = x * x, y * y, z * z, x * y, x * z, y * z, w * x, w * y, w * z
    axes = np.array([[1 - yy - zz, xy - wz, xz + wy], [xy + wz, 1 - xx - zz, yz - wx], [xz - wy, yz + wx, 1 - xx - yy]])
    axes *= np.minimum(splats[SCALES], LARGEST)
    moments = np.empty((COLOR.start + len(splats[SH]), splats.shape[1]))
    moments[MEAN], moments[COLOR] = splats[CENTER], splats[SH]
    moments[COLOR_SQUARE] = np.square(moments[COLOR][:3]).sum(axis=0) + splats[VARIANCE]
    for square, (i, j) in zip(moments[SQUARES], PAIRS, strict=True):
        np.multiply(moments[i], moments[j], out=square)
        square += (axes[i] * axes[j]).sum(axis=0)
    return moments


def covariances(moments: Array) -> Array:
    """(6, N), in the order of `PAIRS`."""
    return np.array([square - moments[i] * moments[j] for square, (i, j) in zip(moments[SQUARES], PAIRS, strict=True)])


def splats_of(moments: Array, weights: Array, is_flat: bool) -> Array:
    splats = np.zeros((SH.start + len(moments[COLOR]) - SH.stop, len(weights)), np.float32)
    splats[CENTER], splats[SH] = moments[MEAN], moments[COLOR]
    splats[VARIANCE] = (moments[COLOR_SQUARE] - np.square(moments[COLOR][:3]).sum(axis=0)).clip(0, 1e6)
    scales, splats[ROTATION] = _shapes(covariances(moments))
    splats[SCALES] = np.minimum(scales, LARGEST)
    splats[SCALES][2] *= not is_flat
    splats[OPACITY] = np.minimum(weights / areas(splats[SCALES]), MOST_OPACITY) * (weights > 1e9 * LEAST_WEIGHT)
    return splats


def _shapes(covariances: Array) -> tuple[Array, Array]:
    """Scales, longest first, and rotations. In closed form, which is twenty times as fast as LAPACK."""
    trace = np.maximum(covariances[:3].sum(axis=0), 1e-40)
    unit = (covariances / trace).clip(-1, 1)
    x, y, z = _thinnest_axes(unit)
    xx, yy, zz, xy, xz, yz = unit.astype(np.float32)
    # The shortest turn from +z to that axis takes +x and +y to u and v. What is left is a turn in their plane.
    k = 1 / (1 + z)
    u, v = np.array([1 - k * x * x, -k * x * y, -x]), np.array([-k * x * y, 1 - k * y * y, -y])
    matrix = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    mapped_u, mapped_v = (matrix * u).sum(axis=1), (matrix * v).sum(axis=1)
    uu, uv, vv = (u * mapped_u).sum(axis=0), (v * mapped_u).sum(axis=0), (v * mapped_v).sum(axis=0)
    middle, spread = (uu + vv) / 2, np.sqrt(np.square((uu - vv) / 2) + uv * uv)
    variances = np.array([middle + spread, middle - spread, xx + yy + zz - uu - vv])
    half = np.arctan2(2 * uv, uu - vv) / 4
    sine, cosine = np.array([np.sin(half), np.cos(half)]) * np.sqrt(k / 2)
    rotations = [x * sine - y * cosine, x * cosine + y * sine, (1 + z) * sine, (1 + z) * cosine]
    return np.sqrt(np.maximum(variances, np.float32(1e-7)) * trace), np.array(rotations)


def _thinnest_axes(unit: Array) -> Array:
    """Of covariances whose trace is 1, with z not negative."""
    diagonal, (xy, xz, yz) = unit[:3] - 1 / 3, unit[3:]
    xx, yy, zz = diagonal
    radius = np.sqrt((np.square(diagonal).sum(axis=0) + 2 * np.square(unit[3:]).sum(axis=0)) / 6) + 1e-30
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - 2 * yz * xz) - xz * xz * yy
    angle = np.arccos((determinant / (-2 * radius * radius * radius)).clip(-1, 1))
    # Less a shade under its least eigenvalue, a matrix has an adjugate whose columns all lie along that axis.
    xx, yy, zz = diagonal + (2 * radius * np.cos(angle / 3) + 1e-7)
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    ab, ac, bc = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    adjugate = np.array([[a, ab, ac], [ab, b, bc], [ac, bc, c + 1e-18]], np.float32)
    is_first = a > np.maximum(b, c)
    is_second = ~is_first & (b > c)
    axes = adjugate[0] * is_first + adjugate[1] * is_second + adjugate[2] * ~(is_first | is_second)
    return np.asarray(axes / np.copysign(np.sqrt(np.square(axes).sum(axis=0)), axes[2]))
