"""Vectors and rotations. PyGLM does the arithmetic of single objects, numpy that of batches."""

from collections.abc import Callable, Sequence
from math import asin, atan2, degrees, isfinite, radians
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyglm import glm

Array: TypeAlias = NDArray[Any]
Numbers: TypeAlias = Sequence[float] | Array
Triple: TypeAlias = tuple[float, float, float]

X, Y, Z = glm.dvec3(1, 0, 0), glm.dvec3(0, 1, 0), glm.dvec3(0, 0, 1)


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
    copy = np.array(values, np.float64).view(Vector)
    copy.setflags(write=False)
    return copy


def triple(values: Numbers, name: str) -> Triple:
    """Check that `values` is three finite numbers."""
    try:
        x, y, z = values.tolist() if isinstance(values, np.ndarray) else values
        if isfinite(x + y + z):
            return x, y, z
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be three finite numbers, not {values!r}")


def per_axis(values: float | Numbers, name: str) -> Triple:
    """As `triple`, but one number stands for all three."""
    return triple(np.full(3, values) if np.ndim(values) == 0 else np.asarray(values), name)


def positive(value: float, name: str) -> float:
    if not (isfinite(value) and value > 0):
        raise ValueError(f"{name} must be a number above zero, not {value!r}")
    return float(value)


def not_negative(value: float, name: str) -> float:
    if not (isfinite(value) and value >= 0):
        raise ValueError(f"{name} must be zero or more, not {value!r}")
    return float(value)


def optional(check: Callable[[float, str], float]) -> Callable[[float | None, str], float | None]:
    return lambda value, name: None if value is None else check(value, name)


def quaternion(xyzw: Numbers) -> glm.dquat:
    """Check and normalise a rotation given as x, y, z, w."""
    if np.shape(xyzw) == (4,):
        x, y, z, w = xyzw
        turn = glm.dquat(w, x, y, z)
        if 0 < glm.length(turn) < np.inf:
            return glm.normalize(turn)
    raise ValueError(f"a rotation must be a finite, non-zero quaternion x, y, z, w, not {xyzw!r}")


def xyzw(turn: glm.dquat) -> tuple[float, float, float, float]:
    return turn.x, turn.y, turn.z, turn.w


def from_angles(yaw: float, pitch: float, roll: float) -> glm.dquat:
    """Roll about z, then pitch about x, then yaw about y."""
    return glm.dquat(Y * radians(yaw)) * glm.dquat(X * radians(pitch)) * glm.dquat(Z * radians(roll))


def from_axes(*columns: Any) -> tuple[float, float, float, float]:
    """The rotation that takes x, y and z to three orthonormal vectors."""
    return xyzw(glm.quat_cast(glm.dmat3(*columns)))


def to_angles(turn: glm.dquat) -> Triple:
    right, up, back = turn * X, turn * Y, turn * Z
    if abs(back.y) > 1 - 1e-12:  # looking straight up or down, yaw and roll are one turn
        return degrees(atan2(-right.z, right.x)), -90.0 if back.y > 0 else 90.0, 0.0
    return degrees(atan2(back.x, back.z)), degrees(asin(-back.y)), degrees(atan2(right.y, up.y))


def rotation_matrices(quaternions: Array) -> Array:
    """(..., 3, 3) matrices from (..., 4) unit quaternions."""
    x, y, z, w = np.moveaxis(quaternions, -1, 0)
    rows = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return np.asarray(2 * np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


def polar_factor(matrices: Array) -> Array:
    """The orthogonal matrix nearest to each of (..., 3, 3): its turn or mirroring, without stretch."""
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def transform_points(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
