"""The shapes of splats under a linear map."""

import numpy as np

from engine import Array, rotation_matrices, rotation_quaternions


def mapped_shapes(scales: Array, rotations: Array, linear: Array) -> tuple[Array, Array]:
    """The scales and rotations whose covariances are M S Mᵀ, where M is `linear`."""
    stretches = np.linalg.svd(linear, compute_uv=False)
    if stretches[2] > stretches[0] * (1 - 1e-6):
        x, y, z, w = rotation_quaternions(_unmirrored(linear / stretches[1]))
        product = np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]], np.float32)
        return scales * np.float32(stretches[1]), rotations @ product
    axes, scales, _ = np.linalg.svd(linear @ (rotation_matrices(rotations) * scales[:, None]))
    return scales, rotation_quaternions(_unmirrored(axes))


def _unmirrored(axes: Array) -> Array:
    """A splat looks the same with all its axes reversed."""
    return np.asarray(axes * np.sign(np.linalg.det(axes))[..., None, None])
