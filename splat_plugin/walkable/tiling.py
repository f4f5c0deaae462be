"""How a streamed scan is cut into squares, each of which gets a collider of its own."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from engine import Array
from splat_plugin.boxes import Boxes

TILE = 12.0  # metres
OVERLAP = 0.5  # that a tile's triangles reach into the next, so that a foot or a ball on the border is borne by either
CONTEXT = 2.0  # around a tile, whose splats tell its holes and floaters from floor that goes on
LARGEST_WHOLE = 2 * TILE  # a smaller scan is made solid at once, from its overview


@dataclass(frozen=True, eq=False)
class Tiling:
    location: str | Path
    bounds: Array
    origin: Array
    """In the file's coordinates, as `bounds` are. The upright frame is counted from here."""
    righting: Array
    to_upright: Array
    boxes: Boxes
    """These three are as in a `Recipe`."""

    @property
    def is_worthwhile(self) -> bool:
        return bool(np.ptp(self._upright(self.bounds), axis=0).max() > LARGEST_WHOLE)

    @cached_property
    def extent(self) -> Array:
        """Two corners in the upright frame, around all that is not cropped."""
        whole = box_around(self.bounds, self.righting)
        return self._upright(box_around(self.boxes.crop.clip(*whole), self.righting.T))

    @property
    def to_grid(self) -> Array:
        """From the entity's frame."""
        matrix = np.eye(4)
        matrix[:3] = self.to_upright @ np.column_stack([self.righting.T, -self.origin]) / TILE
        return matrix

    def column(self, square: tuple[int, int], margin: float) -> Array:
        """Two corners in the upright frame."""
        (x, z), (low, high) = np.multiply(square, TILE), self.extent[:, 1]
        return np.asarray(np.add([(x, low, z), (x + TILE, high, z + TILE)], [[-margin], [margin]]))

    def _upright(self, box: Array) -> Array:
        return box_around(box - self.origin, self.to_upright)


def box_around(box: Array, linear: Array) -> Array:
    """The lowest and the highest corner of a box, once it has been through a 3 x 3 matrix."""
    corners = np.array(list(product(*box.T))) @ linear.T
    return np.array([corners.min(axis=0), corners.max(axis=0)])
