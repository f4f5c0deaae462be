"""The base of everything that an entity can carry."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from engine.app import App
    from engine.entity import Entity

T = TypeVar("T")


class Component:
    """Override the three hooks to join a system of the engine, or of a plugin."""

    _entity: Entity | None = None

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
