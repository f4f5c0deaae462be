"""Walk through a scan, or through the built-in one, and throw balls."""

import argparse
import os
import sys
from collections import deque
from itertools import count, cycle
from pathlib import Path

import numpy as np

from engine import Array, Body, Entity, FirstPerson, Script, Sphere, transform_points
from splat_plugin import HOUSE, SplatCollider
from splat_plugin.cli.adjusting import Adjuster
from splat_plugin.cli.drawing import add_window_options, make_app, open_splats
from splat_plugin.cli.loading import progress_bar
from splat_plugin.cli.options import SCAN_HELP
from splat_plugin.cli.placement import Placement, add_placement_options
from splat_plugin.cli.tour import tour
from splat_plugin.cloud import sample

BALL_COLORS = ("tomato", "gold", "dodgerblue", "mediumseagreen", "orchid")
MOST_BALLS = 100


class Thrower(Script):
    def start(self) -> None:
        self._balls: deque[Entity] = deque()
        self._colors = cycle(BALL_COLORS)
        self.app.hud.controls["Click"] = "throw a ball"
        self.app.on_press("mouse_left")(self.throw)

    def throw(self) -> None:
        camera = self.app.camera
        body = Body(mass=0.2, bounce=0.7, velocity=8 * camera.forward)
        ball = self.app.scene.spawn(Sphere(0.07, next(self._colors)), body, position=camera.world_position)
        self._balls.append(ball)
        if len(self._balls) > MOST_BALLS:
            self._balls.popleft().destroy()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", nargs="?", default=str(HOUSE), help=SCAN_HELP)
    parser.add_argument(
        "--tour", type=Path, metavar="OUT_DIR", help="open no window: explore, and save pictures and a plan"
    )
    add_window_options(parser)
    add_placement_options(parser)


def run(arguments: argparse.Namespace) -> None:
    folder = _tour_folder(arguments.tour)
    with make_app(arguments, headless=bool(folder)) as app:
        splats = open_splats(arguments.scan, arguments.level)
        cloud = splats.cloud

        def report(placement: Placement) -> None:
            print(placement.spawn_line(arguments.scan, arguments.level), flush=True)

        report(placement := Placement.choose(cloud, arguments, splats.stream))
        splats.up = placement.up
        with progress_bar("Making it walkable") as progress:
            collider = SplatCollider(placement.crop, placement.erase, progress=progress)
            scan = app.scene.spawn(splats, collider, name="scan", scale=placement.scale)
            sights = transform_points(splats.matrix, sample(cloud.centers) + cloud.origin)
            player = app.scene.spawn(FirstPerson(), name="player", position=_first_guess(sights))
            x, _, z = player.position - np.median(sights, axis=0)
            player.yaw = np.degrees(np.arctan2(x, z))  # towards the bulk of the scan
            player[FirstPerson].find_place()
            if folder:
                app.step(0.5)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            with progress_bar("Touring") as progress:
                stops = tour(player, sights, folder, progress)
            print(f"Pictures 0 to {stops - 1} of a tour, and a plan of the floor, are in {folder.resolve()}")
        else:
            player.add(Thrower(), Adjuster(scan, placement, report))
            app.run()


def _tour_folder(asked: Path | None) -> Path | None:
    if asked or sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return asked
    print("There is no display, so this is a tour.")
    return next(path for number in count() if not (path := Path(f"tour-{number}" if number else "tour")).exists())


def _first_guess(sights: Array) -> Array:
    """Somewhere to look from until the collider is built: low, near the middle, and with room for a head."""
    low = sights[sights[:, 1] <= np.percentile(sights[:, 1], 20)]
    central = low[np.argsort(np.linalg.norm(low - np.median(low, axis=0), axis=1))[: len(low) // 2 + 1]]
    room = np.linalg.norm(central[:, None] + (0, 1.4, 0) - sights, axis=2).min(axis=1)
    return np.asarray(central[room.argmax()])
