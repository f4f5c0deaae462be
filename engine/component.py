"""The base of everything that an entity can carry."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from engine.tweens import Ease, Tween, setting_track
from engine.waits import Scope

if TYPE_CHECKING:
    from engine.app import App
    from engine.entity import Entity

T = TypeVar("T")


class Component:
    """Override the three hooks to join a system of the engine, or of a plugin."""

    also_saved: ClassVar[tuple[str, ...]] = ()
    """Attributes for a scene file to hold, beyond the constructor's parameters and the `Setting`s."""

    _is_part = False  # whether another component added it, while being attached
    _entity: Entity | None = None
    _scope: Scope | None = None

    @property
    def entity(self) -> Entity:
        if self._entity is None:
            raise RuntimeError(f"this {type(self).__name__} is on no entity: spawn it first")
        return self._entity

    @property
    def app(self) -> App:
        return self.entity.scene.app

    @property
    def is_attached(self) -> bool:
        return self._entity is not None

    @property
    def scope(self) -> Scope:
        """What ends when it leaves its entity. One that serves an app with no entity, as music does, has the app's."""
        if not self.is_attached:
            return self.app.scope
        self._scope = self._scope or Scope(self.app.scope, closed=not self.entity.alive)
        return self._scope

    def animate(self, *, seconds: float = 1, ease: Ease = "smooth", **settings: Any) -> Tween:
        """Take settings that are numbers or colours smoothly to these values. The tween can be awaited."""
        tracks = {}
        for name, value in settings.items():
            if not isinstance(setting := getattr(type(self), name, None), Setting):
                raise TypeError(f"{type(self).__name__} has no setting {name!r} to animate")
            tracks[name] = setting_track(name, getattr(self, name), setting._check(value, name))
        return Tween(self, tracks, seconds, ease, self.app.clock, self.scope)

    def to_saved(self) -> dict[str, Any]:
        """What a scene file is to hold of it."""
        from engine.saving import fields  # which imports this module

        return fields.read(self)

    @classmethod
    def from_saved(cls, values: dict[str, Any]) -> Self:
        """Make one from what `to_saved` gave."""
        from engine.saving import fields

        return fields.build(cls, values)

    def attached(self) -> None:
        """The component has joined `self.entity`, with any others of the same call."""

    def changed(self, setting: str) -> None:
        """The `Setting` of that name was assigned while the component was attached."""

    def detached(self) -> None:
        """The component is about to leave `self.entity`."""


class Setting(Generic[T]):
    """An attribute of a component that is checked when assigned, and takes effect at once."""

    def __init__(self, check: Callable[[Any, str], T]) -> None:
        self._check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    if TYPE_CHECKING:  # without it, Python reads the component's own attribute, and five times as fast

        def __get__(self, component: Component | None, owner: type) -> T: ...

    def __set__(self, component: Component, value: Any) -> None:
        vars(component)[self._name] = self._check(value, self._name)
        if component.is_attached:
            component.changed(self._name)
