"""Runs a game's script as it is, with no window, and plays it with the keys and the mouse alone."""

import sys
from functools import partialmethod

import numpy as np

from engine import App, Character, FirstPerson
from splat_plugin import SplatPlugin

SIZE = 640, 360


def without_window(patch):
    """From now on every app is headless, and `run` leaves the playing to the test."""
    make = App.__init__
    patch.setattr(
        App, "__init__", lambda *given, **options: make(*given, **{"size": SIZE} | options | {"headless": True})
    )
    patch.setattr(App, "run", lambda app: None)
    # "auto" picks by timing, and the routes' fast pictures are not quite alike.
    patch.setattr(SplatPlugin, "__init__", partialmethod(SplatPlugin.__init__, route="worker"))


def run_script(patch, source, *arguments, name="game.py"):
    """Gives the script's variables."""
    without_window(patch)
    patch.setattr(sys, "argv", [name, *map(str, arguments)])
    names = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), names)
    return names


class Player:
    def __init__(self, app):
        self.app, self.input = app, app.input
        self.body = next(entity for entity in app.scene if FirstPerson in entity)

    def reads(self, words):
        return any(words in getattr(widget, "text", "") for widget in self.app.hud.widgets if widget.visible)

    def wait(self, condition, seconds=10):
        deadline = self.app.time + seconds
        while not (result := condition()):
            assert self.app.time < deadline, "it never happened"
            self.app.step()
        return result

    def tap(self, key):
        self.input.press(key)
        self.input.release(key)
        self.app.step()

    def click(self, button):
        self.input.mouse_position = self.app.hud.middle_of(button)
        self.tap("mouse_left")

    def aim(self, point):
        x, y, z = point - self.app.camera.world_position
        left = (np.degrees(np.arctan2(-x, -z)) - self.body.yaw + 180) % 360 - 180
        up = np.degrees(np.arctan2(y, np.hypot(x, z))) - self.app.camera.pitch
        self.input.move_mouse(-left / self.input.sensitivity, -up / self.input.sensitivity)
        self.app.step()

    def walk_straight(self, goal, within=0.005, until=lambda: False):
        def arrived():
            self.input.press("w", min(1, 5 * away()))  # easing off, as on a stick
            self.aim(np.array([goal[0], self.app.camera.world_position.y, goal[2]]))
            return until() or away() < within

        def away():
            return np.linalg.norm((goal - self.body.position)[::2])

        self.wait(arrived)
        self.input.release("w")

    def walk(self, goal, within=0.005):
        """Round whatever is in the way."""
        legs = self.body[Character]
        route = legs.floors().route(self.body.position, goal, legs.radius)
        for point in route[np.linalg.norm(route - goal, axis=1) > within][::3]:
            self.walk_straight(point, 0.3)
        self.walk_straight(goal, within)
        self.app.step()
