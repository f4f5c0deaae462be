"""Splats on the GPU: one pool of equal pages, each a row of an integer texture array."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator

import moderngl
import numpy as np

from engine import Array, Gpu, GraphicsError
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.order import morton_order
from splat_plugin.packing import CHUNK, Packed, pack, texels_per_splat
from splat_plugin.threads import in_threads

PAGE_TEXELS = 4096
PAGES_PER_LAYER = 32  # as in splat.glsl
CHUNKS_PER_PAGE = PAGE_TEXELS // (CHUNK * texels_per_splat(0))
"""At most. A chunk's id is its page times this, plus its place there."""
PAGES_AT_A_TIME = 16  # small enough to be packed within the processor's cache

_layouts: weakref.WeakKeyDictionary[SplatCloud, tuple[Array, Array]] = weakref.WeakKeyDictionary()


def layout_of(cloud: SplatCloud) -> tuple[Array, Array]:
    """A point amid the splats, and the cloud's row for each place in the store."""
    if cloud not in _layouts:
        anchor = np.median(sample(cloud.centers), axis=0).astype(np.float32)
        _layouts[cloud] = anchor, morton_order(cloud.centers, anchor)
    return _layouts[cloud]


class Stored:
    """A cloud's chunks. Its pages go back to the pool when nothing refers to it."""

    def __init__(self, cloud: SplatCloud, pages: list[int]) -> None:
        self.count, self.sh_degree = len(cloud), cloud.sh_degree
        self.is_antialiased = cloud.training == "antialiased"
        self.anchor, self.rows = layout_of(cloud)
        self.origin = cloud.origin + self.anchor
        """The anchor is taken from every centre, so that float32 arithmetic is as good wherever the scan lies."""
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
        deque(self.uploading(cloud), 0)
        return self._held[cloud]

    def uploading(self, cloud: SplatCloud) -> Iterator[None]:
        """The work of `hold`, in steps of about a millisecond."""
        if cloud in self._held:
            return
        per_page = chunks_per_page(cloud)
        pages = self._allocate(-(-len(cloud) // (CHUNK * per_page)))
        stored = Stored(cloud, pages)
        weakref.finalize(stored, self._free.extend, pages)
        step = per_page * PAGES_AT_A_TIME
        starts = range(0, len(stored.chunks), step)

        def pack_from(start: int) -> Packed:
            return pack(cloud, stored.rows[start * CHUNK : (start + step) * CHUNK], stored.anchor)

        for start, packed in zip(starts, in_threads(pack_from, starts), strict=True):
            chunks = stored.chunks[start : start + step]
            self._mirror(self.texture.layers * PAGES_PER_LAYER * CHUNKS_PER_PAGE)[chunks] = packed.spheres
            stored.bounds[:, start : start + step] = packed.bounds
            for first in range(0, len(chunks), per_page):
                page = packed.texels[first : first + per_page]
                layer, row = divmod(int(chunks[first]) // CHUNKS_PER_PAGE, PAGES_PER_LAYER)
                self.texture.write(page, (0, row, layer, page.size // 4, 1, 1))
            yield
        self._held.setdefault(cloud, stored)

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
