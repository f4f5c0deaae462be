"""Solids by the batch, and their poses on the way from pybullet to the scene."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pyglm import glm

from engine.maths import Array, rotation_matrices
from engine.physics.bullet import Bullet
from engine.physics.solid import Group, Solid
from engine.transforms import Transforms

if TYPE_CHECKING:
    from engine.entity import Entity


class Roster:
    """Some solids, with what batch arithmetic needs of them."""

    def __init__(self, solids: list[Solid]) -> None:
        self.solids = solids
        self.ids = [solid.ids[0] for solid in solids]
        self.slots = np.array([solid.entity.slot for solid in solids], np.intp)
        self.slot_set = set(self.slots.tolist())

    @cached_property
    def radii(self) -> Array:
        return np.array([solid.radius for solid in self.solids])

    @cached_property
    def centres(self) -> Array | None:
        """Of mass. None if all are at their entities' origins."""
        centres = np.array(glm.array([solid.form.centre for solid in self.solids]))
        return centres if centres.any() else None

    @cached_property
    def children(self) -> list[int]:
        """The rows of those that have a parent, ancestors first."""
        depths = {row: _depth(solid.entity) for row, solid in enumerate(self.solids) if solid.entity.parent}
        return sorted(depths, key=depths.__getitem__)

    def read(self, bullet: Bullet) -> Array:
        """(N, 7): each centre of mass, and rotation."""
        read, client = bullet.module.getBasePositionAndOrientation, bullet.client
        numbers: list[float] = []
        for body in self.ids:
            position, rotation = read(body, client)
            numbers += position + rotation
        return np.array(numbers).reshape(-1, 7)

    def place(self, transforms: Transforms, poses: Array) -> None:
        """Put their entities at what `read` gave. Only what hangs on them counts as moved."""
        positions, rotations = poses[:, :3], poses[:, 3:]
        if self.centres is not None:
            positions = positions - (rotation_matrices(rotations) @ self.centres[..., None])[..., 0]
        transforms.simulate(self.slots, positions, rotations)
        for row in self.children:
            entity = self.solids[row].entity
            with suppress(ValueError):  # under a parent that has shrunk to nothing, every position is the same place
                entity.world_rotation, entity.world_position = rotations[row], positions[row]
        transforms.moved |= transforms.with_descendants(transforms.children.keys() & self.slot_set)
        transforms.moved -= self.slot_set


class Rosters(dict[Group, Roster]):
    """One for any groups, made when it is first asked for."""

    def __init__(self, solids: Collection[Solid]) -> None:
        self._solids = solids

    def __missing__(self, groups: Group) -> Roster:
        wanted = set(groups)
        self[groups] = Roster([solid for solid in self._solids if solid.group in wanted])
        return self[groups]

    def forget(self, group: Group) -> None:
        for groups in [groups for groups in self if group in groups]:
            del self[groups]


def _depth(entity: Entity) -> int:
    return 1 + _depth(entity.parent) if entity.parent else 0
