"""Meshes grouped so that each group is one instanced draw. No GL here."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.maths import Array

if TYPE_CHECKING:
    from engine.mesh import Drawable

INSTANCE = np.dtype([("slot", "i4"), ("number", "i4"), ("extent", "f4", 3), ("color", "f4", 4), ("unlit", "f4")])


class Batch:
    """The meshes with one geometry and one texture, all opaque or all glass."""

    def __init__(self, first: Drawable) -> None:
        self.geometry, self.texture, self.is_glass = first.geometry, first.texture, first.color[3] < 1
        self.wireframe = first.wireframe
        self.stale = True
        """Whether `instances` has changed since the GPU was given it."""
        self._instances = np.zeros(1, INSTANCE)
        self._meshes: list[Drawable] = []
        self._rows: dict[Drawable, int] = {}

    @property
    def instances(self) -> Array:
        return self._instances[: len(self._meshes)]

    def put(self, mesh: Drawable) -> None:
        if mesh not in self._rows:
            if len(self._meshes) == len(self._instances):
                self._instances = np.tile(self._instances, 2)
            self._rows[mesh] = len(self._meshes)
            self._meshes.append(mesh)
        self._instances[self._rows[mesh]] = mesh.entity.slot, mesh.entity.number, mesh.extent, mesh.color, mesh.unlit
        self.stale = True

    def drop(self, mesh: Drawable) -> None:
        row, last = self._rows.pop(mesh), self._meshes.pop()
        if last is not mesh:
            self._meshes[row], self._rows[last] = last, row
            self._instances[row] = self._instances[len(self._meshes)]
        self.stale = True


class MeshBatches:
    def __init__(self) -> None:
        self._batches: dict[tuple[object, ...], Batch] = {}
        self._keys: dict[Drawable, tuple[object, ...]] = {}

    def select(self, glass: bool) -> list[Batch]:
        return [batch for batch in self._batches.values() if batch.is_glass == glass]

    def put(self, mesh: Drawable) -> None:
        key = id(mesh.geometry), id(mesh.texture), mesh.color[3] < 1, mesh.wireframe
        if self._keys.get(mesh) != key or not mesh.visible:
            self.drop(mesh)
        if mesh.visible:
            if key not in self._batches:
                self._batches[key] = Batch(mesh)
            self._batches[key].put(mesh)
            self._keys[mesh] = key

    def drop(self, mesh: Drawable) -> None:
        if key := self._keys.pop(mesh, None):
            self._batches[key].drop(mesh)
            if not len(self._batches[key].instances):
                del self._batches[key]
