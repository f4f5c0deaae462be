"""What the player has made of a game, and finds again after a reload."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.camera import Camera
from engine.controls import Orbit
from engine.first_person import FirstPerson

if TYPE_CHECKING:
    from engine.app import App


class Place:
    """Of one app, from before its first frame. It keeps nothing of the app alive."""

    def __init__(self, app: App) -> None:
        self._start = _read(app)
        self.size, self.steers = app.display.wanted_size, app.input.mouse_captured
        self.note(app)

    def note(self, app: App) -> None:
        self._now = _read(app)
        self._stance = player.stance if (player := _player(app)) else None

    def follow(self, old: Place, app: App) -> None:
        """An edit of the script wins over what the player did, except that a walker always stays."""
        for group, attributes in _attributes(app).items():
            is_edited = group not in old._start or not all(map(np.array_equal, old._start[group], self._start[group]))
            if group in old._now and not is_edited:
                for (owner, name), value in zip(attributes, old._now[group], strict=True):
                    setattr(owner, name, value)
        if old._stance and (player := _player(app)):
            player.resume(old._stance)


def _read(app: App) -> dict[str, list[Any]]:
    return {group: [copy(getattr(*one)) for one in attributes] for group, attributes in _attributes(app).items()}


def _attributes(app: App) -> dict[str, list[tuple[object, str]]]:
    """In groups that are carried over whole or not at all."""
    camera, hud = app.camera, app.hud
    singles = (app.input, "mouse_captured"), (app.display, "fullscreen"), (hud, "visible"), (hud, "detailed")
    groups: dict[str, list[tuple[object, str]]] = {name: [(owner, name)] for owner, name in singles}
    view: list[tuple[object, str]] = [(camera, "position"), (camera, "rotation"), (camera[Camera], "ortho_height")]
    if orbit := camera.get(Orbit):
        groups["orbit"] = [*view, (orbit, "target"), (orbit, "distance")]
    elif not _player(app):
        groups["camera"] = view
    return groups


def _player(app: App) -> FirstPerson | None:
    return app.camera.parent.get(FirstPerson) if app.camera.parent else None
