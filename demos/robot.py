"""A robot drives through a scan with no window, and writes colour, depth and poses as a TUM RGB-D sequence."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from engine import App, Character, Frame, Script
from splat_plugin import HOUSE, SplatCollider, SplatPlugin, Splats

SPEED = 1.0  # metres a second
TURN_RATE = 120  # degrees a second
FARTHEST = 12  # metres from the dock
DEPTH_UNITS = 5000  # to a metre. Sixteen bits then reach 13 m, and 0 is no reading

parser = ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?", default=HOUSE, help="a scan of your own, in metres")
parser.add_argument("--up", default="auto", help="its up axis, as in --up=-y")
parser.add_argument("--out", type=Path, default=f"robot-{datetime.now():%Y%m%d-%H%M%S}", help="a folder to make")
parser.add_argument("--stops", type=int, default=3, help="how many places to visit before it returns to its dock")
parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
parser.add_argument("--fps", type=float, default=10, help="frames to a second of driving")
options = parser.parse_args()
if options.out.exists():
    parser.error(f"{options.out} exists already: name a new folder")
if not (0 < options.fps <= 60 and options.stops > 0):
    parser.error("--fps must be above 0 and at most 60, and --stops at least 1")


class Driver(Script):
    """Drives from goal to goal, facing the way that it goes."""

    def __init__(self, goals: list[np.ndarray]) -> None:
        self.goals = goals

    async def start(self) -> None:
        wheels = self.entity[Character]
        while self.goals:
            wheels.walk_to(self.goals[0], SPEED)
            await self.app.until(lambda: not wheels.travelling)
            goal = self.goals.pop(0)
            print(f"At {self.app.time:.1f} s: {np.linalg.norm(goal - self.entity.position):.2f} m from {goal.round(1)}")

    def update(self, dt: float) -> None:
        x, _, z = self.entity[Character].velocity
        if x or z:
            turn = (np.degrees(np.arctan2(-x, -z)) - self.entity.yaw + 180) % 360 - 180
            self.entity.yaw += np.clip(4 * turn, -TURN_RATE, TURN_RATE) * dt


def drive(driver: Driver, times: list[float]) -> Iterator[None]:
    """A None for each frame that is to be taken from the camera."""
    while driver.goals:
        app.step(1 / options.fps)
        times.append(app.time)
        yield None


def write(frame: Frame, time: float) -> None:
    stamp, depth = f"{time:.6f}", np.round(frame.depth * DEPTH_UNITS)
    frame.save(options.out / f"rgb/{stamp}.png")
    Image.fromarray(np.where(depth < 2**16, depth, 0).astype(np.uint16)).save(options.out / f"depth/{stamp}.png")
    pose = *frame.pose[:3, 3], *Rotation.from_matrix(frame.pose[:3, :3]).as_quat()
    lines = {"rgb": f"rgb/{stamp}.png", "depth": f"depth/{stamp}.png", "groundtruth": " ".join(map(str, pose))}
    for name, line in lines.items():
        with (options.out / f"{name}.txt").open("a") as file:
            print(stamp, line, file=file)


def write_lens(frame: Frame) -> None:
    """As Open3D reads it: column by column, with the centres of pixels at whole numbers."""
    matrix = frame.intrinsics - [(0, 0, 0.5), (0, 0, 0.5), (0, 0, 0)]
    lens = {"width": options.size[0], "height": options.size[1], "intrinsic_matrix": matrix.T.ravel().tolist()}
    (options.out / "intrinsics.json").write_text(json.dumps(lens))


with App(plugins=[SplatPlugin()], headless=True, size=options.size) as app:
    app.scene.spawn(Splats(options.scan, up=options.up), SplatCollider())
    wheels = Character(height=0.9, radius=0.25, step_height=0.1)
    robot = app.scene.spawn(wheels, name="robot")
    app.camera.parent, app.camera.position = robot, (0, 0.8, 0)

    # Its dock is the most open spot, and each stop is as far as can be from those before it.
    floors = wheels.floors()
    cells = floors.main_floor(wheels.radius)
    cells = cells[floors.clearance[cells] > 2 * wheels.radius]
    if not len(cells):
        parser.error("the scan has no floor to drive on: check --up, and that it is in metres")
    floor, dock = floors.points[cells], floors.points[cells[floors.clearance[cells].argmax()]]
    floor, stops = floor[np.linalg.norm(floor - dock, axis=1) < FARTHEST], [dock]
    for _ in range(options.stops):
        stops.append(floor[cdist(floor, stops).min(axis=1).argmax()])
    wheels.teleport(dock)
    robot.add(driver := Driver([*stops[1:], dock]))

    for folder in "rgb", "depth":
        (options.out / folder).mkdir(parents=True)
    times: list[float] = []
    for number, frame in enumerate(app.stream(drive(driver, times))):
        if number == 0:
            write_lens(frame)
        write(frame, times[number])
    print(f"{len(times)} frames are in {options.out.resolve()}")
