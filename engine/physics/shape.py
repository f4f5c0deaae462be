"""What an entity collides as."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.component import Component
from engine.geometry import Geometry
from engine.maths import Triple

if TYPE_CHECKING:
    from engine.physics.terrain import Terrain


@dataclass(frozen=True)
class Shape:
    """Triangles in the entity's frame. A dynamic body collides as their convex hull."""

    geometry: Geometry
    extent: Triple = (1, 1, 1)
    """Multiplies the geometry."""
    offset: Triple = (0, 0, 0)
    """Is then added to it."""
    guards_edges: bool = False
    """Whether a character that stands on it is kept from walking off where there is no floor."""


class Physical(Component):
    """A component that bears on its entity's solid, which is made anew whenever it changes."""

    def attached(self) -> None:
        self.app.physics.reshape(self.entity)

    def changed(self, setting: str) -> None:
        self.app.physics.reshape(self.entity)

    def detached(self) -> None:
        self.app.physics.reshape(self.entity)


class Collider(Physical):
    """Gives its entity a shape, in place of any mesh's. Without a `Body`, the entity is static."""

    def ready(self, dynamic: bool) -> bool:
        """Whether `shape` would return at once. Until then, a window goes on drawing and physics holds still."""
        return True

    def abandon(self) -> None:
        """The app is closing before it was ready: stop any work in the background."""

    def terrain(self) -> Terrain | None:
        """For an entity that is not dynamic, it takes the place of `shape`, if the whole is too large to hold."""
        return None

    def shape(self, dynamic: bool) -> Shape | None:
        """Called when physics first needs it, and again if the entity's scale or settings change."""
        raise NotImplementedError
