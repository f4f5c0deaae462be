"""Single rotations, on PyGLM, which is many times quicker than numpy for one object."""

from math import asin, atan2, degrees, radians
from typing import Any

import numpy as np
from pyglm import glm

from engine.maths import Numbers, Triple

X, Y, Z = glm.dvec3(1, 0, 0), glm.dvec3(0, 1, 0), glm.dvec3(0, 0, 1)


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
