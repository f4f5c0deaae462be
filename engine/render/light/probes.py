"""Panoramas of the scenery, taken where there are meshes to light."""

from collections.abc import Hashable, Iterator
from time import perf_counter

import numpy as np

from engine.maths import Array
from engine.render.bounds import Balls
from engine.render.gpu import Gpu
from engine.render.light.panoramas import COUNT, SKY, Panoramas
from engine.render.light.scenery import Scenery
from engine.render.poses import cube_faces
from engine.render.shader import NO_SETUP, Setup
from engine.render.target import Target
from engine.render.view import Lens, View

MOST = COUNT - 1  # as in probes.glsl
FACE = Lens((128, 128), (64, 64), (0, 0), orthographic=False, near=0.05, far=1e6)
REACH, REACH_PER_METRE = 1.0, 0.15  # a probe serves meshes this near, and further for each metre from the camera
LEAST_LIFT = 0.2  # metres; a small mesh's probe is taken above it, clear of the fuzz of a scanned floor
TIME_SHARE = 0.15  # of a window's
LOOK_SECONDS, FADE_SECONDS = 0.2, 0.5


class Probes:
    """A capture waits for all that it needs. A window takes a face now and then, and fades each new probe in."""

    def __init__(self, gpu: Gpu, panoramas: Panoramas) -> None:
        self._gpu, self._panoramas, self._target = gpu, panoramas, Target(gpu, FACE.size)
        self._places, self._births = np.zeros((0, 3)), np.zeros(0)
        self._made_for: list[Hashable] = []
        self._taking: Iterator[View] | None = None
        self._next_turn = 0.0

    def update(self, view: View, balls: Balls, scenery: Scenery) -> None:
        started = perf_counter()
        if view.live and started < self._next_turn and self._made_for:
            return
        if not (view.live and self._made_for):
            self._taking = None
            while (taking := self._next_probe(view, balls, scenery)) and not (view.live and self._made_for):
                for face in taking:
                    face.draw(scenery.plugins)
            self._births[:] = -np.inf
            return
        self._taking = self._taking or self._next_probe(view, balls, scenery)
        if self._taking is None:
            self._next_turn = started + LOOK_SECONDS
        elif due := next(self._taking, None):
            due._replace(transforms=view.transforms).draw(scenery.plugins)
            self._next_turn = started + (perf_counter() - started) / TIME_SHARE
        else:
            self._taking = None

    def setup(self, view: View) -> Setup:
        if not self._made_for:
            return NO_SETUP
        table = np.zeros((MOST, 4))
        table[: len(self._places), :3] = self._places - view.eye
        table[: len(self._places), 3] = np.minimum((perf_counter() - self._births) / FADE_SECONDS, 1)
        uniforms = {"probes": table.ravel(), "probe_count": len(self._places), **self._panoramas.uniforms}
        return Setup({"PROBES": True}, uniforms)

    def _next_probe(self, view: View, balls: Balls, scenery: Scenery) -> Iterator[View] | None:
        """For the nearest mesh in view that has none, or else for one that is in use and out of date."""
        wanted = balls.are_lit & view.sees(balls.centres, balls.radii)
        points = balls.centres[wanted]
        points[:, 1] += np.maximum(LEAST_LIFT - balls.radii[wanted], 0)
        away = np.linalg.norm(points - view.eye, axis=1)
        gaps = np.linalg.norm(points[:, None] - self._places, axis=2)
        is_served = gaps.min(axis=1, initial=np.inf) <= REACH + REACH_PER_METRE * away
        in_use = set(gaps[is_served].argmin(axis=1).tolist()) if is_served.any() else set()
        if not is_served.all() and len(in_use) < MOST:
            spare = [number for number in range(len(self._places)) if number not in in_use]
            distances = np.linalg.norm(self._places - view.eye, axis=1)
            number = len(self._places) if len(self._places) < MOST else max(spare, key=distances.__getitem__)
            return self._take(number, points[np.where(is_served, np.inf, away).argmin()], view, scenery)
        for number in range(len(self._places)):
            if self._made_for[number] != scenery.large_things and len(points):
                return self._take(number, self._places[number].copy(), view, scenery)
        return None

    def _take(self, number: int, place: Array, view: View, scenery: Scenery) -> Iterator[View]:
        """Gives each face in turn, to be drawn into."""
        for pose in cube_faces(place):
            self._target.begin()
            yield (face := view.moved(pose, FACE, self._target, is_rough=True))
            self._panoramas.take_face(face)
        self._panoramas.keep(SKY + 1 + number)
        if number == len(self._places):
            self._places, self._births = np.vstack([self._places, place]), np.append(self._births, perf_counter())
            self._made_for.append(None)
        elif (self._places[number] != place).any():
            self._places[number], self._births[number] = place, perf_counter()
        self._made_for[number] = scenery.large_things
