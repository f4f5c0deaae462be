"""Draws sorted splats as quads, nearest first, with GL 4.1.

The order is cut into slabs. A route puts each slab's projected splats into a cache, and drops there those that the
nearer slabs have already hidden. Indoors that is most of them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from engine import Gpu, Shader, Span, Target, View
from splat_plugin.quality import EXACT, Quality
from splat_plugin.routes.route import SHADERS

SLABS, KERNEL_SLABS = 8, 32  # a kernel finds out what is hidden so cheaply that more of them pay
LEAST_SLAB, MOST_SLAB = 1 << 14, 1 << 19
CACHE_WIDTH = 256  # as in projected.glsl
FINE_CELL, COARSE_CELL = 4, 16  # pixels, as in occlusion.glsl
SOFTWARE_BATCH = 4096  # llvmpipe's threads fill nothing until a flush, so it is given a little at a time


class Occlusion:
    """For each cell of the screen, the most light that any of its pixels still lets through."""

    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self._gpu = gpu
        sizes = [(-(-size[0] // cell), -(-size[1] // cell)) for cell in (FINE_CELL, COARSE_CELL)]
        self.fine, self.coarse = (gpu.texture("splat lists", cells, 1, "f4") for cells in sizes)
        self._framebuffers = {cells: gpu.gl.framebuffer([cells]) for cells in (self.fine, self.coarse)}

    def measure(self, covered: moderngl.Texture, by_kernel: bool) -> None:
        for source, cells in (covered, self.fine), (self.fine, self.coarse):
            if not by_kernel:
                shader = self._gpu.shader(SHADERS / "light.frag", FINE=cells is self.fine)
                shader.fill(self._framebuffers[cells], source=source)
                continue
            kernel = self._gpu.kernel(SHADERS / "compute/light.comp", FINE=cells is self.fine)
            kernel.set(source=source)
            cells.bind_to_image(0)
            kernel.run(-(-cells.width // 8), -(-cells.height // 8))


class Cache:
    """Room for the projected splats of one slab, and the quads that read them."""

    def __init__(self, gpu: Gpu, capacity: int) -> None:
        self.capacity, self._gl, size = capacity, gpu.gl, (CACHE_WIDTH, capacity // CACHE_WIDTH)
        self.place, self.look = (gpu.texture("splat lists", size, 4, "u4") for _ in range(2))
        self.framebuffer = gpu.gl.framebuffer([self.place, self.look])
        self._corners = np.add.outer(np.arange(capacity) * 4, [0, 1, 2, 2, 1, 3]).astype(np.uint32)
        self._indices = gpu.buffer("splat lists", self._corners)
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


class Slab(NamedTuple):
    number: int
    of: int
    capacity: int
    cache: Cache
    occlusion: dict[str, Any]
    """The uniforms of `occlusion.glsl`."""


class QuadPass:
    def __init__(self, gpu: Gpu, by_kernel: bool = False) -> None:
        self._gpu, self._by_kernel = gpu, by_kernel
        self._cache = Cache(gpu, LEAST_SLAB)
        self._occlusion: WeakKeyDictionary[Target, Occlusion] = WeakKeyDictionary()

    def slabs(self, view: View, span: Span, count: int) -> Iterator[Slab]:
        """For at most `count` splats. Fill each one's cache, and `blend` it."""
        slabs = KERNEL_SLABS if self._by_kernel else SLABS
        capacity = min(max(-(-count // slabs), LEAST_SLAB), MOST_SLAB)
        if self._cache.capacity < capacity:
            self._cache = Cache(self._gpu, 1 << (capacity - 1).bit_length())
        if view.target not in self._occlusion:
            self._occlusion[view.target] = Occlusion(self._gpu, view.lens.size)
        occlusion, slabs = self._occlusion[view.target], -(-count // capacity)
        for number in range(slabs):
            if number:
                occlusion.measure(span.covered, self._by_kernel)
            uniforms = {"fine_light": occlusion.fine, "coarse_light": occlusion.coarse, "occluded": number > 0}
            yield Slab(number, slabs, capacity, self._cache, uniforms)

    def blend(
        self, view: View, span: Span, quality: Quality, kinds: dict[str, bool], count: int | moderngl.Buffer
    ) -> None:
        """Draw that many of the cache's splats, or as many as an indirect command says."""
        gpu, cache = self._gpu, self._cache
        shader = gpu.shader(
            SHADERS / "quad.frag", SHADERS / "quad.vert", EXACT=quality is EXACT, **kinds, **span.defines
        )
        span.begin()
        shader.set(places=cache.place, looks=cache.look, half_size=np.divide(view.lens.size, 2), **span.uniforms)
        shader.set(depth_to_clip=view.lens.projection[2:, 2:])
        if not isinstance(count, int):
            cache.quads(shader).render_indirect(count, count=1)
        elif not gpu.is_software:
            cache.quads(shader).render(vertices=6 * count)
        else:
            count = cache.skip_dropped(count)
            for first in range(0, count, SOFTWARE_BATCH):
                cache.quads(shader).render(vertices=6 * min(SOFTWARE_BATCH, count - first), first=6 * first)
                gpu.flush()
        gpu.stopwatch.lap("blend")
