"""Vectors, checks on numbers, and rotations by the batch."""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Numbers: TypeAlias = Sequence[float] | Array
Triple: TypeAlias = tuple[float, float, float]


class Vector(np.ndarray[Any, np.dtype[np.float64]]):
    """A read-only copy of a position, direction or quaternion.

    Writing one element raises, as the write would be lost. `+=` and its kin give a new value.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        return self + other

    def __isub__(self, other: Any) -> Any:  # type: ignore[misc]
        return self - other

    def __imul__(self, other: Any) -> Any:  # type: ignore[misc]
        return self * other

    def __itruediv__(self, other: Any) -> Any:  # type: ignore[misc]
        return self / other

    @property
    def x(self) -> float:
        return float(self[0])

    @property
    def y(self) -> float:
        return float(self[1])

    @property
    def z(self) -> float:
        return float(self[2])

    __slots__ = ()


def vector(values: Any) -> Vector:
    """A read-only float64 copy, with `x`, `y` and `z`."""
    copy = np.array(values, np.float64).view(Vector)
    copy.setflags(write=False)
    return copy


def triple(values: Numbers, name: str) -> Triple:
    """Check that `values` is three finite numbers."""
    try:
        x, y, z = values.tolist() if isinstance(values, np.ndarray) else values
        if isfinite(x + y + z):
            return float(x), float(y), float(z)  # PyGLM refuses numpy's integers.
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be three finite numbers, not {values!r}")


def per_axis(values: float | Numbers, name: str) -> Triple:
    """As `triple`, but one number stands for all three."""
    return triple(np.full(3, values) if np.ndim(values) == 0 else np.asarray(values), name)


def finite(value: float, name: str) -> float:
    if not isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive(value: float, name: str) -> float:
    if not (isfinite(value) and value > 0):
        raise ValueError(f"{name} must be a number above zero, not {value!r}")
    return float(value)


def not_negative(value: float, name: str) -> float:
    if not (isfinite(value) and value >= 0):
        raise ValueError(f"{name} must be zero or more, not {value!r}")
    return float(value)


def share(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value!r}")
    return float(value)


def flag(value: object, name: str) -> bool:
    return bool(value)


def optional(check: Callable[[float, str], float]) -> Callable[[float | None, str], float | None]:
    return lambda value, name: None if value is None else check(value, name)


def rotation_matrices(quaternions: Array) -> Array:
    """(..., 3, 3) matrices from (..., 4) unit quaternions."""
    x, y, z, w = np.moveaxis(quaternions, -1, 0)
    rows = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return np.asarray(2 * np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


def rotation_quaternions(matrices: Array) -> Array:
    """(..., 4) unit quaternions from (..., 3, 3) rotations."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    # Each row is a multiple of the answer. The longest has lost the least to rounding.
    multiples = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    longest = np.choose(np.einsum("ii...->i...", multiples).argmax(axis=0), multiples)
    return np.asarray(np.moveaxis(longest / np.linalg.norm(longest, axis=0), 0, -1))


def pose_matrix(position: Numbers, rotation: Numbers, scale: float | Numbers) -> Array:
    """4 x 4: scale, then turn by an x y z w quaternion, then move."""
    if np.shape(rotation) != (4,) or not 0 < (length := np.linalg.norm(rotation)) < np.inf:
        raise ValueError(f"a rotation must be a finite, non-zero quaternion x, y, z, w, not {rotation!r}")
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_matrices(np.divide(rotation, length)).round(15) * per_axis(scale, "scale")
    matrix[:3, 3] = triple(position, "position")
    return matrix


def polar_factor(matrices: Array) -> Array:
    """The orthogonal matrix nearest to each of (..., 3, 3): its turn or mirroring, without stretch."""
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def transform_points(matrix: Array, points: Array) -> Array:
    """(..., 3) points, through a 4 x 4 matrix."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
