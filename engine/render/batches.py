"""Meshes grouped so that each group is one instanced draw. No GL here."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image

from engine.color import linear
from engine.maths import Array

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.mesh import Drawable

# As mesh.vert takes them, in linear light. `finish` is metallic, roughness, whether it is lit, and whether it casts.
INSTANCE = np.dtype(
    [("slot", "i4"), ("number", "i4"), ("extent", "3f4"), ("color", "4f4"), ("finish", "4f4"), ("emissive", "3f4")]
)


def _is_glass(mesh: Drawable) -> bool:
    alpha = mesh.material.alpha if mesh.material else "opaque"
    return alpha == "blend" or (alpha == "opaque" and mesh.color[3] < 1)


def _is_matte(mesh: Drawable) -> bool:
    return mesh.unlit or (mesh.roughness == 1 and mesh.metallic == 0)


class Batch:
    """The meshes with one geometry, picture and material, all opaque or all glass."""

    def __init__(self, first: Drawable) -> None:
        self.geometry, self.picture, self.material = first.geometry, first.picture, first.material
        self.is_glass, self.is_matte, self.wireframe = _is_glass(first), _is_matte(first), first.wireframe
        self.glows = any(first.emissive[:3])
        self.inverse_binds = first.skin.inverse_binds if first.skin else None
        self.revision = 0
        self.stale = True
        """Whether `instances` has changed since the GPU was given it."""
        self._instances = np.zeros(1, INSTANCE)
        self._meshes: list[Drawable] = []
        self._rows: dict[Drawable, int] = {}

    @staticmethod
    def key_of(mesh: Drawable) -> tuple[object, ...]:
        shared = mesh.geometry, mesh.picture, mesh.material, mesh.skin and mesh.skin.inverse_binds
        return *map(id, shared), _is_glass(mesh), _is_matte(mesh), any(mesh.emissive[:3]), mesh.wireframe

    @property
    def instances(self) -> Array:
        return self._instances[: len(self._meshes)]

    def owner(self, number: int) -> Entity | None:
        rows = np.flatnonzero(self.instances["number"] == number)
        return self._meshes[rows[0]].owner if len(rows) else None

    def joint_slots(self) -> Array:
        """(instances, joints), where they have a skin."""
        return np.array([[joint.slot for joint in mesh.skin.joints] for mesh in self._meshes if mesh.skin], np.int32)

    def put(self, mesh: Drawable) -> None:
        if mesh not in self._rows:
            if len(self._meshes) == len(self._instances):
                self._instances = np.tile(self._instances, 2)
            self._rows[mesh] = len(self._meshes)
            self._meshes.append(mesh)
        finish = mesh.metallic, mesh.roughness, not mesh.unlit, mesh.shadows and not (mesh.unlit or mesh.wireframe)
        look = (*linear(mesh.color), mesh.color[3]), finish, linear(mesh.emissive)
        self._instances[self._rows[mesh]] = mesh.entity.slot, mesh.owner.number, mesh.extent, *look
        self.stale = True

    def drop(self, mesh: Drawable) -> None:
        row, last = self._rows.pop(mesh), self._meshes.pop()
        if last is not mesh:
            self._meshes[row], self._rows[last] = last, row
            self._instances[row] = self._instances[len(self._meshes)]
        self.stale = True


class MeshBatches:
    def __init__(self) -> None:
        self.all: list[Batch] = []
        self.revision = 0
        """Counts every change but movement."""
        self.edited: WeakValueDictionary[int, Image.Image] = WeakValueDictionary()
        """Pictures that were assigned again, and may have been drawn on since they went to the GPU."""
        self._batches: dict[tuple[object, ...], Batch] = {}
        self._keys: dict[Drawable, tuple[object, ...]] = {}

    def owner(self, number: int) -> Entity:
        """The entity of that number, which must own a mesh."""
        return next(owner for batch in self.all if (owner := batch.owner(number)))

    def put(self, mesh: Drawable) -> None:
        key = Batch.key_of(mesh)
        if self._keys.get(mesh) != key or not mesh.visible:
            self.drop(mesh)
        if mesh.visible:
            if key not in self._batches:
                self._batches[key] = Batch(mesh)
                self.all.append(self._batches[key])
            self._batches[key].put(mesh)
            self._keys[mesh] = key
            self._batches[key].revision = self.revision = self.revision + 1

    def drop(self, mesh: Drawable) -> None:
        if key := self._keys.pop(mesh, None):
            self._batches[key].drop(mesh)
            self._batches[key].revision = self.revision = self.revision + 1
            if not len(self._batches[key].instances):
                self.all.remove(self._batches.pop(key))
