"""A few steps from each view, and the time that a renderer takes for them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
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


def steps_from(views: Views, frames: int = FRAMES) -> list[Viewpoint]:
    steps = []
    for point in views.points:
        ahead = (point.target - point.eye) / np.linalg.norm(point.target - point.eye)
        for frame in range(frames):
            eye = point.eye + frame * STEP * ahead
            steps.append(Viewpoint(eye, eye + ahead + frame * TURN * np.cross(ahead, point.up), point.up))
    return steps


def timed(
    aim: Callable[[Viewpoint], object], draw: Callable[[], object], views: Views, rounds: int, frames: int = FRAMES
) -> Times:
    """Each frame's median over the rounds, which follow one for warming up."""
    steps = steps_from(views, frames)
    seconds = np.empty((rounds + 1, len(steps)))
    for turn, step in np.ndindex(seconds.shape):
        aim(steps[step])
        before = perf_counter()
        draw()
        seconds[turn, step] = perf_counter() - before
    by_view: Array = 1000 * np.median(seconds[1:], axis=0).reshape(-1, frames)
    return Times(float(by_view[:, 1:].mean()), float(by_view[:, 0].mean()))


def engine_times(app: App, views: Views, rounds: int, frames: int = FRAMES) -> Times:
    app.display.size = views.size
    return timed(partial(views.aim, app), partial(app.tick, app.fixed_dt), views, rounds, frames)


def turned_round(views: Views) -> Views:
    """Other views, which nothing was tuned on: from the same places, with the back to the target."""
    return replace(views, points=[Viewpoint(one.eye, 2 * one.eye - one.target, one.up) for one in views.points])


def opencv_pose(point: Viewpoint) -> Array:
    ahead = point.target - point.eye
    right = np.cross(ahead, point.up)
    axes = np.array([right, np.cross(ahead, right), ahead])
    return np.vstack([np.column_stack([axes.T / np.linalg.norm(axes, axis=1), point.eye]), [0, 0, 0, 1]])


def intrinsics_of(views: Views) -> Array:
    size = views.size
    focal = size[1] / 2 / np.tan(np.radians(views.fov_y) / 2)
    return np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
