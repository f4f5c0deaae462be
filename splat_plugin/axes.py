"""A scan's up axis, and the turn that rights it."""

from typing import TypeAlias

import numpy as np

from engine import Array, Numbers, rotation_matrices

Up: TypeAlias = str | Numbers

AXES = {f"{sign}{name}": float(f"{sign}1") * axis for name, axis in zip("xyz", np.eye(3), strict=True) for sign in "+-"}


def up_vector(up: Up) -> Array:
    """The unit vector for a name such as "+z" or "z", or for any direction."""
    direction = AXES.get(up.lower(), AXES.get(f"+{up.lower()}")) if isinstance(up, str) else np.asarray(up, float)
    if direction is None or direction.shape != (3,) or not 0 < np.linalg.norm(direction) < np.inf:
        raise ValueError(f"up must be one of {', '.join(AXES)} or a vector, not {up!r}")
    return np.asarray(direction / np.linalg.norm(direction))


def righting(up: Up) -> Array:
    """The quaternion that turns `up` to +y the shortest way.

    Near -y that way is no longer one, so the turn starts with half a turn about z.
    """
    x, y, z = up_vector(up)
    turn = np.array([-z, 0, x, 1 + y] if y > -0.7 else [0, z, 1 - y, x])
    return np.asarray(turn / np.linalg.norm(turn))


def righting_matrix(up: Up) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_matrices(righting(up)).round(15)
    return matrix


def reorienting(old: Up, new: Up) -> Array:
    """From coordinates with one axis up to those with another. The scene stands the same in both."""
    return np.asarray((righting_matrix(new).T @ righting_matrix(old)).round(14))


def axis_name(up: Up) -> str | None:
    """Such as "+z", if it is along an axis."""
    return next((name for name, axis in AXES.items() if np.array_equal(axis, up_vector(up))), None)
