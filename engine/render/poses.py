"""A camera's pose as the engine draws with it, and as OpenCV writes it."""

import numpy as np
from pyglm import glm

from engine.maths import Array, Numbers, polar_factor

OPENCV_AXES = np.array([1, -1, -1, 1])  # there, y is down and the camera looks along +z
UNTURNED = glm.dmat3()


def world_to_view(pose: Array) -> Array:
    """The inverse of a camera's world matrix without its scale: a scaled camera sees the same."""
    matrix = _to_glm(pose)
    turn = glm.dmat3(matrix)
    if not glm.all(glm.equal(turn * glm.transpose(turn), UNTURNED, 1e-12)):
        rigid = pose.copy()
        rigid[:3, :3] = polar_factor(pose[:3, :3])
        matrix = _to_glm(rigid)
    return np.array(glm.affineInverse(matrix))


def from_opencv(pose: Numbers) -> Array:
    matrix = np.asarray(pose, float)
    if matrix.shape == (3, 4):
        matrix = np.vstack([matrix, [0, 0, 0, 1]])
    is_affine = matrix.shape == (4, 4) and np.isfinite(matrix).all() and np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-5
    if not (is_affine and np.linalg.det(matrix[:3, :3]) > 0):
        raise ValueError(f"pose must be a 4 x 4 or 3 x 4 matrix that turns and moves, not {matrix.tolist()}")
    return np.asarray(matrix * OPENCV_AXES)


def to_opencv(world_to_view: Array) -> Array:
    return np.asarray(np.linalg.inv(world_to_view) * OPENCV_AXES)


def _to_glm(matrix: Array) -> glm.dmat4x4:
    return glm.dmat4(*matrix.T.ravel().tolist())
