"""The classes that a scene file may name."""

import engine
from engine.component import Component
from engine.saving.errors import SceneError

ENGINE_VALUES = ("Feed", "Material", "Texture")  # what the engine's components hold, beyond plain data


class Kinds:
    """The engine's public components, and any class that was registered."""

    def __init__(self) -> None:
        self._registered: dict[str, type] = {}

    def register(self, kind: type) -> None:
        if not isinstance(kind, type):
            raise TypeError(f"register takes classes, not {kind!r}")
        other = self._registered.get(kind.__name__, kind)
        if other.__module__ != kind.__module__:  # from the same one, it is a script that was run again
            raise ValueError(f"a class called {kind.__name__} is registered already, from {other.__module__}")
        self._registered[kind.__name__] = kind

    def named(self, name: str) -> type:
        if kind := self._registered.get(name):
            return kind
        kind = getattr(engine, name) if name in engine.__all__ else None
        if isinstance(kind, type) and (issubclass(kind, Component) or name in ENGINE_VALUES):
            return kind
        raise SceneError(f"{name} is not registered: add its plugin to the app, or call scene.register({name})")

    def name_of(self, kind: type) -> str:
        if (known := self.named(kind.__name__)) is not kind:
            raise SceneError(f"its name is taken by the {kind.__name__} of {known.__module__}: register or rename it")
        return kind.__name__
