"""Panoramas of the scenery, taken where there are meshes to light."""

from collections.abc import Hashable, Iterator
from time import perf_counter
from weakref import WeakKeyDictionary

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
NOWHERE = 1e15
LOOK_SECONDS, FADE_SECONDS = 0.2, 0.5


class Probes:
    """A capture waits for all that it needs. A window takes a face now and then, and fades each new probe in."""

    def __init__(self, gpu: Gpu, panoramas: Panoramas) -> None:
        self._panoramas, self._target = panoramas, Target(gpu, FACE.size)
        self._places, self._births = np.full((MOST, 3), NOWHERE), np.zeros(MOST)
        self._made_for: dict[int, Hashable] = {}  # the one that was taken longest ago first
        self._taking: Iterator[View] | None = None
        self._next_turn = 0.0
        self._next_looks: WeakKeyDictionary[Target, float] = WeakKeyDictionary()

    def update(self, view: View, balls: Balls, scenery: Scenery) -> None:
        started = perf_counter()
        if not (view.live and self._made_for):
            self._taking = None
            while not (view.live and self._made_for) and (taking := self._next_probe(view, balls, scenery)):
                for face in taking:
                    _draw(face, scenery)
            self._births[:] = -np.inf
        elif started >= max(self._next_turn, 0 if self._taking else self._next_looks.get(view.target, 0)):
            self._taking = self._taking or self._next_probe(view, balls, scenery)
            if self._taking is None:
                self._next_looks[view.target] = started + LOOK_SECONDS
            elif due := next(self._taking, None):
                _draw(due._replace(transforms=view.transforms), scenery)
                self._next_turn = started + (perf_counter() - started) / TIME_SHARE
            else:
                self._taking = None

    def setup(self, view: View) -> Setup:
        if not self._made_for:
            return NO_SETUP
        fades = np.minimum((perf_counter() - self._births) / FADE_SECONDS, 1)
        table = np.column_stack([self._places - view.eye, fades]).ravel()
        return Setup(
            {"PROBES": True}, {"probes": table, "probe_count": max(self._made_for) + 1, **self._panoramas.uniforms}
        )

    def _next_probe(self, view: View, balls: Balls, scenery: Scenery) -> Iterator[View] | None:
        """For the nearest mesh in view that has none, or else for one that is in use and out of date."""
        wanted = balls.are_lit & view.sees(balls.centres, balls.radii)
        if not wanted.any():
            return None
        points = balls.centres[wanted]
        points[:, 1] += np.maximum(LEAST_LIFT - balls.radii[wanted], 0)
        away = np.linalg.norm(points - view.eye, axis=1)
        gaps = np.linalg.norm(points[:, None] - self._places[: max(self._made_for, default=0) + 1], axis=2)
        is_served = gaps.min(axis=1) <= REACH + REACH_PER_METRE * away
        in_use = set(gaps[is_served].argmin(axis=1).tolist())
        if not is_served.all() and len(in_use) < MOST:
            distances = np.linalg.norm(self._places - view.eye, axis=1)
            distances[list(in_use)] = -1
            return self._take(
                int(distances.argmax()), points[np.where(is_served, np.inf, away).argmin()], view, scenery
            )
        stale = {number for number, made_for in self._made_for.items() if made_for != scenery.large_things}
        for number in stale - in_use:
            self._places[number] = NOWHERE
            del self._made_for[number]
        due = (number for number in self._made_for if number in stale)
        return next((self._take(number, self._places[number].copy(), view, scenery) for number in due), None)

    def _take(self, number: int, place: Array, view: View, scenery: Scenery) -> Iterator[View]:
        """Gives each face in turn, to be drawn into."""
        for pose in cube_faces(place):
            yield (face := view.moved(pose, FACE, self._target, is_rough=True))
            self._panoramas.take_face(face)
        self._panoramas.keep(SKY + 1 + number)
        if (self._places[number] != place).any():
            self._places[number], self._births[number] = place, perf_counter()
        self._made_for.pop(number, None)
        self._made_for[number] = scenery.large_things


def _draw(face: View, scenery: Scenery) -> None:
    face.target.begin(has_meshes=any(plugin.has_opaque() for plugin in scenery.plugins))
    face.draw_opaque(scenery.plugins)
    face.draw(scenery.plugins)
