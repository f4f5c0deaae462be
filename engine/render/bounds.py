"""Where the meshes are, as balls that hold them. Light, shadows and feeds are prepared only where there are some."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from engine.geometry import Geometry
from engine.maths import Array
from engine.render.batches import Batch, MeshBatches


class Balls(NamedTuple):
    """One for each mesh, or for each joint of a skin."""

    centres: Array
    radii: Array
    matrices: Array
    are_lit: Array
    cast_shadows: Array
    batches: Array
    """The place of each one's batch in `MeshBatches.all`."""


class MeshBounds:
    def __init__(self, meshes: MeshBatches) -> None:
        self._meshes, self._revision = meshes, -1
        self._slots: set[int] = set()
        self._balls: Balls | None = None
        self._joint_reaches: WeakKeyDictionary[Batch, Array] = WeakKeyDictionary()

    def note(self, moved: set[int]) -> None:
        if self._balls and not self._slots.isdisjoint(moved):
            self._balls = None

    def balls(self, transforms: Array) -> Balls:
        """There must be a mesh."""
        if self._revision != self._meshes.revision:
            tables = [self._local(batch, place) for place, batch in enumerate(self._meshes.all)]
            self._columns = [np.concatenate(column) for column in zip(*tables, strict=True)]
            self._revision, self._slots, self._balls = self._meshes.revision, set(self._columns[0].tolist()), None
        if self._balls is None:
            slots, centres, radii, are_lit, cast_shadows, batches = self._columns
            matrices = transforms.take(slots, axis=0)[:, :3]
            stretches = np.sqrt(np.einsum("nij,nij->nj", matrices[..., :3], matrices[..., :3]).max(axis=1))
            centres = np.einsum("nij,nj->ni", matrices[..., :3], centres) + matrices[..., 3]
            self._balls = Balls(centres, radii * stretches, matrices, are_lit, cast_shadows, batches)
        return self._balls

    def _local(self, batch: Batch, place: int) -> tuple[Array, ...]:
        instances = batch.instances
        if batch.inverse_binds is None:
            middle, halves = batch.geometry.box
            slots, centres = instances["slot"], instances["extent"] * middle
            radii = np.linalg.norm(instances["extent"] * halves, axis=1)
        else:
            if batch not in self._joint_reaches:
                self._joint_reaches[batch] = _joint_reaches(batch.geometry, batch.inverse_binds)
            slots, radii = batch.joint_slots().ravel(), np.tile(self._joint_reaches[batch], len(instances))
            centres = np.zeros((len(slots), 3))
        flags = instances["finish"][:, 2:].repeat(len(slots) // len(instances), axis=0) > 0
        return slots, centres, radii, *flags.T, np.full(len(slots), place)


def _joint_reaches(geometry: Geometry, inverse_binds: Array) -> Array:
    """How far from each joint are the vertices that chiefly follow it."""
    assert geometry.joints is not None and geometry.weights is not None
    chief = np.choose(geometry.weights.argmax(axis=1), geometry.joints.T).astype(np.intp)
    offsets = np.einsum("nij,nj->ni", inverse_binds[chief, :3, :3], geometry.vertices) + inverse_binds[chief, :3, 3]
    reaches = np.zeros(len(inverse_binds))
    np.maximum.at(reaches, chief, np.linalg.norm(offsets, axis=1))
    return reaches
