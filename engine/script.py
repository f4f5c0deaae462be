"""Behaviour that users write."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from engine.blame import ScriptError as ScriptError
from engine.component import Component
from engine.tasks import Task


class Script(Component):
    """Subclass it and override any of the four methods. `self.entity` and `self.app` are at hand."""

    def start(self) -> Awaitable[None] | None:
        """Once, before the first update. If it is `async`, it goes on as a task until the script is removed."""
        return None

    def fixed_update(self, dt: float) -> None:
        """Before each physics step."""

    def update(self, dt: float) -> None:
        """Once a frame."""

    def stop(self) -> None:
        """Once, when a started script is removed, its entity destroyed or the app closed."""

    def attached(self) -> None:
        self.app.scripts.add(self)

    def detached(self) -> None:
        self.app.scripts.remove(self)


class Scripts:
    """Runs the scripts of a scene. Each is visited only for the methods that it overrides."""

    def __init__(self) -> None:
        self.on_error: Callable[[ScriptError], None] | None = None
        """If set, it is told of a script that fails in `run`, and the others go on."""
        # By id, as a script that is a dataclass cannot be hashed.
        self._new: dict[int, Script] = {}
        self._running: dict[str, dict[int, Script]] = {"fixed_update": {}, "update": {}, "stop": {}}

    def add(self, script: Script) -> None:
        for method in self._running:
            if inspect.iscoroutinefunction(getattr(script, method)):
                raise TypeError(
                    f"{type(script).__name__}.{method} cannot be async: of a Script's methods, only start can"
                )
        self._new[id(script)] = script

    def remove(self, script: Script) -> None:
        self._new.pop(id(script), None)
        stops = id(script) in self._running["stop"]
        for scripts in self._running.values():
            scripts.pop(id(script), None)
        if stops:
            self._call(script, "stop")

    def run(self, method: str, dt: float) -> None:
        while self._new:
            self._start(self._new.pop(next(iter(self._new))))
        scripts = self._running[method]
        for key, script in list(scripts.items()):
            if key in scripts:
                try:
                    self._call(script, method, dt)
                except ScriptError as error:
                    if self.on_error is None:
                        raise
                    self.on_error(error)

    def stop_all(self) -> None:
        """Every script is stopped, even if one fails. The first failure is then raised."""
        failures = []
        while self._running["stop"]:
            try:
                self.remove(next(reversed(self._running["stop"].values())))
            except ScriptError as failure:
                failures.append(failure)
        for scripts in self._new, *self._running.values():
            scripts.clear()
        if failures:
            raise failures[0]

    def _start(self, script: Script) -> None:
        scope = script.scope
        name = f"{type(script).__name__}.start of {script.entity!r}"
        if inspect.iscoroutine(outcome := self._call(script, "start")):
            Task(outcome, [scope], name)
        for method, scripts in self._running.items():
            if script.is_attached and getattr(type(script), method) is not getattr(Script, method):
                scripts[id(script)] = script

    @staticmethod
    def _call(script: Script, method: str, *arguments: Any) -> object:
        entity = script._entity
        try:
            return getattr(script, method)(*arguments)
        except Exception as error:
            raise ScriptError.blame(f"{type(script).__name__}.{method} of {entity!r}", error)  # noqa: B904
