"""A few steps from each view, and the time that a renderer takes for them."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from engine import App, Array
from splat_plugin.cli.render import STEP
from splat_plugin.cli.views import Viewpoint, Views

FRAMES = 16  # at each view; the first is the jump
TURN = np.radians(10 / 60)  # each frame


class Times(NamedTuple):
    """Mean milliseconds."""

    walking: float
    jump: float


def steps_from(views: Views) -> list[Viewpoint]:
    steps = []
    for point in views.points:
        ahead = (point.target - point.eye) / np.linalg.norm(point.target - point.eye)
        for frame in range(FRAMES):
            eye = point.eye + frame * STEP * ahead
            steps.append(Viewpoint(eye, eye + ahead + frame * TURN * np.cross(ahead, point.up), point.up))
    return steps


def timed(aim: Callable[[int], object], draw: Callable[[], object], count: int, rounds: int) -> Times:
    """Each frame's median over the rounds, which follow one for warming up."""
    seconds = np.empty((rounds + 1, count))
    for turn, step in np.ndindex(seconds.shape):
        aim(step)
        before = perf_counter()
        draw()
        seconds[turn, step] = perf_counter() - before
    frames: Array = 1000 * np.median(seconds[1:], axis=0).reshape(-1, FRAMES)
    return Times(frames[:, 1:].mean(), frames[:, 0].mean())


def engine_times(app: App, views: Views, steps: list[Viewpoint], rounds: int) -> Times:
    return timed(lambda step: views.aim(app, steps[step]), lambda: app.tick(app.fixed_dt), len(steps), rounds)


def opencv_pose(point: Viewpoint) -> Array:
    ahead = point.target - point.eye
    right = np.cross(ahead, point.up)
    axes = np.array([right, np.cross(ahead, right), ahead])
    return np.vstack([np.column_stack([axes.T / np.linalg.norm(axes, axis=1), point.eye]), [0, 0, 0, 1]])


def intrinsics_of(views: Views, size: tuple[int, int]) -> Array:
    focal = size[1] / 2 / np.tan(np.radians(views.fov_y) / 2)
    return np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
