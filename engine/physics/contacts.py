"""Tells bodies that have a handler what they have begun to touch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.maths import vector
from engine.physics.body import Body, Contact
from engine.physics.bullet import Bullet

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.solid import Solid

PARTED = 0.02  # metres; a rolling ball hops less than this, and is not news each time it lands


class Contacts:
    def __init__(self) -> None:
        self._touching: dict[Body, set[Entity]] = {}

    def watch(self, body: Body) -> None:
        self._touching.setdefault(body, set())

    def forget(self, body: Body) -> None:
        self._touching.pop(body, None)

    def find(self, bullet: Bullet, solids: dict[int, Solid], dt: float) -> list[tuple[Body, Contact]]:
        begun = []
        for body, before in self._touching.items():
            touching: set[Entity] = set()
            new: dict[Entity, Contact] = {}
            for own in body.solid.ids if body.solid else ():
                for _, _, other_id, _, _, _, point, normal, gap, force, *_ in bullet.getContactPoints(own):
                    other = solids[other_id].entity
                    if gap <= (PARTED if other in before else 0) or force > 0:
                        touching.add(other)
                        if other not in before:
                            if gap > PARTED and (nearest := bullet.getClosestPoints(own, other_id, 2 * gap + 1)):
                                # Sweeping foresaw this hit, and gave the centre of a body for its point.
                                point = min(nearest, key=lambda near: near[8])[6]
                            impulse = force * dt + (new[other].impulse if other in new else 0)
                            new[other] = Contact(other, vector(point), vector(normal), impulse)
            self._touching[body] = touching
            begun += [(body, contact) for contact in new.values()]
        return begun
