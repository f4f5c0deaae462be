"""The part of space that a collider or a cloud is to keep."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine import Array


@dataclass(frozen=True, eq=False)
class Boxes:
    crop: Array
    """Two corners, the lower first."""
    erase: Array
    """(N, 2, 3)."""

    @classmethod
    def of(cls, crop: ArrayLike | None = None, erase: Iterable[ArrayLike] = ()) -> "Boxes":
        everything = np.outer([-np.inf, np.inf], np.ones(3))
        return cls(everything if crop is None else _box(crop), np.reshape([_box(box) for box in erase], (-1, 2, 3)))

    def keeps(self, points: Array) -> Array:
        keep = _inside(points, self.crop)
        for box in self.erase:
            keep &= ~_inside(points, box)
        return keep


def _box(corners: ArrayLike) -> Array:
    box = np.asarray(corners, float)
    if box.shape != (2, 3) or np.isnan(box).any():
        raise ValueError(f"a box must be two opposite corners, ((x, y, z), (x, y, z)), not {corners!r}")
    return np.sort(box, axis=0)


def _inside(points: Array, box: Array) -> Array:
    inside = np.ones(len(points), bool)
    for values, (low, high) in zip(points.T, box.T, strict=True):
        if low > -np.inf or high < np.inf:
            inside &= (values >= low) & (values <= high)
    return inside
