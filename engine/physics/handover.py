"""Gives pybullet the triangles of large colliders over several frames, so that a window does not stall."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.maths import Array
from engine.physics.bullet import Bullet
from engine.physics.form import Piece
from engine.physics.shape import Shape
from engine.physics.solid import stretch_of

if TYPE_CHECKING:
    from engine.entity import Entity


class Handover:
    def __init__(self) -> None:
        self._begun: dict[Entity, tuple[Shape, Array, list[Piece]]] = {}

    def shape_of(self, entity: Entity) -> Shape | None:
        """The one that is being handed over, unless the entity has been scaled since."""
        shape, stretch, _ = self._begun.get(entity, (None, 0, None))
        return shape if shape and np.abs(stretch_of(entity) - stretch).max() < 1e-6 else None

    def is_done(self, bullet: Bullet, entity: Entity, shape: Shape) -> bool:
        """Whether no more than one piece is left. If more is, it begins or goes on."""
        pieces = bullet.form(shape, stretch := stretch_of(entity), dynamic=False).pieces
        left = [piece for piece in pieces if bullet.lacks_surface(piece)]
        self._begun[entity] = shape, stretch, left
        return len(left) <= 1

    def advance(self, bullet: Bullet) -> None:
        """A frame's share."""
        if left := next((left for _, _, left in self._begun.values() if left), None):
            bullet.shape(left.pop())

    def forget(self, entity: Entity) -> None:
        self._begun.pop(entity, None)

    def __bool__(self) -> bool:
        return bool(self._begun)
