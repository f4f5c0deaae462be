"""The entities of an app."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from engine.component import Component
from engine.entity import Entity
from engine.maths import Numbers
from engine.render import rays
from engine.saving.kinds import Kinds
from engine.transforms import Transforms

if TYPE_CHECKING:
    from engine.app import App
    from engine.physics.world import Hit

Kind = TypeVar("Kind", bound=type)


class Scene:
    """`app.scene`: the entities. Iterating gives them, oldest first."""

    def __init__(self, app: App) -> None:
        self.app = app
        self.transforms = Transforms()
        self.kinds = Kinds()
        self.attaching = 0
        """How many components are within their `attached`."""
        self._entities: dict[int, Entity] = {}
        self._spawned = 0

    def spawn(
        self,
        *components: Component,
        name: str | None = None,
        parent: Entity | None = None,
        position: Numbers | None = None,
        rotation: Numbers | None = None,
        scale: float | Numbers | None = None,
        tags: str | Iterable[str] | None = None,
    ) -> Entity:
        """Make an entity. Without a name, it is called after its first component."""
        self._spawned += 1
        kind = type(components[0]).__name__ if components else "Entity"
        entity = Entity(self, f"{kind} {self._spawned}" if name is None else name, self._spawned)
        self._entities[entity.slot] = entity
        try:
            given = {"parent": parent, "position": position, "rotation": rotation, "scale": scale, "tags": tags}
            for attribute, value in given.items():
                if value is not None:
                    setattr(entity, attribute, value)
            entity.add(*components)
        except BaseException:
            entity.destroy()
            raise
        return entity

    def __iter__(self) -> Iterator[Entity]:
        """The entities, oldest first. Spawning and destroying meanwhile is safe."""
        return (entity for entity in list(self._entities.values()) if entity.alive)

    def __len__(self) -> int:
        return len(self._entities)

    def find(self, name: str) -> Entity | None:
        """The oldest entity of that name, if there is one."""
        return next((entity for entity in self._entities.values() if entity.name == name and entity.alive), None)

    def tagged(self, tag: str) -> list[Entity]:
        """The entities that have that tag, oldest first."""
        return [entity for entity in self._entities.values() if tag in entity.tags and entity.alive]

    def register(self, kind: Kind, *more: type) -> Kind:
        """Let this scene's files hold components or values of these classes. It also serves as a decorator."""
        self.kinds.register(kind)
        for other in more:
            self.kinds.register(other)
        return kind

    def save(self, path: str | PathLike[str]) -> None:
        """Write the entities as JSON. After a `SceneError`, any file that was there is as it was."""
        from engine.saving.writing import save  # which imports this module

        save(self, Path(path))

    def load(self, path: str | PathLike[str]) -> None:
        """Replace the `saved` entities with those of a file. After a `SceneError`, the scene is as it was."""
        from engine.saving.reading import load

        load(self, Path(path))

    def raycast(
        self, origin: Numbers, direction: Numbers, distance: float = 1000, ignore: Entity | None = None
    ) -> Hit | None:
        """The first mesh or splats along a ray, solid or not. `ignore` is passed through, with its descendants."""
        return rays.cast(self.app, origin, direction, distance, ignore)

    def pick(self, x: float | None = None, y: float | None = None, ignore: Entity | None = None) -> Hit | None:
        """What shows at a pixel of the window, counted from its top left; by default, in its middle."""
        return rays.pick(self.app, x, y, ignore)

    def at_slot(self, slot: int) -> Entity:
        return self._entities[slot]

    def discard(self, entity: Entity) -> None:
        """The last step of `entity.destroy()`."""
        del self._entities[entity.slot]
