"""All that a collider depends on."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from engine import Array
from splat_plugin.boxes import Boxes
from splat_plugin.cloud import SplatCloud


@dataclass(frozen=True, eq=False)
class Recipe:
    cloud: SplatCloud
    righting: Array
    """3 x 3, from the cloud to the entity's frame, which the boxes and the result are in."""
    to_upright: Array
    """3 x 3, from the cloud to a frame with y up and in metres, where the sizes of doors and floaters are known."""
    boxes: Boxes
    convex: bool
    square: Array | None = None
    """If it is one tile of many: the lowest and highest x and z to keep, in the upright frame."""

    @property
    def offset(self) -> Array:
        """Of the cloud's origin. The result leaves it out, to stay small enough for float32."""
        return np.asarray(self.righting @ self.cloud.origin)

    @cached_property
    def settings(self) -> bytes:
        numbers = self.righting, self.to_upright, self.boxes.crop - self.offset, self.boxes.erase - self.offset
        return as_key(*numbers) + bytes([self.convex])

    def keeps(self, points: Array, slack: float = 0) -> Array:
        """Whether each point, in the cloud's frame, passes the boxes. `slack` metres widen the crop."""
        if not len(self.boxes.erase) and np.isinf(self.boxes.crop).all():
            return np.ones(len(points), bool)
        widening = np.array([[-slack], [slack]]) / np.cbrt(abs(np.linalg.det(self.to_upright)))
        return Boxes(self.boxes.crop + widening, self.boxes.erase).keeps(points @ self.righting.T + self.offset)

    def digest(self) -> str:
        digest = hashlib.sha256(code() + self.settings)
        for array in self.cloud.centers, self.cloud.scales, self.cloud.rotations, self.cloud.opacities:
            digest.update(array.data)
        return digest.hexdigest()[:40]


def as_key(*arrays: Array) -> bytes:
    return b"".join((array.round(6) + 0.0).tobytes() for array in arrays)


@cache
def code() -> bytes:
    """So that no release reads what another one built."""
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
