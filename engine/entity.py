"""A thing in the scene: a pose, a parent and components."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar, cast

from engine.component import Component
from engine.events import Event
from engine.maths import Numbers
from engine.owner import Owner
from engine.pose import Pose
from engine.transforms import NO_PARENT
from engine.tweens import Ease, Tween, pose_tracks
from engine.waits import Scope, call_all

if TYPE_CHECKING:
    from engine.clock import Clock
    from engine.scene import Scene

C = TypeVar("C", bound=Component)

NO_TAGS: frozenset[str] = frozenset()


class Entity(Pose, Owner):
    """Made by `scene.spawn`."""

    __slots__ = (
        "__weakref__",
        "_components",
        "_dying",
        "_scope",
        "_tags",
        "is_part",
        "name",
        "number",
        "saved",
        "scene",
    )

    def __init__(self, scene: Scene, name: str, number: int) -> None:
        super().__init__(scene.transforms)
        self.scene = scene
        self.name = name
        self.number = number
        """Counts up in the order of spawning, and is never reused."""
        self.is_part = scene.attaching > 0
        """Whether a component made it while being attached, as a `Model` does its nodes, and it is still there."""
        self.saved = not self.is_part
        """Whether `scene.save` writes it. False for one that a component makes for itself."""
        self._components: list[Component] = []
        self._tags = NO_TAGS
        self._scope: Scope | None = None
        self._dying = False

    def __repr__(self) -> str:
        return f"<Entity {self.name!r}>"

    @property
    def alive(self) -> bool:
        return not self._dying

    @property
    def scope(self) -> Scope:
        self._scope = self._scope or Scope(self.scene.app.scope, closed=self._dying)
        return self._scope

    @property
    def clock(self) -> Clock:
        return self.scene.app.clock

    @property
    def tags(self) -> frozenset[str]:
        """Assign one tag or several; `entity.tags |= {"lit"}` adds one."""
        return self._tags

    @tags.setter
    def tags(self, tags: str | Iterable[str]) -> None:
        found = frozenset([tags] if isinstance(tags, str) else tags)
        if not all(isinstance(tag, str) for tag in found):
            raise TypeError(f"tags must be strings, not {tags!r}")
        self._tags = found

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
        if parent is not self._parent and not self.scene.attaching:
            self.is_part = False  # loading would not make it here
        self._parent = parent
        transforms.set_parent(self.slot, NO_PARENT if parent is None else parent.slot)

    @property
    def children(self) -> list[Entity]:
        return [self.scene.at_slot(slot) for slot in sorted(self._current().children.get(self.slot, ()))]

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(self._components)

    def find(self, name: str) -> Entity | None:
        """The oldest descendant of that name, if there is one."""
        below = map(self.scene.at_slot, self._current().with_descendants({self.slot}) - {self.slot})
        return min((other for other in below if other.name == name), key=lambda other: other.number, default=None)

    def animate(
        self,
        *,
        position: Numbers | None = None,
        rotation: Numbers | None = None,
        scale: float | Numbers | None = None,
        yaw: float | None = None,
        pitch: float | None = None,
        roll: float | None = None,
        seconds: float = 1,
        ease: Ease = "smooth",
    ) -> Tween:
        """Go smoothly to these values, in place of any earlier tween of them. The tween can be awaited."""
        given = {"position": position, "rotation": rotation, "scale": scale, "yaw": yaw, "pitch": pitch, "roll": roll}
        tracks = pose_tracks(self, {name: value for name, value in given.items() if value is not None})
        return Tween(self, tracks, seconds, ease, self.clock, self.scope)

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
            component._entity, component._is_part = self, self.scene.attaching > 0
        for index, component in enumerate(components):
            try:
                self._attach(component)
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
            self._cut_loose()
            return
        self._dying = True
        with ExitStack() as last_first:  # all of it is done, even if a script's `stop` raises
            last_first.callback(self._dismantle)
            for scope in filter(None, (self._scope, *(component._scope for component in self._components))):
                last_first.callback(scope.close)  # while `finally` blocks can still use the entity

    def _dismantle(self) -> None:
        with ExitStack() as last_first:
            last_first.callback(self._leave_scene)
            last_first.callback(self._destroy_children)  # any that a script's `stop` has hung on it
            for component in self._components:
                last_first.callback(self._detach, component)
            self._destroy_children()

    def _destroy_children(self) -> None:
        call_all(child.destroy for child in reversed(self.children))

    def _cut_loose(self) -> None:
        self.parent, self.position, self.rotation = None, self.world_position, self.world_rotation

    def _attach(self, component: Component) -> None:
        self.scene.attaching += 1
        try:
            component.attached()
        finally:
            self.scene.attaching -= 1

    def _detach(self, component: Component) -> None:
        if component._entity is self:
            with ExitStack() as last_first:
                for event in [value for value in vars(component).values() if isinstance(value, Event)]:
                    last_first.callback(event.abandon, component)
                last_first.callback(self._forget, component)
                last_first.callback(lambda: component.detached() if component._entity is self else None)
                if component._scope:
                    last_first.callback(component._scope.close)

    def _leave_scene(self) -> None:
        for child in self.children:  # one that destroys its parent as it goes itself
            child._cut_loose()
        self.scene.discard(self)
        self._current().release(self.slot)
        self._transforms = self._parent = None

    def _forget(self, component: Component) -> None:
        self._components = [other for other in self._components if other is not component]
        scope, component._entity, component._scope = component._scope, None, None
        if scope:
            scope.close()
