"""All the terrains of a scene, and the bodies that are held still until their ground has come."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from pyglm import glm

from engine.maths import Array
from engine.physics.character import Character
from engine.physics.paving import SURROUNDINGS, Paving
from engine.physics.solid import Placing, Solid

if TYPE_CHECKING:
    from engine.physics.roster import Roster

STILL = glm.dvec3(), glm.dvec3()


class Terrains(dict[int, Paving]):
    """By the slot of their entity. A body at rest needs no ground, so a trail of them holds no memory."""

    def __init__(self) -> None:
        super().__init__()
        self._held: list[tuple[Solid, Placing, tuple[glm.dvec3, glm.dvec3]]] = []
        self._resting: list[Solid] = []

    def lack(self, point: Iterable[float]) -> bool:
        """Whether there may be ground at a point that has not arrived."""
        return any(paving.lacks(point) for paving in self.values())

    def surround(self, points: Array) -> bool:
        """Whether the ground around the points has arrived. If physics is patient, it waits for that."""
        arrived = [paving.complete(paving.near(points, SURROUNDINGS)) for paving in self.values()]
        return all(arrived)

    def solids_around(self, points: Array) -> list[Solid]:
        self.surround(points)
        squares = (one.laid.get(square, ()) for one in self.values() for square in one.near(points, SURROUNDINGS))
        return [solid for solids in squares for solid in solids]

    def starts(self) -> Array | None:
        """Points in the world near which to look for a place to stand, or None if they are still to come."""
        known = [starts for paving in self.values() if (starts := paving.starts()) is not None]
        return np.concatenate([np.empty((0, 3)), *known]) if len(known) == len(self) else None

    def review(self, characters: Roster, bodies: Roster, dt: float) -> None:
        walkers = ((solid.position, solid.entity[Character]) for solid in characters.solids)
        movers = [(*feet, *walker.wish.tolist(), walker.radius) for feet, walker in walkers]
        self._resting = []
        for solid in bodies.solids:
            if (motion := solid.motion()) == STILL:
                self._resting.append(solid)
            else:
                movers.append((*solid.mass_pose()[0], *motion[0], solid.form.reach))
        rows = np.reshape(movers, (-1, 7))
        for paving in self.values():
            paving.review(rows[:, :3], rows[:, 3:6], rows[:, 6], len(characters.solids), dt)

    def hold(self, bodies: Roster, dt: float) -> None:
        """Before a step: note the bodies that it would take over missing ground."""
        if all(paving.has_all_needed for paving in self.values()):
            return
        for solid in bodies.solids:
            centre, motion = solid.mass_pose()[0], solid.motion()
            if motion != STILL and (self.lack(centre) or self.lack(centre + 2 * dt * motion[0])):
                self._held.append((solid, solid.pose(), motion))

    def put_back(self) -> bool:
        """After a step: undo it for those. True if there were any."""
        held, self._held = self._held, []
        for solid, pose, motion in held:
            solid.place(*pose)
            solid.set_motion(*motion)
        return bool(held)

    def resting_on_nothing(self) -> list[Solid]:
        """The bodies that sleep where the ground has been taken up."""
        resting = (solid for solid in self._resting if solid.exists and solid.motion() == STILL)
        return [solid for solid in resting if self.lack(solid.mass_pose()[0])]
