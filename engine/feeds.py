"""A camera's live picture, as the texture of a mesh."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.camera import Camera, picture_size

if TYPE_CHECKING:
    from engine.entity import Entity


class Feed:
    """What the entity `camera` sees, in `size` pixels. It is drawn only while a mesh that has it is in view."""

    def __init__(self, camera: Entity, size: tuple[int, int] = (640, 360)) -> None:
        self.camera, self.size = camera[Camera].entity, picture_size(size)
