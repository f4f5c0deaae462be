"""The front end of both compute routes: it culls, projects, and sorts the splats into a list for each bin.

`lists.glsl` describes the buffers. The host gives their sizes, and need never learn a count.
"""

import struct
from enum import IntEnum
from math import prod
from typing import NamedTuple

import moderngl
import numpy as np

from engine import Gpu, Lens
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK
from splat_plugin.quality import Quality
from splat_plugin.routes.route import SHADERS, lens_uniforms
from splat_plugin.store import Store

KERNELS = SHADERS / "compute"
GROUPS_ACROSS, CULLED_TOGETHER, QUEUES = 64, 64, 8
MOST_PAIRS_OF_A_GROUP = 1 << 21  # a chunk that fills a 4K picture; llvmpipe cuts the loops short at 2.5 times that
FRAME, CHUNKS, CACHE, CELLS, ORDER, PAIRS, BINS, JOBS, OWN = range(9)
"""Bindings. The last is for a route's own use."""
CHUNK_GROUPS, JOB_GROUPS, MERGE_GROUPS, ENTRIES = 48, 64, 80, 128
"""Offsets in the frame's buffer."""


class Cut(IntEnum):
    NONE = 0
    AS_PREDICTED = 1
    UNFINISHED_ONLY = 2


class Counts(NamedTuple):
    """The start of the frame's buffer."""

    stamp: int = 0
    cut: int = 0
    visible: int = 0
    chunks: int = 0
    staged: int = 0
    pairs: int = 0
    partials: int = 0
    nearest: int = 2**32 - 1
    farthest: int = 0
    overflowed: int = 0


class Lists:
    def __init__(self, gpu: Gpu, store: Store, **defines: int) -> None:
        """`defines` has the side of a BIN in pixels, its SLICE_BITS, and the pairs in a SEGMENT."""
        self.defines = defines
        self._gpu, self._store = gpu, store
        self._buffers: dict[int, moderngl.Buffer] = {}
        self._counts = gpu.host_buffer(4 * len(Counts._fields))
        self._stamp = 0
        self._is_building = False

    def set_up(self, lens: Lens, draw_list: DrawList, quality: Quality) -> None:
        """All that stays the same while things only move."""
        gpu, side = self._gpu, self.defines["BIN"]
        self.bin_counts = -(-lens.size[0] // side), -(-lens.size[1] // side)
        self._chunk_total, bin_total = len(draw_list.chunks), prod(self.bin_counts)
        sizes = {"bin_counts": self.bin_counts, "chunk_total": self._chunk_total}
        self.uniforms = lens_uniforms(lens, quality) | sizes | {"saturated": quality.saturated}
        self.reserve(FRAME, ENTRIES + 128 * len(draw_list.entries))
        self.defines["PARTS"] = parts = 1 << ((CHUNK * bin_total - 1) // MOST_PAIRS_OF_A_GROUP).bit_length()
        self.reserve(CHUNKS, 32 * self._chunk_total * parts)
        self.reserve(CELLS, 8 * bin_total << self.defines["SLICE_BITS"], cleared=True)
        self.reserve(BINS, 24 * bin_total, cleared=True)

        seeing = self.defines | {"ORTHOGRAPHIC": lens.orthographic}
        self._cull = gpu.kernel(KERNELS / "cull.comp", **seeing)
        self._project = gpu.kernel(KERNELS / "project.comp", **seeing, **self._store.defines(draw_list.sh_degree))
        self._allot, self._scatter, self._sort, self._merge = (
            gpu.kernel(KERNELS / f"{name}.comp", **self.defines) for name in ("allot", "scatter", "sort", "merge")
        )
        groups = [GROUPS_ACROSS, 0, 1, 0] * 3
        groups[5] = -(-bin_total // GROUPS_ACROSS)  # each bin has a job
        words = [*Counts(), 0, 0, *groups, *[0] * QUEUES]
        self._fresh_counts = np.array(words[2:], np.uint32).tobytes()

    def make_room(self, chunks: int, pairs: int) -> None:
        self.reserve(CACHE, 32 * CHUNK * chunks)
        self.reserve(ORDER, 8 * pairs)
        self.reserve(PAIRS, 8 * pairs)
        self.reserve(JOBS, 16 * ((QUEUES - 1) * prod(self.bin_counts) + pairs // self.defines["SEGMENT"] + 1))

    def reserve(self, binding: int, size: int, cleared: bool = False) -> None:
        """A buffer only grows, and loses what it held when it does."""
        if binding in self._buffers and self._buffers[binding].size >= size:
            return
        self._buffers.pop(binding, None)
        self._gpu.gl.gc()  # so that the old and the new are never both there
        self.adopt(binding, self._gpu.buffer("splat lists", size))
        if cleared:
            self._buffers[binding].write(bytes(size))

    def adopt(self, binding: int, buffer: moderngl.Buffer) -> None:
        self._buffers[binding] = buffer
        self._bind_storage = self._gpu.storage_binder(self._buffers)

    def buffer(self, binding: int) -> moderngl.Buffer:
        return self._buffers[binding]

    def build(self, draw_list: DrawList, entries: bytes, cut: Cut) -> None:
        gpu, frame, lap = self._gpu, self._buffers[FRAME], self._gpu.stopwatch.lap
        if self._is_building:  # the last was interrupted, and may have left counts behind
            self._buffers[CELLS].write(bytes(self._buffers[CELLS].size))
        self._is_building = True
        self._stamp += cut != Cut.UNFINISHED_ONLY
        frame.write(struct.pack("II", self._stamp % 2**32, cut) + self._fresh_counts + entries)
        self.bind()
        for kernel in self._cull, self._project, self._allot, self._sort, self._merge:
            kernel.keep(self.uniforms)
        self._cull.set(chunks=draw_list.chunk_table, bounds=draw_list.bounds_table)
        self._cull.run(-(-self._chunk_total // CULLED_TOGETHER))
        lap("cull")
        self._project.set(pool=self._store.texture)
        self._project.run_indirect(frame, CHUNK_GROUPS)
        lap("project")
        gpu.flush()  # the GPU starts while the rest is issued
        self._allot.run(*self.bin_counts)
        self._is_building = False
        self._scatter.run_indirect(frame, CHUNK_GROUPS)
        lap("bin")
        self._sort.run_indirect(frame, JOB_GROUPS)
        self._merge.run_indirect(frame, MERGE_GROUPS)
        lap("sort")

    def use_again(self) -> None:
        """For another drawing from the lists as they are."""
        self._stamp += 1
        self._buffers[FRAME].write(struct.pack("I", self._stamp % 2**32))
        self.bind()

    def bind(self) -> None:
        self._bind_storage()
        self._buffers[FRAME].bind_to_uniform_block(0, size=ENTRIES)

    def read_counts(self) -> Counts:
        """Waits for the GPU. Through a copy, as a driver may move a buffer that is read to the host for good."""
        self._gpu.gl.copy_buffer(self._counts, self._buffers[FRAME], self._counts.size)
        return Counts(*memoryview(self._counts.read()).cast("I"))
