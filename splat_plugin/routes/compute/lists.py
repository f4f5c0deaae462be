"""The front end of both compute routes: it culls, projects, and sorts the splats into a list for each bin.

`lists.glsl` describes the buffers. Each kernel is sized by those before it, on the GPU.
"""

import struct
from enum import IntEnum
from math import prod
from typing import NamedTuple

import moderngl

from engine import Gpu, Lens, Light
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK
from splat_plugin.quality import Quality
from splat_plugin.routes.route import SHADERS, lens_uniforms
from splat_plugin.store import Store

KERNELS = {path.stem: path for path in SHADERS.glob("compute/*.comp")}
GROUPS_ACROSS = 64  # as a dispatch may have only 65,535 along one axis
SEGMENT, QUEUES, CULLED_TOGETHER = 1024, 8, 64
SIZES = {"GROUPS_ACROSS": GROUPS_ACROSS, "SEGMENT": SEGMENT, "QUEUES": QUEUES, "CULLED_TOGETHER": CULLED_TOGETHER}
MOST_PAIRS_OF_A_GROUP = 1 << 21  # a chunk that fills a 4K picture; llvmpipe cuts the loops short at 2.5 times that

FRAME, CHUNKS, CACHE, CELLS, ORDER, PAIRS, BINS, JOBS, OWN = range(9)
"""Bindings. The last is for a route's own use."""
ITEM_BYTES = {CHUNKS: 32, CACHE: 32, CELLS: 8, ORDER: 8, PAIRS: 8, BINS: 28, JOBS: 16}
CHUNK_GROUPS, JOB_GROUPS, MERGE_GROUPS, ENTRIES = 48, 64, 80, 96 + 4 * QUEUES
"""Offsets in the frame's buffer."""
ENTRY_BYTES = 128
STORAGE, UNIFORMS, COMMANDS = 0x2000, 0x4, 0x40
"""Barriers: how the next kernels read what one has written."""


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
    def __init__(self, gpu: Gpu, store: Store, layout: dict[str, int], merge_rounds: tuple[int, ...]) -> None:
        """`layout` has the side of a BIN in pixels, and the SLICE_BITS that number its slices."""
        self.defines = SIZES | layout
        self._gpu, self._store, self._merge_rounds = gpu, store, merge_rounds
        self._buffers: dict[int, moderngl.Buffer] = {}
        self._counts = gpu.host_buffer(4 * len(Counts._fields))
        self._stamp = 0
        self._is_counting = False

    def set_up(self, lens: Lens, draw_list: DrawList, quality: Quality, lighting: dict[str, bool]) -> None:
        """All that stays the same while things only move."""
        gpu, side = self._gpu, self.defines["BIN"]
        self._bin_counts = -(-lens.size[0] // side), -(-lens.size[1] // side)
        self._chunk_total, bin_total = len(draw_list.chunks), prod(self._bin_counts)
        sizes = {"bin_counts": self._bin_counts, "chunk_total": self._chunk_total}
        self.uniforms = lens_uniforms(lens, quality) | sizes
        self.defines["PARTS"] = parts = 1 << ((CHUNK * bin_total - 1) // MOST_PAIRS_OF_A_GROUP).bit_length()
        self.resize(FRAME, ENTRIES + ENTRY_BYTES * len(draw_list.entries))
        self._reserve(CHUNKS, self._chunk_total * parts)
        self._reserve(CELLS, bin_total << self.defines["SLICE_BITS"])
        self._reserve(BINS, bin_total)

        seeing = self.defines | {"ORTHOGRAPHIC": lens.orthographic}
        self._cull = gpu.kernel(KERNELS["cull"], **seeing)
        coloring = self._store.defines(draw_list.sh_degree) | draw_list.defines | lighting
        self._project = gpu.kernel(KERNELS["project"], **seeing, **coloring)
        self._allot, self._scatter, self._sort = (
            gpu.kernel(KERNELS[name], **self.defines) for name in ("allot", "scatter", "sort")
        )
        self._merges = [gpu.kernel(KERNELS["merge"], **self.defines, ROUND=one) for one in self._merge_rounds]

        empty, one_for_each_bin = ((GROUPS_ACROSS, -(-count // GROUPS_ACROSS), 1) for count in (0, bin_total))
        fresh = struct.pack("10I8x3I4x3I4x3I4x", *Counts(), *empty, *one_for_each_bin, *empty)
        self._fresh_counts = fresh.ljust(ENTRIES, b"\0")[8:]  # all but the stamp and the cut

    def make_room(self, chunks: int, pairs: int) -> None:
        for binding, count in (CACHE, CHUNK * chunks), (ORDER, pairs), (PAIRS, pairs):
            self.resize(binding, ITEM_BYTES[binding] * count)
        self._reserve(JOBS, (QUEUES - 1) * prod(self._bin_counts) + pairs // SEGMENT + 1)

    def resize(self, binding: int, size: int) -> None:
        """A buffer loses what it held when its size changes."""
        if binding not in self._buffers or self._buffers[binding].size != size:
            self._buffers.pop(binding, None)
            self._gpu.gl.gc()  # so that the old and the new are never both there
            self.adopt(binding, self._gpu.buffer("splat lists", size, is_storage=True))

    def adopt(self, binding: int, buffer: moderngl.Buffer) -> None:
        self._buffers[binding] = buffer
        self._bind_storage = self._gpu.storage_binder(self._buffers)

    def buffer(self, binding: int) -> moderngl.Buffer:
        return self._buffers[binding]

    def release(self) -> None:
        """Until the next `set_up` and `make_room`."""
        for binding in ITEM_BYTES:
            self._buffers.pop(binding, None)

    def build(self, draw_list: DrawList, entries: bytes, light: Light, cut: Cut) -> None:
        gpu, frame, lap = self._gpu, self._buffers[FRAME], self._gpu.stopwatch.lap
        if self._is_counting:  # the last was interrupted, and may have left counts behind
            gpu.gl.memory_barrier()
            self._clear(CELLS)
        self._is_counting = True
        self._stamp += cut != Cut.UNFINISHED_ONLY
        frame.write(struct.pack("II", self._stamp % 2**32, cut) + self._fresh_counts + entries)
        self._bind()
        self._cull.keep(self.uniforms)
        self._cull.set(chunks=draw_list.chunk_table, bounds=draw_list.bounds_table)
        self._cull.run(-(-self._chunk_total // CULLED_TOGETHER), 1, STORAGE | UNIFORMS | COMMANDS)
        lap("cull")
        self._project.keep(self.uniforms)
        self._project.set(pool=self._store.texture, **draw_list.inputs, **light.uniforms)
        self._project.run_indirect(frame, CHUNK_GROUPS, STORAGE | UNIFORMS)
        lap("project")
        gpu.flush()  # the GPU starts while the rest is issued
        for kernel in self._allot, self._sort, *self._merges:
            kernel.keep(self.uniforms)
        self._allot.run(*self._bin_counts, STORAGE | UNIFORMS | COMMANDS)
        self._is_counting = False
        self._scatter.run_indirect(frame, CHUNK_GROUPS, STORAGE)
        lap("bin")
        self._sort.run_indirect(frame, JOB_GROUPS, STORAGE)
        for merge in self._merges:
            merge.run_indirect(frame, MERGE_GROUPS, STORAGE)
        lap("sort")

    def use_again(self) -> None:
        """For another drawing from the lists as they are."""
        self._stamp += 1
        self._buffers[FRAME].write(struct.pack("I", self._stamp % 2**32))
        self._bind()
        self._gpu.gl.memory_barrier()  # the next kernel overwrites what earlier draws and copies may still be reading

    def keep_counts(self) -> None:
        """They are read through a copy, as a driver may move a buffer that is read to the host for good."""
        self._gpu.gl.copy_buffer(self._counts, self._buffers[FRAME], self._counts.size)

    def read_counts(self, already_kept: bool = False) -> Counts:
        """Waits for the GPU."""
        if not already_kept:
            self.keep_counts()
        return Counts(*memoryview(self._counts.read()).cast("I"))

    def _reserve(self, binding: int, count: int) -> None:
        """At least that many. New ones are zero."""
        if binding not in self._buffers or self._buffers[binding].size < ITEM_BYTES[binding] * count:
            self.resize(binding, ITEM_BYTES[binding] * count)
            self._clear(binding)

    def _clear(self, binding: int) -> None:
        self._buffers[binding].write(bytes(self._buffers[binding].size))

    def _bind(self) -> None:
        self._bind_storage()
        self._buffers[FRAME].bind_to_uniform_block(0, size=ENTRIES)
