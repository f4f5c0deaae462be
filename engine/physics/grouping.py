"""What an entity collides as, and with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.mesh import Drawable
from engine.model.component import Model
from engine.physics.body import Body
from engine.physics.bullet import Bullet, PhysicsError
from engine.physics.character import Character
from engine.physics.shape import Collider, Shape
from engine.physics.solid import Group, Solid

if TYPE_CHECKING:
    from engine.entity import Entity

PUSHABLE = 30  # kilograms; a heavier body stops a character


def group_of(entity: Entity) -> Group:
    body = entity.get(Body)
    if Character in entity:
        if body:
            raise PhysicsError(f"{entity!r} cannot be both a Character and a Body")
        return Group.CHARACTER
    if body and body.is_dynamic:
        if body.carried:
            return Group.LEAVING
        return Group.HEAVY if body.mass > PUSHABLE or body.app.physics.joints.of(entity) else Group.LIGHT
    return Group.KINEMATIC if body and body.kinematic else Group.STATIC


def shape_of(entity: Entity, group: Group) -> Shape | None:
    if collider := entity.get(Character) or entity.get(Collider):
        return collider.shape(dynamic=bool(group & Group.DYNAMIC))
    if Body not in entity:
        return None
    if mesh := entity.get(Drawable) or entity.get(Model):
        return mesh.shape()
    raise PhysicsError(f"the Body of {entity!r} has no shape: give the entity a mesh, a Model or a collider")


class Leaving:
    """Light bodies that were put inside a character, and pass through it until they are out."""

    def __init__(self) -> None:
        self._solids: dict[Solid, None] = {}

    def admit(self, solid: Solid, bullet: Bullet, by_id: dict[int, Solid]) -> None:
        if solid.group is Group.LIGHT and _is_inside_character(solid, bullet, by_id):
            solid.regroup(Group.LEAVING)
            self._solids[solid] = None

    def forget(self, solid: Solid) -> None:
        self._solids.pop(solid, None)

    def advance(self, bullet: Bullet, by_id: dict[int, Solid]) -> None:
        for solid in list(self._solids):
            if not _is_inside_character(solid, bullet, by_id):
                solid.regroup(Group.LIGHT)
                self.forget(solid)


def _is_inside_character(solid: Solid, bullet: Bullet, by_id: dict[int, Solid]) -> bool:
    characters = (body for body in solid.neighbours() if by_id[body].group is Group.CHARACTER)
    return any(bullet.getClosestPoints(solid.ids[0], body, 0.05) for body in characters)
