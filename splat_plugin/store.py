"""Splats on the GPU: one pool of equal pages, each a row of an integer texture array."""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import moderngl
import numpy as np

from engine import Array, Gpu, GraphicsError
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.packing import CHUNK, morton_order, pack, texels_per_splat

PAGE_TEXELS = 4096
PAGES_PER_LAYER = 32  # as in splat.glsl
CHUNKS_PER_PAGE = PAGE_TEXELS // (CHUNK * texels_per_splat(0))
"""At most. A chunk's id is its page times this, plus its place there."""
PAGES_AT_A_TIME = 16  # small enough to be packed within the processor's cache


class Stored:
    """A cloud's chunks. Its pages go back to the pool when nothing refers to it."""

    def __init__(self, cloud: SplatCloud, pages: list[int]) -> None:
        self.count, self.sh_degree = len(cloud), cloud.sh_degree
        self.anchor = np.median(sample(cloud.centers), axis=0).astype(np.float32)
        """Taken from every centre, so that float32 arithmetic is as good wherever the scan lies."""
        self.origin = cloud.origin + self.anchor
        self.rows = morton_order(cloud.centers, self.anchor)
        """The cloud's row for each place in the store."""
        chunks = np.add.outer(np.multiply(pages, CHUNKS_PER_PAGE), np.arange(chunks_per_page(cloud)))
        self.chunks = chunks.ravel()[: -(-len(cloud) // CHUNK)]
        self.bounds = np.empty((8, len(self.chunks)), np.float32)


def chunks_per_page(cloud: SplatCloud) -> int:
    return PAGE_TEXELS // (CHUNK * texels_per_splat(cloud.sh_degree))


class Store:
    def __init__(self, gpu: Gpu, mirror: Callable[[int], Array]) -> None:
        """`mirror(n)` gives an array of at least n chunks, in which the host keeps each splat's sphere."""
        self._gpu, self._mirror = gpu, mirror
        self.texture = self._make_texture(1)
        self._free = list(range(PAGES_PER_LAYER))
        self._held: weakref.WeakKeyDictionary[SplatCloud, Stored] = weakref.WeakKeyDictionary()

    def hold(self, cloud: SplatCloud) -> Stored:
        """Upload a cloud, unless it is here already: entities that share a cloud share its pages."""
        if cloud not in self._held:
            pages = self._allocate(-(-len(cloud) // (CHUNK * chunks_per_page(cloud))))
            stored = Stored(cloud, pages)
            weakref.finalize(stored, self._free.extend, pages)
            self._upload(cloud, stored)
            self._held[cloud] = stored
        return self._held[cloud]

    def _upload(self, cloud: SplatCloud, stored: Stored) -> None:
        per_page = chunks_per_page(cloud)
        step = per_page * PAGES_AT_A_TIME
        starts = range(0, len(stored.chunks), step)
        mirror = self._mirror(self.texture.layers * PAGES_PER_LAYER * CHUNKS_PER_PAGE)

        def pack_from(start: int) -> Array:
            packed = pack(cloud, stored.rows[start * CHUNK : (start + step) * CHUNK], stored.anchor)
            mirror[stored.chunks[start : start + step]] = packed.spheres
            stored.bounds[:, start : start + step] = packed.bounds
            return packed.texels

        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
            for start, texels in zip(starts, threads.map(pack_from, starts), strict=True):
                for first in range(0, len(texels), per_page):
                    page = texels[first : first + per_page]
                    layer, row = divmod(int(stored.chunks[start + first]) // CHUNKS_PER_PAGE, PAGES_PER_LAYER)
                    self.texture.write(page, (0, row, layer, page.size // 4, 1, 1))

    def _allocate(self, count: int) -> list[int]:
        if len(self._free) < count:
            self._evict_unused()
        if len(self._free) < count:
            self._grow(count - len(self._free))
        pages = self._free[:count]
        del self._free[:count]
        return pages

    def _evict_unused(self) -> None:
        """Let go of every cloud for a moment. Those in a draw list survive it."""
        survivors = weakref.WeakValueDictionary(self._held)
        self._held.clear()
        self._held.update(survivors)

    def _grow(self, extra_pages: int) -> None:
        old = self.texture
        needed = old.layers + -(-extra_pages // PAGES_PER_LAYER)
        self.texture = self._make_texture(max(needed, old.layers * 3 // 2))
        if len(self._free) < old.layers * PAGES_PER_LAYER:
            between = self._gpu.gl.buffer(reserve=old.layers * PAGES_PER_LAYER * PAGE_TEXELS * 16)
            old.read_into(between)
            self.texture.write(between, (0, 0, 0, PAGE_TEXELS, PAGES_PER_LAYER, old.layers))
        self._free += range(old.layers * PAGES_PER_LAYER, self.texture.layers * PAGES_PER_LAYER)

    def _make_texture(self, layers: int) -> moderngl.TextureArray:
        gl = self._gpu.gl
        texture = gl.texture_array((PAGE_TEXELS, PAGES_PER_LAYER, layers), 4, dtype="u4")
        if gl.error != "GL_NO_ERROR":
            megabytes = layers * PAGES_PER_LAYER * PAGE_TEXELS * 16 >> 20
            raise GraphicsError(f"the GPU has no room for {megabytes:,} MB of splats: use a coarser level")
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        return texture
