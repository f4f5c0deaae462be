"""Draws sorted splats as quads, nearest first, with GL 4.1.

The order is cut into slabs. Each slab's splats are projected once, into a cache, and those that the nearer
slabs have already hidden are dropped there. Indoors that is most of them.
"""

from pathlib import Path

import moderngl
import numpy as np

from engine import Gpu, Shader, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.quality import EXACT, Quality
from splat_plugin.store import Store

SHADERS = Path(__file__).parent.parent / "shaders"
SLABS = 8
LEAST_SLAB, MOST_SLAB = 1 << 14, 1 << 19
CACHE_WIDTH = 256  # as in projected.glsl
FINE_CELL, COARSE_CELL = 4, 16  # pixels, as in occlusion.glsl
SOFTWARE_BATCH = 4096  # llvmpipe's threads fill nothing until a flush, so it is given a little at a time


class Occlusion:
    """For each cell of the screen, the most light that any of its pixels still lets through."""

    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self.size, self._gpu = size, gpu
        sizes = [(-(-size[0] // cell), -(-size[1] // cell)) for cell in (FINE_CELL, COARSE_CELL)]
        self.fine, self.coarse = (gpu.texture(cells, 1, "f4") for cells in sizes)
        self._fine, self._coarse = gpu.gl.framebuffer([self.fine]), gpu.gl.framebuffer([self.coarse])

    def measure(self, covered: moderngl.Texture) -> None:
        self._gpu.shader(SHADERS / "occlusion.frag", FINE=True).fill(self._fine, source=covered)
        self._gpu.shader(SHADERS / "occlusion.frag").fill(self._coarse, source=self.fine)


class Cache:
    """Room for the projected splats of one slab, and the quads that read them."""

    def __init__(self, gpu: Gpu, capacity: int) -> None:
        self.capacity, self._gl = capacity, gpu.gl
        self.place, self.look = (gpu.texture((CACHE_WIDTH, capacity // CACHE_WIDTH), 4, "u4") for _ in range(2))
        self.framebuffer = gpu.gl.framebuffer([self.place, self.look])
        self._corners = np.add.outer(np.arange(capacity) * 4, [0, 1, 2, 2, 1, 3]).astype(np.uint32)
        self._indices = gpu.gl.buffer(self._corners)
        self._arrays: dict[Shader, moderngl.VertexArray] = {}

    def skip_dropped(self, count: int) -> int:
        """Leave only the quads that have a reach, and count them. Reading back stalls a GPU, but not llvmpipe."""
        places = self.framebuffer.read(self.framebuffer.viewport, components=4, dtype="u4")
        kept = np.flatnonzero(np.frombuffer(places, np.uint16)[7::8][:count])
        self._indices.write(self._corners.take(kept, axis=0))
        return len(kept)

    def quads(self, shader: Shader) -> moderngl.VertexArray:
        if shader not in self._arrays:
            self._arrays[shader] = self._gl.vertex_array(shader.program, [], self._indices)
        return self._arrays[shader]


class QuadPass:
    def __init__(self, gpu: Gpu, store: Store) -> None:
        self._gpu, self._store = gpu, store
        self._cache = Cache(gpu, LEAST_SLAB)
        self._occlusion: dict[bool, Occlusion] = {}

    def draw(
        self, view: View, span: Span, quality: Quality, draw_list: DrawList, order: moderngl.Texture, count: int
    ) -> None:
        slab = min(max(-(-count // SLABS), LEAST_SLAB), MOST_SLAB)
        if self._cache.capacity < slab:
            self._cache = Cache(self._gpu, 1 << (slab - 1).bit_length())
        if view.live not in self._occlusion or self._occlusion[view.live].size != view.size:
            self._occlusion[view.live] = Occlusion(self._gpu, view.size)
        occlusion, cache = self._occlusion[view.live], self._cache

        degrees = {f"SH_{degree}": True for degree in range(1, draw_list.sh_degree + 1)}
        project = self._gpu.shader(SHADERS / "project.frag", ORTHOGRAPHIC=view.orthographic, **degrees)
        inputs = {"pool": self._store.texture, "chunks": draw_list.chunk_table, "entries": draw_list.entry_table}
        inputs |= {"order": order, "fine_light": occlusion.fine, "coarse_light": occlusion.coarse}
        project.set(half_size=np.divide(view.size, 2), focal=view.focal, near=view.near, far=view.far)
        project.set(faint=quality.faint)
        for first in range(0, count, slab):
            splats = min(slab, count - first)
            if first:
                occlusion.measure(span.covered)
            cache.framebuffer.viewport = 0, 0, CACHE_WIDTH, -(-splats // CACHE_WIDTH)
            project.fill(cache.framebuffer, first=first, last=count - 1, occluded=bool(first), **inputs)
            self._blend(view, span, quality, splats)

    def _blend(self, view: View, span: Span, quality: Quality, count: int) -> None:
        gpu, cache = self._gpu, self._cache
        shader = gpu.shader(SHADERS / "quad.frag", SHADERS / "quad.vert", EXACT=quality is EXACT, **span.defines)
        span.begin()
        shader.set(places=cache.place, looks=cache.look, half_size=np.divide(view.size, 2), **span.uniforms)
        shader.set(depth_to_clip=view.projection[2:, 2:])
        if not gpu.is_software:
            cache.quads(shader).render(vertices=6 * count)
            return
        count = cache.skip_dropped(count)
        for first in range(0, count, SOFTWARE_BATCH):
            cache.quads(shader).render(vertices=6 * min(SOFTWARE_BATCH, count - first), first=6 * first)
            gpu.flush()
