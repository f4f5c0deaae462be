"""A camera's pose as the engine draws with it, and as OpenCV writes it."""

from math import dist, hypot, isfinite

import numpy as np
from pyglm import glm

from engine.maths import Array, Numbers, polar_factor

OPENCV_AXES = np.array([1.0, -1.0, -1.0, 1.0])  # there, y is down and the camera looks along +z


def rigid_and_inverse(pose: Array) -> tuple[Array, Array]:
    """A camera's world matrix without its scale, as a scaled camera sees the same; and the inverse of that."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = pose.tolist()
    stretches = a * a + b * b + c * c - 1, d * d + e * e + f * f - 1, g * g + h * h + i * i - 1
    if hypot(*stretches, a * d + b * e + c * f, a * g + b * h + c * i, d * g + e * h + f * i) > 1e-12:
        pose = pose.copy()
        pose[:3, :3] = polar_factor(pose[:3, :3])
        return pose, np.linalg.inv(pose)
    # In plain numbers, as every frame waits for this and numpy takes five times as long.
    back = -a * x - d * y - g * z, -b * x - e * y - h * z, -c * x - f * y - i * z
    return pose, np.array((a, d, g, back[0], b, e, h, back[1], c, f, i, back[2], 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def from_opencv(pose: Numbers) -> Array:
    matrix = np.asarray(pose, float)
    if matrix.shape == (3, 4):
        matrix = np.vstack([matrix, [0, 0, 0, 1]])
    if matrix.shape == (4, 4):
        numbers = matrix.ravel().tolist()
        if (
            isfinite(sum(numbers))
            and dist(numbers[12:], (0, 0, 0, 1)) < 1e-5
            and glm.determinant(glm.dmat4(*numbers)) > 0
        ):
            return np.asarray(matrix * OPENCV_AXES)
    raise ValueError(f"pose must be a 4 x 4 or 3 x 4 matrix that turns and moves, not {matrix.tolist()}")


def to_opencv(view_to_world: Array) -> Array:
    return np.asarray(view_to_world * OPENCV_AXES)


def looking_along(ahead: Array, up: Array | None = None) -> Array:
    """The world matrix, at the origin, whose -z is a unit vector. Without `up`, its roll is any."""
    forward = glm.dvec3(ahead)
    top = glm.dvec3(np.eye(3)[np.abs(ahead).argmin()] if up is None else up)
    return np.array(glm.mat4_cast(glm.quatLookAt(forward, top)))


def cube_faces(place: Array) -> Array:
    """The six poses there that look along +x, -x, +y, -y, +z and -z."""
    poses = _CUBE_FACES.copy()
    poses[:, :3, 3] = place
    return poses


_CUBE_FACES = np.array([looking_along(sign * axis) for axis in np.eye(3) for sign in (1, -1)]).round()
