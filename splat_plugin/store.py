"""Splats on the GPU: one pool of equal pages, each a band of rows in an integer texture array.

A chunk takes one row for each texel of its splats, so that neighbouring threads read neighbouring texels.
"""

import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from enum import IntFlag
from itertools import count

import moderngl
import numpy as np

from engine import Array, Gpu
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.order import morton_order
from splat_plugin.packing import (
    CHUNK,
    CHUNKS_PER_PAGE,
    LAYER_ROWS,
    PAGE_BYTES,
    PAGE_ROWS,
    PAGES_PER_LAYER,
    Packed,
    Precision,
    pack,
    texels_per_splat,
)
from splat_plugin.threads import in_threads

LAYER_BYTES = PAGES_PER_LAYER * PAGE_BYTES
PAGES_AT_A_TIME = 8  # small enough to be packed within the processor's cache

_numbers = count()
_layouts: weakref.WeakKeyDictionary[SplatCloud, tuple[Array, Array]] = weakref.WeakKeyDictionary()


def layout_of(cloud: SplatCloud) -> tuple[Array, Array]:
    """A point amid the splats, and the cloud's row for each place in the store."""
    if cloud not in _layouts:
        anchor = np.median(sample(cloud.centers), axis=0).astype(np.float32)
        _layouts[cloud] = anchor, morton_order(cloud.centers, anchor)
    return _layouts[cloud]


class Kind(IntFlag):
    """As `splat.glsl` reads it."""

    ANTIALIASED = 1
    PICKED = 2
    """Its chunks are rows of a cut's addresses, not of the pool."""
    STACKED = 4


class Chunked:
    """Splats that a draw list can name."""

    count: int
    sh_degree: int
    texels_per_splat: int
    kind: int
    is_over_opaque: bool
    origin: Array
    chunks: Array
    """Where the worker finds each one's spheres: in the store's mirror, or by its complement, in the arena."""
    rows_in_pool: Array
    bounds: Array
    addresses: moderngl.Texture | None = None
    look: Hashable
    """Changes with what it looks like."""
    size: float
    """Roughly how far across its bulk is."""


class Stored(Chunked):
    """A cloud's chunks. Its pages go back to the pool when nothing refers to it."""

    def __init__(self, cloud: SplatCloud, pages: list[int], texels: int) -> None:
        self.count, self.sh_degree, self.texels_per_splat = len(cloud), cloud.sh_degree, texels
        self.look = next(_numbers)
        self.kind = Kind.ANTIALIASED * (cloud.training == "antialiased")
        self.is_over_opaque = bool(cloud.opacities.max() > 1)
        self.anchor, self.rows = layout_of(cloud)
        self.origin = cloud.origin + self.anchor
        """The anchor is taken from every centre, so that float32 arithmetic is as good wherever the scan lies."""
        chunks = np.add.outer(np.multiply(pages, CHUNKS_PER_PAGE), np.arange(PAGE_ROWS // texels))
        self.chunks = chunks.ravel()[: -(-len(cloud) // CHUNK)]
        self.rows_in_pool = self.chunks // CHUNKS_PER_PAGE * PAGE_ROWS + self.chunks % CHUNKS_PER_PAGE * texels
        self.bounds = np.empty((8, len(self.chunks)), np.float32)


class Store:
    def __init__(self, gpu: Gpu, precision: Precision, mirror: Callable[[int], Array] | None = None) -> None:
        """`mirror(n)` gives an array of at least n chunks, in which the host keeps each splat's sphere."""
        self._gpu, self._precision, self._mirror = gpu, precision, mirror
        self.texture = self._make_texture(1)
        self._free = list(range(PAGES_PER_LAYER))
        self._held: weakref.WeakKeyDictionary[SplatCloud, Stored] = weakref.WeakKeyDictionary()

    def defines(self, sh_degree: int) -> dict[str, int]:
        """For `sh.glsl`, to read splats up to that degree."""
        return {f"SH_{degree}": True for degree in range(1, sh_degree + 1)} | {"SH_BYTES": self._precision}

    def hold(self, cloud: SplatCloud) -> Stored:
        """Upload a cloud, unless it is here already: entities that share a cloud share its pages."""
        deque(self.uploading(cloud), 0)
        return self._held[cloud]

    def uploading(self, cloud: SplatCloud) -> Iterator[None]:
        """The work of `hold`, in steps of about a millisecond."""
        if cloud in self._held:
            return
        texels = texels_per_splat(cloud.sh_degree, self._precision)
        per_page = PAGE_ROWS // texels
        pages = self._allocate(-(-len(cloud) // (CHUNK * per_page)))
        stored = Stored(cloud, pages, texels)
        weakref.finalize(stored, self._free.extend, pages)
        step = per_page * PAGES_AT_A_TIME
        starts = range(0, len(stored.chunks), step)

        def pack_from(start: int) -> Packed:
            return pack(cloud, stored.rows[start * CHUNK : (start + step) * CHUNK], stored.anchor, self._precision)

        for start, packed in zip(starts, in_threads(pack_from, starts), strict=True):
            chunks = stored.chunks[start : start + step]
            if self._mirror:
                self._mirror(self.texture.layers * PAGES_PER_LAYER * CHUNKS_PER_PAGE)[chunks] = packed.spheres
            stored.bounds[:, start : start + step] = packed.bounds
            for first in range(0, len(chunks), per_page):
                self.write(int(stored.rows_in_pool[start + first]), packed.texels[first : first + per_page])
            yield
        middles, halves, radii = stored.bounds[:3], stored.bounds[3:6], stored.bounds[6]
        stored.size = 2 * float(np.median(np.hypot.reduce(np.abs(middles) + halves, dtype=float) + radii))
        self._held.setdefault(cloud, stored)

    def write(self, first_row: int, texels: Array) -> None:
        """Whole rows, within one layer."""
        layer, row = divmod(first_row, LAYER_ROWS)
        self.texture.write(texels, (0, row, layer, CHUNK, texels.nbytes // (16 * CHUNK), 1))

    def lend(self, holder: object, count: int) -> list[int]:
        """Pages, for as long as the holder lives."""
        weakref.finalize(holder, self._free.extend, pages := self._allocate(count))
        return pages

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
            between = self._gpu.buffer("splats", old.layers * LAYER_BYTES)
            old.read_into(between)
            self.texture.write(between, (0, 0, 0, CHUNK, LAYER_ROWS, old.layers))
        self._free += range(old.layers * PAGES_PER_LAYER, self.texture.layers * PAGES_PER_LAYER)

    def _make_texture(self, layers: int) -> moderngl.TextureArray:
        texture = self._gpu.gl.texture_array((CHUNK, LAYER_ROWS, layers), 4, dtype="u4")
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        return self._gpu.account(texture, "splats", layers * LAYER_BYTES)
