"""What is under a character's feet, and how it is kept from walking off the edge of a scan."""

from __future__ import annotations

from math import cos, radians
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.maths import Array
from engine.physics.solid import Group, Solid

if TYPE_CHECKING:
    from engine.physics.character import Character

UP, LEVEL = np.array([0.0, 1, 0]), np.array([1.0, 0, 1])
SOLE = np.array([(0, 0, 0), *((0.7 * np.cos(a), 0, 0.7 * np.sin(a)) for a in np.arange(8) * np.pi / 4)])
"""Where the rays go down, in radii from the centre."""
_SOLE_ROWS = SOLE.tolist()
LONGEST_DROP = 1.5  # metres
LONGEST_NEW_DROP = 0.5  # below anywhere it has been; the stray splats around a scan lie lower than its floor


def probe(character: Character, feet: Array, below: float, groups: Group) -> Any:
    """pybullet's results for rays from a step above the sole to `below` it."""
    (x, y, z), radius = feet.tolist(), character.radius
    top, bottom = y + character.step_height, y - max(below, 0)
    starts = [(x + across * radius, top, z + along * radius) for across, _, along in _SOLE_ROWS]
    ends = [(x, bottom, z) for x, _, z in starts]
    return character.app.physics.bullet.rayTestBatch(starts, ends, collisionFilterMask=groups)


class EdgeGuard:
    """Acts only while the last ground that the character stood on guards its edges."""

    def __init__(self, character: Character) -> None:
        self._character = character
        self._ground: Solid | None = None
        self._stood: Array | None = None
        self._lowest_stood = np.inf
        self._walked_to: Array = np.zeros(3)
        self._leapt = self._cut_off = False

    def start_from(self, feet: Array, left_at: Array) -> None:
        """Let go if the program has moved the character, or has taken its ground away."""
        if np.abs(feet - left_at).max() > 1e-3 or not (self._ground and self._ground.exists):
            self._stood, self._lowest_stood = None, np.inf

    def hold(self, start: Array, feet: Array) -> Array:
        """Slide along an edge that has no floor beyond it, as if a rail stood there."""
        if self._stood is None:
            return feet
        held = self._footing(feet, self._stood)
        if held.sum() > len(SOLE) / 2 or held.sum() >= (before := max(1, self._footing(start, self._stood).sum())):
            return feet
        outward = SOLE[~held].sum(axis=0)
        along: Array = feet - outward * max(0, (feet - start) @ outward) / max(outward @ outward, 1e-9)
        if self._footing(along, self._stood).sum() >= min(before, len(SOLE) / 2):
            return along
        return np.asarray(start * LEVEL + feet * UP)

    def rescue(self, feet: Array, support: Solid | None, perched: bool) -> Array:
        """Note where it stands. If it has slipped past an edge all the same, give where it stood last."""
        if support and not support.guards_edges:
            self._stood, self._lowest_stood = None, np.inf
        elif self._stood is not None and feet[1] < self._lowest(self._stood) - self._character.step_height:
            return self._stood
        elif support and not perched:
            self._ground, self._stood = support, feet
            self._descend(feet)
        else:
            self._leapt = True
        return feet

    def _descend(self, feet: Array) -> None:
        """Only floor that could be walked to leads further down: not what lies beyond a railing that it leapt."""
        if self._lowest_stood == np.inf:
            self._walked_to, self._leapt, self._cut_off = feet, False, False
        if self._leapt and feet[1] < self._lowest_stood - self._character.step_height / 2:
            self._leapt, self._cut_off = False, not self._character.floors().joins(self._walked_to, feet)
        if not (self._leapt or self._cut_off):
            self._walked_to, self._lowest_stood = feet, min(self._lowest_stood, feet[1])

    def _lowest(self, stood: Array) -> float:
        return float(max(stood[1] - LONGEST_DROP, self._lowest_stood - LONGEST_NEW_DROP))

    def _footing(self, feet: Array, stood: Array) -> Array:
        """Which rays find something that is not a steep way down."""
        character = self._character
        gentle, a_step_down = cos(radians(character.max_slope)), stood[1] - character.step_height
        rays = probe(character, feet, feet[1] - self._lowest(stood), Group.OBSTACLE)
        return np.array([body >= 0 and (at[1] > a_step_down or normal[1] > gentle) for body, _, _, at, normal in rays])
