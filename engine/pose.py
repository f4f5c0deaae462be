"""Where an entity is: the part of `Entity` that reads and writes its slot of the transforms."""

from __future__ import annotations

from math import copysign

import numpy as np
from pyglm import glm

from engine import maths, turns
from engine.maths import Array, Numbers, Triple, Vector, triple, vector
from engine.transforms import Transforms


class Pose:
    """`position`, `rotation`, `scale` and the angles are relative to the parent."""

    __slots__ = ("_angles", "_parent", "_placed", "_transforms", "slot")

    def __init__(self, transforms: Transforms) -> None:
        self.slot = transforms.allocate()
        """The row of this entity in `View.transforms`. A later entity may be given the same one."""
        self._transforms: Transforms | None = transforms
        self._parent: Pose | None = None
        self._placed = False
        self._angles: tuple[glm.dquat, Triple] | None = None

    @property
    def placed(self) -> bool:
        """Whether a position was ever assigned."""
        return self._placed

    @property
    def position(self) -> Vector:
        return vector(self._current().positions[self.slot])

    @position.setter
    def position(self, value: Numbers) -> None:
        self._moving().positions[self.slot] = triple(value, "position")
        self._placed = True

    @property
    def rotation(self) -> Vector:
        """A quaternion: x, y, z, w."""
        return vector(self._current().rotations[self.slot])

    @rotation.setter
    def rotation(self, value: Numbers) -> None:
        self._turn_to(turns.quaternion(value))

    @property
    def scale(self) -> Vector:
        return vector(self._current().scales[self.slot])

    @scale.setter
    def scale(self, value: float | Numbers) -> None:
        self._moving().scales[self.slot] = maths.per_axis(value, "scale")

    @property
    def yaw(self) -> float:
        """Degrees to the left."""
        return self._get_angles()[0]

    @yaw.setter
    def yaw(self, degrees: float) -> None:
        self._set_angle(0, degrees)

    @property
    def pitch(self) -> float:
        """Degrees upwards."""
        return self._get_angles()[1]

    @pitch.setter
    def pitch(self, degrees: float) -> None:
        self._set_angle(1, degrees)

    @property
    def roll(self) -> float:
        """Degrees anticlockwise, seen from behind."""
        return self._get_angles()[2]

    @roll.setter
    def roll(self, degrees: float) -> None:
        self._set_angle(2, degrees)

    @property
    def world_matrix(self) -> Array:
        matrix = np.array(self._world_matrix())
        matrix.setflags(write=False)
        return matrix

    @property
    def world_position(self) -> Vector:
        return vector(self._world_matrix()[3].xyz) if self._parent else self.position

    @world_position.setter
    def world_position(self, value: Numbers) -> None:
        point = glm.dvec3(triple(value, "world_position"))
        self.position = tuple(glm.inverse(self._parent._world_matrix()) * point if self._parent else point)

    @property
    def world_rotation(self) -> Vector:
        return vector(turns.xyzw(self._world_turn()))

    @world_rotation.setter
    def world_rotation(self, value: Numbers) -> None:
        turn = turns.quaternion(value)
        parent = self._parent
        self._turn_to(parent._mirrored(glm.inverse(parent._world_turn()) * turn) if parent else turn)

    @property
    def world_scale(self) -> Vector:
        """The length in the world of each of the entity's own unit axes."""
        return vector(np.linalg.norm(self.world_matrix[:3, :3], axis=0))

    @property
    def forward(self) -> Vector:
        """The entity's -z, as a unit vector in the world. `right` and `up` are its +x and +y."""
        return vector(self._world_turn() * -turns.Z)

    @property
    def right(self) -> Vector:
        return vector(self._world_turn() * turns.X)

    @property
    def up(self) -> Vector:
        return vector(self._world_turn() * turns.Y)

    def look_at(self, target: Numbers, up: Numbers = (0, 1, 0)) -> None:
        """Turn `forward` to a point in the world."""
        ahead = glm.dvec3(triple(target, "target")) - self._world_matrix()[3].xyz
        if glm.length(ahead) == 0:
            raise ValueError("an entity cannot look at its own position")
        ahead = glm.normalize(ahead)
        # Looking straight along `up` leaves the heading open: keep the present one.
        tops = glm.dvec3(triple(up, "up")), glm.dvec3(self.forward * -ahead.y), glm.dvec3(self.up), turns.Z
        top = next(top for top in tops if glm.length(glm.cross(ahead, top)) > 1e-9)
        right = glm.normalize(glm.cross(ahead, top))
        self.world_rotation = turns.from_axes(right, glm.cross(right, ahead), -ahead)

    def _current(self) -> Transforms:
        transforms = self._transforms
        if transforms is None:
            raise RuntimeError(f"{self!r} was destroyed")
        if transforms.catch_up:
            transforms.catch_up()
        return transforms

    def _moving(self) -> Transforms:
        transforms = self._current()
        transforms.moved.add(self.slot)
        return transforms

    def _turn(self) -> glm.dquat:
        x, y, z, w = self._current().rotations[self.slot].tolist()
        return glm.dquat(w, x, y, z)

    def _turn_to(self, turn: glm.dquat) -> None:
        self._moving().rotations[self.slot] = turns.xyzw(turn)

    def _world_turn(self) -> glm.dquat:
        parent = self._parent
        return parent._world_turn() * parent._mirrored(self._turn()) if parent else self._turn()

    def _mirrored(self, turn: glm.dquat) -> glm.dquat:
        """A child's turn, as it shows through any negative scales of this entity and its ancestors."""
        x, y, z = self._current().scales[self.slot].tolist()
        if x < 0 or y < 0 or z < 0:
            turn = glm.dquat(
                turn.w, turn.x * copysign(1, y * z), turn.y * copysign(1, x * z), turn.z * copysign(1, x * y)
            )
        return self._parent._mirrored(turn) if self._parent else turn

    def _world_matrix(self) -> glm.dmat4x4:
        local = self._current().local_matrix(self.slot)
        return self._parent._world_matrix() * local if self._parent else local

    def _get_angles(self) -> Triple:
        # The assigned angles hold while the rotation does, so that `pitch += 1` can pass 90.
        turn = self._turn()
        return self._angles[1] if self._angles and self._angles[0] == turn else turns.to_angles(turn)

    def _set_angle(self, index: int, degrees: float) -> None:
        assigned = list(self._get_angles())
        assigned[index] = degrees
        angles = triple(assigned, "yaw, pitch and roll")
        self._angles = turns.from_angles(*angles), angles
        self._turn_to(self._angles[0])
