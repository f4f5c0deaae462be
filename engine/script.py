"""Behaviour that users write, and the errors that it raises."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path
from typing import Any

from engine.component import Component


class Script(Component):
    """Subclass it and override any of the four methods. `self.entity` and `self.app` are at hand."""

    def start(self) -> None:
        """Once, before the first update."""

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


class ScriptError(Exception):
    """A script or handler raised. The message says where, and `__cause__` is the exception."""

    @classmethod
    def blame(cls, culprit: str, error: Exception) -> ScriptError:
        if isinstance(error, ScriptError):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        outside_engine = [frame for frame in frames if not _is_under(frame, Path(__file__).parent)] or frames
        libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
        own = [frame for frame in outside_engine if not any(_is_under(frame, path) for path in libraries)]
        frame = own[-1] if own else outside_engine[0]
        blamed = cls(f"{culprit} failed at {frame.filename}, line {frame.lineno}: {error!r}")
        blamed.__cause__ = error
        return blamed


def _is_under(frame: traceback.FrameSummary, folder: Path) -> bool:
    return Path(frame.filename).is_relative_to(folder)


class Scripts:
    """Runs the scripts of a scene. Each is visited only for the methods that it overrides."""

    def __init__(self) -> None:
        # By id, as a script that is a dataclass cannot be hashed.
        self._new: dict[int, Script] = {}
        self._running: dict[str, dict[int, Script]] = {"fixed_update": {}, "update": {}, "stop": {}}

    def add(self, script: Script) -> None:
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
                self._call(script, method, dt)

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
        self._call(script, "start")
        for method, scripts in self._running.items():
            if script.is_attached and getattr(type(script), method) is not getattr(Script, method):
                scripts[id(script)] = script

    @staticmethod
    def _call(script: Script, method: str, *arguments: Any) -> None:
        entity = script._entity
        try:
            getattr(script, method)(*arguments)
        except Exception as error:
            raise ScriptError.blame(f"{type(script).__name__}.{method} of {entity!r}", error)  # noqa: B904
