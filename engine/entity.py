"""A thing in the scene: a pose, a parent and components."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar, cast

from engine.component import Component
from engine.pose import Pose
from engine.transforms import NO_PARENT

if TYPE_CHECKING:
    from engine.scene import Scene

C = TypeVar("C", bound=Component)


class Entity(Pose):
    """Made by `scene.spawn`."""

    __slots__ = ("__weakref__", "_components", "_dying", "name", "number", "scene")

    def __init__(self, scene: Scene, name: str, number: int) -> None:
        super().__init__(scene.transforms)
        self.scene = scene
        self.name = name
        self.number = number
        """Counts up in the order of spawning, and is never reused."""
        self._components: list[Component] = []
        self._dying = False

    def __repr__(self) -> str:
        return f"<Entity {self.name!r}>"

    @property
    def alive(self) -> bool:
        return not self._dying

    @property
    def parent(self) -> Entity | None:
        """Assigning it keeps the local pose, so the entity moves in the world."""
        return cast("Entity | None", self._parent)

    @parent.setter
    def parent(self, parent: Entity | None) -> None:
        transforms = self._current()
        if parent is not None:
            if parent._current() is not transforms:
                raise ValueError(f"{parent!r} belongs to another app")
            if parent.slot in transforms.with_descendants({self.slot}):
                raise ValueError(f"{self!r} cannot be its own ancestor")
        self._parent = parent
        transforms.set_parent(self.slot, NO_PARENT if parent is None else parent.slot)

    @property
    def children(self) -> list[Entity]:
        return [self.scene.at_slot(slot) for slot in sorted(self._current().children.get(self.slot, ()))]

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(self._components)

    def get(self, kind: type[C]) -> C | None:
        """The first component that is a `kind`, if there is one."""
        for component in self._components:
            if isinstance(component, kind):
                return component
        return None

    def __getitem__(self, kind: type[C]) -> C:
        component = self.get(kind)
        if component is None:
            raise KeyError(f"{self!r} has no {kind.__name__}")
        return component

    def __contains__(self, kind: type[Component]) -> bool:
        return self.get(kind) is not None

    def add(self, *components: Component) -> None:
        """Attach all of `components`, or none. An entity takes one of each class."""
        self._current()
        kinds = [type(component) for component in (*self._components, *components)]
        for component in components:
            if not isinstance(component, Component):
                raise TypeError(f"{component!r} is not a component, such as Box()")
            if component.is_attached:
                raise ValueError(f"this {type(component).__name__} is already on {component.entity!r}")
            if kinds.count(type(component)) > 1:
                raise ValueError(f"{self!r} can have only one {type(component).__name__}")
        self._components += components
        for component in components:
            component._entity = self
        for index, component in enumerate(components):
            try:
                component.attached()
            except BaseException:
                for refused in components[index:]:
                    self._forget(refused)
                for accepted in components[:index]:
                    self.remove(accepted)
                raise

    def remove(self, which: Component | type[Component]) -> None:
        component = self[which] if isinstance(which, type) else which
        if component._entity is not self:
            raise KeyError(f"that {type(component).__name__} is not on {self!r}")
        self._detach(component)

    def destroy(self) -> None:
        """Take the entity and its descendants out of the scene. `app.camera` is spared, and stays put."""
        if self._dying:
            return
        if self is self.scene.app.camera:
            position, rotation = self.world_position, self.world_rotation
            self.parent, self.position, self.rotation = None, position, rotation
            return
        self._dying = True
        with ExitStack() as last_first:  # all of it is done, even if a script's `stop` raises
            last_first.callback(self._leave_scene)
            for component in self._components:
                last_first.callback(self._detach, component)
            for child in self.children:
                last_first.callback(child.destroy)

    def _detach(self, component: Component) -> None:
        if component._entity is self:
            try:
                component.detached()
            finally:
                self._forget(component)

    def _leave_scene(self) -> None:
        self.scene.discard(self)
        self._current().release(self.slot)
        self._transforms = self._parent = None

    def _forget(self, component: Component) -> None:
        self._components = [other for other in self._components if other is not component]
        component._entity = None
