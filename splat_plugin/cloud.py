"""Splats as arrays."""

from __future__ import annotations

from copy import copy as shallow_copy
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine import Array, Numbers, polar_factor, pose_matrix
from splat_plugin.axes import Up, reorienting, up_vector
from splat_plugin.baking import mapped_shapes
from splat_plugin.boxes import Boxes
from splat_plugin.sh import SH_CONSTANT, SH_SIZES, from_colors, turned

COLUMNS = ("centers", "scales", "rotations", "opacities", "sh")
TRAININGS = ("plain", "antialiased", "2d")
TRAINED_UP = "-y"  # trainers keep the frame of their cameras, whose y points down
WXYZ_TO_XYZW = [1, 2, 3, 0]
FAR_FROM_ORIGIN = 1024  # beyond this, float32 is coarser than 0.1 mm


class SplatCloud:
    """Activated values: standard deviations, x y z w quaternions, and opacities after the sigmoid.

    Give (N, 3) sRGB `colors`, or (N, K, 3) `sh` with the constant term first. Rows that are not finite are
    left out, and counted in `dropped`. A cloud never changes: its arrays are float32 and read-only, and its
    methods make new clouds.
    """

    notes: tuple[str, ...] = ()
    """What the file that it was read from holds, and it does not."""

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
        training: str = "plain",
        copy: bool = True,
    ) -> None:
        """With `copy=False` it takes over the arrays that are float32 already."""
        if (colors is None) == (sh is None):
            raise ValueError("a SplatCloud takes either colors or sh")
        if training not in TRAININGS:
            raise ValueError(f"training must be one of {', '.join(TRAININGS)}, not {training!r}")
        up_vector(up)
        self.up, self.training = up, training
        centers = np.asarray(centers)
        if centers.ndim != 2 or centers.shape[1] != 3:
            raise ValueError(f"centers must have shape (N, 3), not {centers.shape}")
        count, shift = len(centers), origin_of(centers)
        self.origin: Array = _column(origin, "origin", (3,), True, np.float64) + shift
        """Float64, added to `centers`. It is zero unless doubles were given that float32 would round."""
        if not np.isfinite(self.origin).all():
            raise ValueError(f"the origin must be finite, not {origin!r}")
        with np.errstate(all="ignore"):  # what overflows is dropped, as is the NaN of a zero quaternion
            if sh is None:
                sh = from_colors(_column(colors, "colors", (count, 3), False))[:, None]
            terms = np.shape(sh)[1] if np.ndim(sh) == 3 else 0
            if terms not in SH_SIZES:
                raise ValueError(f"sh must have shape (N, K, 3) with K one of {SH_SIZES}, not {np.shape(sh)}")
            scales = _column(scales, "scales", (count, 3), copy)
            columns = [
                _column(centers - shift if shift.any() else centers, "centers", (count, 3), copy),
                scales * np.array([1, 1, 0], np.float32) if training == "2d" else scales,
                _normalised(_column(rotations, "rotations", (count, 4), False)),
                _column(opacities, "opacities", (count,), copy),
                _column(sh, "sh", (count, terms, 3), copy),
            ]
            self.centers, self.scales, self.rotations, self.opacities, self.sh = _finite_rows(columns)
        self.dropped = count - len(self)
        if min(self.scales.min(initial=0), self.opacities.min(initial=0)) < 0:
            raise ValueError("scales and opacities cannot be negative: give them after exp and the sigmoid")

    @classmethod
    def from_trainer(
        cls,
        means: Any,
        scales: Any,
        quats: Any,
        opacities: Any,
        sh0: Any,
        shN: Any = None,
        *,
        activated: bool = False,
        up: Up = TRAINED_UP,
        training: str = "plain",
    ) -> SplatCloud:
        """From arrays or tensors as gsplat names and trains them: log scales, w x y z quaternions, and logits.

        With `activated`, scales and opacities are as its rasteriser takes them. Two scales mean flat splats.
        """
        scales, opacities = _on_host(scales), _on_host(opacities).ravel()
        if not activated:
            with np.errstate(over="ignore"):
                scales, opacities = np.exp(scales), sigmoid(opacities)
        if scales.shape[1:] == (2,):
            scales, training = np.pad(scales, ((0, 0), (0, 1))), "2d"
        bands = [_on_host(terms) for terms in (sh0, shN) if terms is not None]
        sh = np.hstack([terms[:, None] if terms.ndim == 2 else terms for terms in bands])
        rotations = np.roll(_on_host(quats), -1, axis=-1)
        return cls(_on_host(means), scales, rotations, opacities, sh=sh, up=up, training=training)

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        return f"<SplatCloud of {len(self):,} splats, SH degree {self.sh_degree}>"

    def __getitem__(self, rows: slice | ArrayLike) -> SplatCloud:
        """The splats that a mask, a slice or some indices pick."""
        if isinstance(rows, slice):
            return self._with(**{name: np.ascontiguousarray(getattr(self, name)[rows]) for name in COLUMNS})
        picked = np.atleast_1d(rows)
        is_mask = picked.dtype == bool
        if isinstance(rows, tuple) or picked.ndim > 1 or (is_mask and len(picked) != len(self)):
            raise IndexError(f"a SplatCloud has one axis, of {len(self):,} splats")
        picked = np.flatnonzero(picked) if is_mask or not len(picked) else picked
        return self._with(**{name: getattr(self, name).take(picked, axis=0) for name in COLUMNS})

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
        return np.asarray(extremes(self.centers) + self.origin)

    def with_sh_degree(self, degree: int) -> SplatCloud:
        """Higher bands are left out, and missing ones are zero."""
        if degree not in range(len(SH_SIZES)):
            raise ValueError(f"the SH degree must be 0 to {len(SH_SIZES) - 1}, not {degree!r}")
        missing = SH_SIZES[degree] - self.sh.shape[1]
        if missing > 0:
            return self._with(sh=np.pad(self.sh, ((0, 0), (0, missing), (0, 0))))
        return self._with(sh=np.ascontiguousarray(self.sh[:, : SH_SIZES[degree]]))

    def cropped(self, low: Numbers, high: Numbers) -> SplatCloud:
        """The splats whose centres are within a box, in the cloud's own coordinates."""
        return self[Boxes.of(np.array([low, high])).keeps(self.centers + self.origin)]

    def transformed(
        self,
        matrix: ArrayLike | None = None,
        *,
        position: Numbers = (0, 0, 0),
        rotation: Numbers = (0, 0, 0, 1),
        scale: float | Numbers = 1,
    ) -> SplatCloud:
        """Scaled, turned and moved within its own coordinates, and then put through a 4 x 4 `matrix`. SH turns too."""
        whole = pose_matrix(position, rotation, scale)
        if matrix is not None:
            whole = _column(matrix, "matrix", (4, 4), False, np.float64) @ whole
        if not np.isfinite(whole).all() or not np.allclose(whole[3], (0, 0, 0, 1)):
            raise ValueError("matrix must be finite, with a last row of 0, 0, 0, 1")
        if np.array_equal(whole, np.eye(4)):
            return self
        linear, origin = whole[:3, :3], (whole @ [*self.origin, 1])[:3]
        near = origin if np.abs(origin).max() <= FAR_FROM_ORIGIN else np.zeros(3)
        with np.errstate(all="ignore"):
            moved = SplatCloud(
                (self.centers @ linear.T + near).astype(np.float32),
                *mapped_shapes(self.scales, self.rotations, linear),
                self.opacities,
                sh=turned(self.sh, polar_factor(linear)),
                up=self.up,
                origin=origin - near,
                training=self.training,
                copy=False,
            )
        moved.dropped += self.dropped
        return moved

    def reoriented(self, up: Up) -> SplatCloud:
        """The same scene, standing as it did, in coordinates that have another axis up."""
        return self.transformed(reorienting(self.up, up))._with(up=up)

    def merged(self, *others: SplatCloud) -> SplatCloud:
        """All the splats, each cloud standing as it did, in this one's coordinates and at the highest SH degree."""
        degree = max(cloud.sh_degree for cloud in (self, *others))
        clouds = [cloud.with_sh_degree(degree) for cloud in (self, *(other.reoriented(self.up) for other in others))]
        columns = {name: [getattr(cloud, name) for cloud in clouds] for name in COLUMNS}
        for index, cloud in enumerate(clouds):
            if len(cloud) and (shift := cloud.origin - self.origin).any():
                apart = np.abs(shift).max()
                if np.spacing(np.float32(apart)) > max(0.001, sample(cloud.scales).max(axis=1).mean() / 8):
                    raise ValueError(
                        f"splats that are {apart:,.0f} apart cannot be one cloud: one lot would be rounded"
                    )
                columns["centers"][index] = cloud.centers + shift
        training = self.training if all(other.training == self.training for other in others) else "plain"
        joined = {name: np.concatenate(parts, dtype=np.float32) for name, parts in columns.items()}
        return self._with(**joined, training=training, dropped=sum(cloud.dropped for cloud in (self, *others)))

    def _with(self, **changes: Any) -> SplatCloud:
        """For values that are known to be sound."""
        changed = shallow_copy(self)
        vars(changed).update(changes, **{name: _frozen(changes[name]) for name in changes.keys() & COLUMNS})
        return changed


def sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits)))


def sample(rows: Array, most: int = 4096) -> Array:
    """Rows from all over an array, for estimates. The same ones every time."""
    return rows if len(rows) <= most else rows[np.random.default_rng(0).integers(len(rows), size=most)]


def origin_of(centers: Array) -> Array:
    """A round point amid centres that float32 would spoil, and zero for any others."""
    if centers.dtype != np.float32:
        some = sample(centers)
        some = np.sort(some[np.isfinite(some).all(axis=1)].astype(np.float64), axis=0)
        if len(some) and np.abs(middle := some[len(some) // 2].round()).max() > FAR_FROM_ORIGIN:
            return np.asarray(middle)
    return np.zeros(3)


def extremes(points: Array) -> Array:
    """(2, 3): the lowest and the highest corner, or zeros. By the axis, as numpy is slow along short rows."""
    return np.array([(axis.min(), axis.max()) if len(axis) else (0, 0) for axis in points.T], np.float64).T


def _on_host(values: Any) -> Array:
    return np.asarray(values.detach().cpu().float() if hasattr(values, "detach") else values)


def _column(values: ArrayLike | None, name: str, shape: tuple[int, ...], copy: bool, kind: type = np.float32) -> Array:
    array: Array = np.array(values, kind, order="C", copy=copy or None)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def _normalised(rotations: Array) -> Array:
    # A product with ones sums each row into all four places. numpy is slow along so short an axis.
    lengths = np.sqrt(np.square(rotations) @ np.ones((4, 4), np.float32))
    return np.asarray(np.divide(rotations, lengths, out=lengths))


def _finite_rows(columns: list[Array]) -> list[Array]:
    if flawed := [column for column in columns if not np.isfinite(np.einsum("i->", column.ravel()))]:
        keep = np.all([np.isfinite(column.reshape(len(column), -1)).all(axis=1) for column in flawed], axis=0)
        columns = [column[keep] for column in columns]
    return [_frozen(column) for column in columns]


def _frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array
