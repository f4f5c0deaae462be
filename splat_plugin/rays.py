"""Where a ray meets splats: at the one by which half of its light is gone."""

from collections.abc import Set

import numpy as np

from engine import Array, Entity, Gpu, Hit, View, vector
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK
from splat_plugin.routes.route import SHADERS
from splat_plugin.store import Store

CHUNKS_AT_A_TIME = 256
PATCH_METRES, PATCH_SIZES = 0.04, 1.5  # the normal is that of the splats this near, or this many of their sizes


class RayCaster:
    def __init__(self, gpu: Gpu, store: Store) -> None:
        self._gpu, self._store = gpu, store
        self._candidates = gpu.texture("splat lists", (1, CHUNKS_AT_A_TIME), 1, "u4")
        layers = [gpu.texture("splat lists", (CHUNK, CHUNKS_AT_A_TIME), 4, "f4") for _ in range(3)]
        self._framebuffer = gpu.gl.framebuffer(layers)

    def cast(self, ray: View, draw_list: DrawList, ignored: Set[Entity]) -> Hit | None:
        chunks, entering = _crossed(ray, draw_list, ignored)
        splats, hit = np.empty((0, 12), np.float32), None
        for first in range(0, len(chunks), CHUNKS_AT_A_TIME):
            if hit is not None and splats[hit, 0] < entering[first]:
                break
            splats = np.vstack([splats, self._meet(ray, draw_list, chunks[first : first + CHUNKS_AT_A_TIME])])
            hit = _half_way(splats, ray.lens.far)
        if hit is None:
            return None
        distance, turn = float(splats[hit, 0]), ray.view_to_world[:3, :3]
        entity = draw_list.entries[draw_list.owners[chunks[hit // CHUNK]]].entity
        return Hit(entity, vector(ray.eye - distance * turn[:, 2]), vector(turn @ _normal(splats, hit)), distance)

    def _meet(self, ray: View, draw_list: DrawList, chunks: Array) -> Array:
        """A row for each splat, with the three outputs of `ray.frag`."""
        self._candidates.write(chunks.astype(np.uint32), (0, 0, 1, len(chunks)))
        framebuffer, tables = self._framebuffer, {**draw_list.inputs, "entries": draw_list.upload(ray)}
        framebuffer.viewport = viewport = 0, 0, CHUNK, len(chunks)
        shader = self._gpu.shader(SHADERS / "ray.frag", **draw_list.defines)
        shader.fill(framebuffer, pool=self._store.texture, candidates=self._candidates, **tables)
        layers = [framebuffer.read(viewport, components=4, attachment=layer, dtype="f4") for layer in range(3)]
        return np.hstack([np.frombuffer(layer, np.float32).reshape(-1, 4) for layer in layers])


def _crossed(ray: View, draw_list: DrawList, ignored: Set[Entity]) -> tuple[Array, Array]:
    """The chunks whose boxes the ray passes through, nearest first, and where it enters each."""
    to_store = np.linalg.pinv(draw_list.to_view(ray)[:, :3, :3])
    starts = -np.einsum("nij,nj->ni", to_store, draw_list.to_view(ray)[:, :3, 3])
    paces = 1 / np.where(to_store[:, :, 2] == 0, 1e-30, -to_store[:, :, 2])
    counts = [len(entry.stored.chunks) for entry in draw_list.entries]
    starts, paces, bounds = starts.T.repeat(counts, axis=1), paces.T.repeat(counts, axis=1), draw_list.bounds
    middles, halves = (bounds[:3] - starts) * paces, (bounds[3:6] + bounds[6]) * np.abs(paces)
    entering, leaving = (middles - halves).max(axis=0), (middles + halves).min(axis=0)
    counted = np.repeat([entry.entity not in ignored for entry in draw_list.entries], counts)
    chunks = np.flatnonzero(counted & (np.maximum(entering, 0) <= np.minimum(leaving, ray.lens.far)))
    chunks = chunks[entering[chunks].argsort()]
    return chunks, entering[chunks]


def _half_way(splats: Array, far: float) -> int | None:
    distances, alphas = splats[:, 0], splats[:, 1]
    met = np.flatnonzero((alphas >= 1 / 255) & (distances >= 0) & (distances <= far))
    met = met[distances[met].argsort()]
    is_dark = np.cumprod(1 - np.minimum(alphas[met], 1)) <= 0.5
    return int(met[is_dark.argmax()]) if is_dark.any() else None


def _normal(splats: Array, hit: int) -> Array:
    """The way in which the splats around the hit, taken as one, are thinnest."""
    offsets = splats[:, 4:7] - (0, 0, -splats[hit, 0])
    squared = np.einsum("ni,ni->n", offsets, offsets) / max(PATCH_METRES, PATCH_SIZES * splats[hit, 2]) ** 2
    near = np.union1d(np.flatnonzero(squared < 9), [hit])
    weights = splats[near, 7] * np.exp(-0.5 * np.minimum(squared[near], 9))
    offsets, flat = offsets[near] - np.average(offsets[near], axis=0, weights=weights), splats[near, 8:11]
    spread = (offsets.T * weights) @ offsets - (flat.T * weights) @ flat
    spread[2, 2] -= 1e-6 * np.abs(spread).max() + 1e-20  # with nothing to go by, it faces the ray
    normal = np.linalg.eigh(spread)[1][:, 0]
    return np.asarray(normal * np.copysign(1, normal[2]))
