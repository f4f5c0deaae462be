"""Splats as arrays."""

from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from engine import Array
from splat_plugin.axes import Up, up_vector

SH_CONSTANT = 0.28209479177387814
SH_SIZES = (1, 4, 9, 16, 25)
FAR_FROM_ORIGIN = 1024  # beyond this, float32 is coarser than 0.1 mm


class SplatCloud:
    """Activated values: standard deviations, x y z w quaternions, and opacities that are already 0 to 1.

    Give (N, 3) sRGB `colors`, or (N, K, 3) `sh` with the constant term first. Rows that are not finite are
    left out, and counted in `dropped`. The arrays that it keeps are float32 and read-only.
    """

    def __init__(
        self,
        centers: ArrayLike,
        scales: ArrayLike,
        rotations: ArrayLike,
        opacities: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        sh: ArrayLike | None = None,
        up: Up = "+y",
        origin: ArrayLike = (0, 0, 0),
        copy: bool = True,
    ) -> None:
        """With `copy=False` it takes over the arrays that are float32 already, and may change them."""
        if (colors is None) == (sh is None):
            raise ValueError("a SplatCloud takes either colors or sh")
        up_vector(up)
        self.up = up
        centers, shift = _near_origin(np.asarray(centers))
        self.origin: Array = np.asarray(origin, np.float64) + shift
        """Float64, added to `centers`. It is zero unless doubles were given that float32 would round."""
        count = len(centers)
        if sh is None:
            sh = (_column(colors, "colors", (count, 3), False)[:, None] - 0.5) / np.float32(SH_CONSTANT)
        terms = np.shape(sh)[1] if np.ndim(sh) == 3 else 0
        if terms not in SH_SIZES:
            raise ValueError(f"sh must have shape (N, K, 3) with K one of {SH_SIZES}, not {np.shape(sh)}")
        columns = [
            _column(centers, "centers", (count, 3), copy),
            _column(scales, "scales", (count, 3), copy),
            _column(rotations, "rotations", (count, 4), copy),
            _column(opacities, "opacities", (count,), copy),
            _column(sh, "sh", (count, terms, 3), copy),
        ]
        _normalise(columns[2])
        self.centers, self.scales, self.rotations, self.opacities, self.sh = _finite_rows(columns)
        self.dropped = count - len(self)
        if min(self.scales.min(initial=0), self.opacities.min(initial=0)) < 0:
            raise ValueError("scales and opacities cannot be negative: give them after exp and the sigmoid")

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        return f"<SplatCloud of {len(self):,} splats, SH degree {self.sh_degree}>"

    @property
    def sh_degree(self) -> int:
        return isqrt(self.sh.shape[1]) - 1

    @property
    def colors(self) -> Array:
        """The part of the colour that is the same from every side."""
        return _frozen(0.5 + np.float32(SH_CONSTANT) * self.sh[:, 0])

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner of the centres, `origin` included."""
        extremes = [(axis.min(), axis.max()) if len(axis) else (0, 0) for axis in self.centers.T]
        return np.asarray(np.transpose(extremes) + self.origin)


def sample(rows: Array, most: int = 4096) -> Array:
    """Rows from all over an array, for estimates. The same ones every time."""
    return rows if len(rows) <= most else rows[np.random.default_rng(0).integers(len(rows), size=most)]


def _near_origin(centers: Array) -> tuple[Array, Array]:
    if centers.ndim != 2 or centers.shape[1] != 3:
        raise ValueError(f"centers must have shape (N, 3), not {centers.shape}")
    some = sample(centers)
    some = some[np.isfinite(some).all(axis=1)]
    if centers.dtype != np.float32 and len(some):
        middle = np.median(some, axis=0).round()
        if np.abs(middle).max() > FAR_FROM_ORIGIN:
            return centers - middle, middle
    return centers, np.zeros(3)


def _column(values: ArrayLike | None, name: str, shape: tuple[int, ...], copy: bool) -> Array:
    with np.errstate(over="ignore"):
        array = np.array(values, np.float32, order="C", copy=copy or None)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def _normalise(rotations: Array) -> None:
    with np.errstate(all="ignore"):  # a zero quaternion becomes NaN, and its row is dropped
        rotations /= np.sqrt(np.einsum("ij,ij->i", rotations, rotations))[:, None]


def _finite_rows(columns: list[Array]) -> list[Array]:
    flawed = [column for column in columns if not np.isfinite([column.min(initial=0), column.max(initial=0)]).all()]
    if flawed:
        keep = np.all([np.isfinite(column.reshape(len(column), -1)).all(axis=1) for column in flawed], axis=0)
        columns = [column[keep] for column in columns]
    return [_frozen(column) for column in columns]


def _frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array
