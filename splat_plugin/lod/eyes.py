"""How much a node of a tree matters: its size in pixels, less where it is out of view."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from engine import Array
from splat_plugin.lod.cover import Cover

if TYPE_CHECKING:
    from engine import Lens

Judge: TypeAlias = Callable[[Array, Array, Array, Array | None], Array]
"""Gives priorities for (3, N) centres, the sizes of their splats, their radii, and any (3, N) halves of their boxes."""


class Foveation(NamedTuple):
    falloff: float
    """Detail is divided by one more than this, for each radian out of view."""
    least: float


STEADY = Foveation(falloff=25, least=0.08)
MOVING = Foveation(falloff=5, least=0.15)
"""The camera is then likely to turn before the next cut comes."""
NONE_IN_VIEW = Foveation(falloff=1e6, least=1 / 32)
"""What is out of view is then there only for light and shadows."""


class Eye(NamedTuple):
    """A view, in the frame of one tree."""

    rows: Array
    """(7, 4): to a point's place in view space, and its distances within the four sides of the view."""
    stretch: float
    focal: float
    orthographic: bool
    foveation: Foveation
    picture_area: float
    """At a depth of one metre."""
    cover: Cover | None = None

    @classmethod
    def of(cls, to_view: Array, lens: Lens, bias: float, foveation: Foveation) -> Eye:
        rows = np.concatenate([to_view[:3], lens.planes()[:4] @ to_view]).astype(np.float32)
        stretch = float(np.sqrt(np.square(to_view[:3, :3]).sum(axis=0).max()))
        return cls(
            rows, stretch, max(lens.focal) * bias, lens.orthographic, foveation, prod(lens.size) / prod(lens.focal)
        )

    def add_to(self, cover: Cover, centres: Array, areas: Array) -> None:
        seen = self.rows[:, :3] @ centres + self.rows[:, 3:]
        cover.add(seen, areas * (self.stretch**2 / self.picture_area) / (seen[2] * seen[2] + 1e-20))

    def __call__(self, centres: Array, sizes: Array, radii: Array, halves: Array | None) -> Array:
        seen = self.rows[:, :3] @ centres
        seen += self.rows[:, 3:]
        radii, distances = radii * np.float32(self.stretch), np.sqrt(np.einsum("kn,kn->n", seen[:3], seen[:3]))
        outside = -seen[3:].min(axis=0) - radii
        pixels = sizes * np.float32(self.focal * self.stretch)
        if self.orthographic:
            # With no angles to go by, what is far beside the view is taken to be that far away.
            aside = np.maximum(outside, 0)
            return np.asarray(pixels / (1 + aside * np.float32(self.focal * self.foveation.falloff / 1000)))
        if halves is None:
            depths = np.maximum(-seen[2], 0.7 * distances) - radii / 4
        else:
            eye = -np.linalg.pinv(self.rows[:3, :3]) @ self.rows[:3, 3:]
            depths = np.linalg.norm(np.maximum(np.abs(eye - centres) - halves, 0), axis=0) * self.stretch
        angles = np.maximum(outside, 0) / (distances + 1e-20)
        shares = np.maximum(1 / (1 + angles * np.float32(self.foveation.falloff)), np.float32(self.foveation.least))
        if self.cover and halves is None:
            shares = np.minimum(shares, self.cover.shares(seen, -seen[2] - radii / 2))
        return np.asarray(pixels * shares / np.maximum(depths, radii / 16 + 1e-20))


def best_of(eyes: list[Eye]) -> Judge:
    return lambda *nodes: reduce(np.maximum, [eye(*nodes) for eye in eyes])
