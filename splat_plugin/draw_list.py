"""What is to be drawn: chunks of the store, each under its entity's transform.

A list never changes; the next version is a new one. A splat's id is its chunk's place in the list times
CHUNK, plus its place in the chunk, so an order means something only beside the list that it was made for.
"""

from itertools import count
from typing import NamedTuple

import moderngl
import numpy as np

from engine import Array, Entity, Gpu, View, polar_factor
from splat_plugin.packing import CHUNK, texels_per_splat
from splat_plugin.store import CHUNKS_PER_PAGE, Stored

TABLE_WIDTH = 1024  # as in splat.glsl
_versions = count()


class Entry(NamedTuple):
    entity: Entity
    stored: Stored
    righting: Array
    """From the file's coordinates to the entity's."""


class DrawList:
    def __init__(self, gpu: Gpu, entries: list[Entry]) -> None:
        self.version, self.entries = next(_versions), entries
        clouds = [entry.stored for entry in entries]
        self.count = sum(stored.count for stored in clouds)
        self.sh_degree = max(stored.sh_degree for stored in clouds)
        self.chunks = np.concatenate([stored.chunks for stored in clouds])
        self.bounds = np.hstack([stored.bounds for stored in clouds])
        self.owners = np.repeat(np.arange(len(entries)), [len(stored.chunks) for stored in clouds])
        """The entry of each chunk."""

        degrees = np.array([stored.sh_degree for stored in clouds])[self.owners]
        pages, places = np.divmod(self.chunks, CHUNKS_PER_PAGE)
        strides = np.array([texels_per_splat(degree) for degree in range(self.sh_degree + 1)])[degrees]
        antialiased = np.array([stored.is_antialiased for stored in clouds], int)[self.owners]
        kinds = antialiased << 16 | degrees << 8 | strides
        table = np.column_stack([places * CHUNK * strides, pages, self.owners, kinds])
        self.chunk_table = _table(gpu, table.astype(np.uint32), "u4")
        self.entry_table = _table(gpu, np.zeros((8 * len(entries), 4), np.float32), "f4")

        self._slots = np.array([entry.entity.slot for entry in entries])
        self._to_entity = np.array([entry.righting for entry in entries])
        self._to_entity[:, :, 3] = np.einsum("nij,nj->ni", self._to_entity, [[*s.origin, 1] for s in clouds])
        self._to_world = self._to_entity.copy()

    def to_view(self, view: View, is_current: bool) -> Array:
        """Each entry's matrix from the store to the view. A destroyed entity stays where it was last."""
        alive = slice(None) if is_current else [entry.entity.alive for entry in self.entries]
        self._to_world[alive] = view.transforms[self._slots[alive]] @ self._to_entity[alive]
        return np.asarray(view.world_to_view @ self._to_world)

    def upload(self, to_view: Array) -> None:
        """Eight texels for each entry: three rows of its matrix, and three of the turn that SH needs."""
        texels = np.zeros((self.entry_table.height * TABLE_WIDTH // 8, 8, 4), np.float32)
        texels[: len(to_view), :3] = to_view[:, :3]
        if self.sh_degree:
            texels[: len(to_view), 4:7, :3] = polar_factor(to_view[:, :3, :3])
        self.entry_table.write(texels)


def _table(gpu: Gpu, texels: Array, dtype: str) -> moderngl.Texture:
    padded = np.pad(texels, ((0, -len(texels) % TABLE_WIDTH), (0, 0)))
    return gpu.texture((TABLE_WIDTH, len(padded) // TABLE_WIDTH), 4, dtype, padded)
