"""Tells bodies that have a handler what they have begun to touch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.maths import Numbers, vector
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
            points: dict[Entity, list[tuple[float, float, Numbers, Numbers]]] = {}
            for own in body.solid.ids if body.solid else ():
                for _, _, other, _, _, _, point, normal, gap, force, *_ in bullet.getContactPoints(own):
                    entity = solids[other].entity
                    # Sweeping also leaves points, with neither force nor overlap, for hits still to come.
                    if force > 0 or gap < (PARTED if entity in before else 0):
                        points.setdefault(entity, []).append((force, -gap, point, normal))
            self._touching[body] = set(points)
            for entity, touches in points.items():
                if entity not in before:
                    _, _, point, normal = max(touches)
                    impulse = dt * sum(force for force, *_ in touches)
                    begun.append((body, Contact(entity, vector(point), vector(normal), impulse)))
        return begun
