"""Lays the squares of a terrain ahead of all that moves, and takes them up behind."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import floor
from typing import TYPE_CHECKING

import numpy as np
from pyglm import glm

from engine.maths import Array, transform_points
from engine.physics.body import Body
from engine.physics.shape import Shape
from engine.physics.solid import Group, Solid
from engine.physics.terrain import Square, Terrain

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.world import Physics

SURROUNDINGS = 6.0  # metres around a character that are made ready, and mapped
ELBOW_ROOM = 0.5  # around anything that moves, which must be there
LINGER = 6.0  # further than it is wanted, for which a square is kept
FORESIGHT, FARTHEST_AHEAD = 4.0, 18.0  # seconds, and metres
SHAPES_IN_A_HURRY = 4  # in a step, while something is held up; otherwise one


class Paving:
    def __init__(self, physics: Physics, entity: Entity, terrain: Terrain) -> None:
        self._physics, self.entity, self.terrain = physics, entity, terrain
        self.laid: dict[Square, list[Solid]] = {}
        self._begun: dict[Square, tuple[list[Shape], list[Solid]]] = {}
        self._to_lay: list[Square] = []
        self._needed: list[Square] = []
        self._reviewed = b""
        self._awaits_starts = False
        self._first, self._last = np.floor(terrain.bounds[:, ::2]).astype(int).tolist()
        self._stretch = self._world_stretch()
        self.follow_entity()

    @property
    def solids(self) -> list[Solid]:
        squares = *self.laid.values(), *(solids for _, solids in self._begun.values())
        return [solid for solids in squares for solid in solids]

    @property
    def has_all_needed(self) -> bool:
        return not self._awaits_starts and all(square in self.laid for square in self._needed)

    def follow_entity(self) -> bool:
        """False if its scale has changed, which needs a new terrain."""
        if np.abs(self._world_stretch() - self._stretch).max() > 1e-6:
            return False
        self._to_grid = self.terrain.to_grid @ np.linalg.pinv(self.entity.world_matrix, 1e-30)
        self._quickly_to_grid = glm.dmat4(*self._to_grid.T.ravel().tolist())
        self._per_metre = float(np.linalg.norm(self._to_grid[0, :3]))
        for solid in self.solids:
            solid.follow_entity()
        return True

    def lacks(self, point: Iterable[float]) -> bool:
        """Whether there may be ground at a point of the world that has not been laid."""
        x, y, z = self._quickly_to_grid * glm.dvec3(*point)
        (first_i, first_j), (last_i, last_j), i, j = self._first, self._last, floor(x), floor(z)
        is_over = first_i <= i <= last_i and first_j <= j <= last_j and y >= self.terrain.bounds[0, 1] - 1
        return is_over and (i, j) not in self.laid

    def near(self, points: Array, reach: float) -> list[Square]:
        """The squares within that many metres of any of the points."""
        return self._squares(self._boxes(points, points, np.full(len(points), reach)))

    def along(self, start: Array, end: Array) -> list[Square]:
        """The squares in which a ray might meet something, in order."""
        points = np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / ELBOW_ROOM))
        heights, (low, high) = transform_points(self._to_grid, points)[:, 1], self.terrain.bounds[:, 1]
        return self.near(points[(heights > low - 1) & (heights < high + 1)], 0)

    def starts(self) -> Array | None:
        starts = self.terrain.starts(self._physics.patient)
        self._awaits_starts = starts is None
        return None if starts is None else transform_points(self.entity.world_matrix, starts)

    def review(self, positions: Array, velocities: Array, radii: Array, walkers: int, dt: float) -> None:
        """Decide which squares these movers need now, will soon, and have left. The first few are characters."""
        if self._awaits_starts and self.starts() is None:  # whoever asked for them is about to go elsewhere
            return
        speeds = np.linalg.norm(velocities, axis=1, keepdims=True)
        ahead = positions + velocities * np.minimum(FORESIGHT, FARTHEST_AHEAD / (speeds + 1e-9)) * (1, 0, 1)
        around = radii + ELBOW_ROOM
        wider = np.where(np.arange(len(radii)) < walkers, SURROUNDINGS, around)
        boxes = [
            self._boxes(positions, positions + 2 * dt * velocities, around),
            self._boxes(positions, positions, wider),
            self._boxes(positions, ahead, wider),
            self._boxes(positions, positions, wider + LINGER),
        ]
        if (reviewed := b"|".join(some.tobytes() for some in boxes)) == self._reviewed:
            return
        self._reviewed = reviewed
        self._needed, close, coming, kept = map(self._squares, boxes)
        if coming:
            first = transform_points(self._to_grid, positions[0])[::2] - 0.5
            coming.sort(key=lambda square: abs(square - first).sum())
        wanted = dict.fromkeys([*self._needed, *close, *coming])
        for square in (self.laid.keys() | self._begun.keys()) - wanted.keys() - set(kept):
            self._take_up(square)
        self._to_lay = [square for square in wanted if square not in self.laid]
        self._ask(self._to_lay, [])

    def advance(self) -> None:
        """A step's share of the laying. A patient step lays just what is needed, and so always the same."""
        if self._physics.patient:
            self.complete(self._needed)
            return
        for square in self._to_lay:
            if self._lay(square, SHAPES_IN_A_HURRY if square in self._needed else 1, wait=False):
                break

    def complete(self, squares: list[Square]) -> bool:
        """Whether they are all laid. If physics is patient, it waits for that."""
        missing = [square for square in squares if square not in self.laid]
        if missing and self._physics.patient:
            self._ask(missing, self._to_lay)
            self._reviewed = b""
            while missing:
                self._lay(missing.pop(0), None, wait=True)
        return not missing

    def close(self) -> None:
        for square in [*self.laid, *self._begun]:
            self._take_up(square)
        self.terrain.close()

    def _ask(self, first: list[Square], then: list[Square]) -> None:
        self.terrain.ask(list(dict.fromkeys([*first, *then, *self._begun, *self.laid])))

    def _lay(self, square: Square, most: int | None, wait: bool) -> bool:
        """Some more of its shapes. False if they have not arrived."""
        if square not in self._begun:
            if (arrived := self.terrain.shapes(square, wait)) is None:
                return False
            self._begun[square] = arrived, []
        physics, (shapes, solids) = self._physics, self._begun[square]
        for shape in shapes[len(solids) :][:most]:
            solids.append(solid := Solid(physics.bullet, self.entity, shape, Group.STATIC, self.entity.get(Body)))
            physics.by_id |= dict.fromkeys(solid.ids, solid)
        if len(solids) == len(shapes):
            self.laid[square] = self._begun.pop(square)[1]
            self._to_lay = [other for other in self._to_lay if other != square]
            physics.wake()
        return True

    def _take_up(self, square: Square) -> None:
        for solid in self.laid.pop(square) if square in self.laid else self._begun.pop(square)[1]:
            for body in solid.ids:
                del self._physics.by_id[body]
            solid.remove()

    def _boxes(self, starts: Array, ends: Array, reaches: Array) -> Array:
        """(N, 4): the first and the last square around each line. What has fallen past it all is left out."""
        starts, ends = (points @ self._to_grid[:3, :3].T + self._to_grid[:3, 3] for points in (starts, ends))
        reaches = reaches[:, None] * self._per_metre
        low = np.maximum(np.minimum(starts, ends)[:, ::2] - reaches, self._first)
        high = np.minimum(np.maximum(starts, ends)[:, ::2] + reaches, self._last)
        return np.asarray(np.floor(np.hstack([low, high])[starts[:, 1] >= self.terrain.bounds[0, 1] - 1]).astype(int))

    @staticmethod
    def _squares(boxes: Array) -> list[Square]:
        ranges = ((range(i, k + 1), range(j, m + 1)) for i, j, k, m in dict.fromkeys(map(tuple, boxes.tolist())))
        return list(dict.fromkeys(square for across, along in ranges for square in product(across, along)))

    def _world_stretch(self) -> Array:
        linear = self.entity.world_matrix[:3, :3]
        return np.asarray(linear.T @ linear)
