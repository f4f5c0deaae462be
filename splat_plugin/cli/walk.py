"""Walk through a scan, or through the built-in one, and throw balls."""

import argparse
import os
import sys
from collections import deque
from itertools import count, cycle
from pathlib import Path

from engine import App, Body, Entity, FirstPerson, Script, Sphere
from splat_plugin import HOUSE, SplatCollider, Splats
from splat_plugin.cli.common import add_window_options, load_for_window, make_plugin, progress_bar

BALL_COLORS = ("tomato", "gold", "dodgerblue", "mediumseagreen", "orchid")
MOST_BALLS = 100
TOUR_PICTURES = 6


class Thrower(Script):
    def start(self) -> None:
        self._balls: deque[Entity] = deque()
        self._colors = cycle(BALL_COLORS)
        self.app.hud.controls["Click"] = "throw a ball"

    def update(self, dt: float) -> None:
        if self.app.input.pressed("mouse_left"):
            self.throw()

    def throw(self) -> None:
        camera = self.app.camera
        body = Body(mass=0.2, bounce=0.7, velocity=8 * camera.forward)
        ball = self.app.scene.spawn(Sphere(0.07, next(self._colors)), body, position=camera.world_position)
        self._balls.append(ball)
        if len(self._balls) > MOST_BALLS:
            self._balls.popleft().destroy()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, nargs="?", default=HOUSE)
    add_window_options(parser)


def run(arguments: argparse.Namespace) -> None:
    headless = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    title, size = f"{arguments.scan.name} - Splatwalk", tuple(arguments.size)
    plugins = [make_plugin(arguments)]
    with App(plugins, headless=headless, title=title, size=size, fullscreen=arguments.fullscreen) as app:
        splats = Splats(load_for_window(arguments.scan, arguments.level), up=arguments.up)
        with progress_bar("Making it walkable") as progress:
            app.scene.spawn(splats, SplatCollider(progress=progress), name="scan")
            player = app.scene.spawn(FirstPerson(), Thrower(), name="player")
            app.step()
        if headless:
            _tour(app, player)
        else:
            app.run()


def _tour(app: App, player: Entity) -> None:
    folder = next(path for number in count() if not (path := Path(f"tour-{number}" if number else "tour")).exists())
    folder.mkdir()
    with progress_bar("Drawing a tour") as progress:
        for number in range(TOUR_PICTURES):
            player[Thrower].throw()
            app.step(0.25)
            app.capture().save(folder / f"{number}.png")
            player.yaw -= 360 / TOUR_PICTURES
            progress((number + 1) / TOUR_PICTURES)
    print(f"There is no display, so here is a tour in {TOUR_PICTURES} pictures: {folder.resolve()}")
