"""What is to be drawn: chunks of the store, each under its entity's transform.

A list never changes; the next version is a new one. A splat's id is its chunk's place in the list times
CHUNK, plus its place in the chunk, so an order means something only beside the list that it was made for.
"""

from collections.abc import Hashable
from functools import cached_property
from itertools import count
from typing import NamedTuple

import moderngl
import numpy as np

from engine import Array, Entity, Gpu, View, polar_factor
from splat_plugin.store import Chunked, Kind

TABLE_WIDTH = 1024  # as in entries.glsl and cull.comp
_versions = count()


class Entry(NamedTuple):
    entity: Entity
    stored: Chunked
    righting: Array
    """From the file's coordinates to the entity's."""


class DrawList:
    def __init__(self, gpu: Gpu, entries: list[Entry]) -> None:
        self.version, self.entries = next(_versions), entries
        clouds = [entry.stored for entry in entries]
        self.count = sum(stored.count for stored in clouds)
        self.sh_degree = max(stored.sh_degree for stored in clouds)
        addresses = next((stored.addresses for stored in clouds if stored.addresses), None)
        self.defines = {"PICKED": addresses is not None, "STACKED": any(one.kind & Kind.STACKED for one in clouds)}
        self.is_over_opaque = any(stored.is_over_opaque for stored in clouds)
        self.chunks = np.concatenate([stored.chunks for stored in clouds])
        self.bounds = np.hstack([stored.bounds for stored in clouds]) if clouds[1:] else clouds[0].bounds
        self.owners = np.repeat(np.arange(len(entries)), [len(stored.chunks) for stored in clouds])
        """The entry of each chunk."""
        self.is_current = True
        """Until a newer one takes its place."""
        self._gpu = gpu

        table, first = np.zeros((len(self.chunks) + -len(self.chunks) % TABLE_WIDTH, 4), np.uint32), 0
        for owner, one in enumerate(clouds):
            rows = table[first : (first := first + len(one.chunks))]
            rows[:, 0], rows[:, 2], rows[:, 3] = (
                one.rows_in_pool,
                owner,
                one.kind << 16 | one.sh_degree << 8 | one.texels_per_splat,
            )
        self.chunk_table = _table(gpu, table, "u4")
        self.inputs = {"chunks": self.chunk_table} | ({"addresses": addresses} if addresses else {})
        """With the store's `pool`, what `splat.glsl` reads."""

        self._slots = np.array([entry.entity.slot for entry in entries])
        self._to_entity = np.array([entry.righting for entry in entries])
        self._to_entity[:, :, 3] = np.einsum("nij,nj->ni", self._to_entity, [[*s.origin, 1] for s in clouds])
        self._placed = np.tile(np.eye(4), (len(entries), 2, 1, 1))
        """From the store to the world, and the turn alone."""
        self._placed_by = b""
        self._scenery: dict[Hashable, float] | None = None

    @cached_property
    def bounds_table(self) -> moderngl.Texture:
        return _table(self._gpu, self.bounds.T.reshape(-1, 4), "f4")

    def to_view(self, view: View) -> Array:
        """Each entry's matrix from the store to the view."""
        return np.asarray(view.world_to_view @ self._place(view)[:, 0])

    def entries_for(self, view: View) -> Array:
        """(entries, 8, 4), as `entries.glsl` reads them: the matrix to the view, the turn that SH needs, and a tint."""
        texels: Array = (view.world_to_view @ self._place(view)).astype(np.float32).reshape(-1, 8, 4)
        if view.singled_out:
            texels[:, 7] = 0
            for channel, entity in enumerate(view.singled_out):
                texels[:, 7, channel] = self._slots == entity.slot
        return texels

    def scenery(self, view: View) -> dict[Hashable, float]:
        placed = self._place(view)[:, 0]
        if self._scenery is None:
            stretches = np.linalg.norm(placed[:, :3, :3], axis=1).max(axis=1)
            things = zip(self.entries, placed, stretches.tolist(), strict=True)
            self._scenery = {(e.stored.look, at.tobytes()): e.stored.size * stretch for e, at, stretch in things}
        return self._scenery

    def upload(self, view: View) -> moderngl.Texture:
        """`entries_for`, where there are no storage buffers."""
        self._entry_table.write(_padded(self.entries_for(view).reshape(-1, 4)))
        return self._entry_table

    @cached_property
    def _entry_table(self) -> moderngl.Texture:
        return _table(self._gpu, np.zeros((8 * len(self.entries), 4), np.float32), "f4")

    def _place(self, view: View) -> Array:
        """A destroyed entity stays where it was last."""
        transforms = view.transforms.take(self._slots, axis=0)
        if self._placed_by != (placed_by := transforms.tobytes()):
            alive = slice(None) if self.is_current else [entry.entity.alive for entry in self.entries]
            self._placed[alive, 0] = transforms[alive] @ self._to_entity[alive]
            if self.sh_degree:
                self._placed[:, 1, :3, :3] = polar_factor(self._placed[:, 0, :3, :3])
            self._placed_by, self._scenery = placed_by, None
        return self._placed


def _padded(texels: Array) -> Array:
    if len(texels) % TABLE_WIDTH == 0:
        return np.ascontiguousarray(texels)
    padded = np.zeros((len(texels) + -len(texels) % TABLE_WIDTH, 4), texels.dtype)
    padded[: len(texels)] = texels
    return padded


def _table(gpu: Gpu, texels: Array, dtype: str) -> moderngl.Texture:
    return gpu.texture("splats", (TABLE_WIDTH, -(-len(texels) // TABLE_WIDTH)), 4, dtype, _padded(texels))
