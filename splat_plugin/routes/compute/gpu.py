"""The gpu route: compute sorts the splats in view into one list, which is drawn as quads."""

from typing import ClassVar

import numpy as np

from engine import Gpu, Lens, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK, Precision
from splat_plugin.quality import Quality
from splat_plugin.routes.compute.lists import KERNELS, OWN, Cut
from splat_plugin.routes.compute.route import ComputeRoute
from splat_plugin.routes.quads import QuadPass

ROOM_STEP = 1024  # chunks, as each cut differs a little from the last


class GpuRoute(ComputeRoute):
    name = "gpu"
    layout: ClassVar = {"BIN": 1 << 20, "SLICE_BITS": 14, "SEGMENTS_TOGETHER": 1}
    merge_rounds = 1, 2

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        super().attach(gpu, precision)
        self._quads = QuadPass(gpu, by_kernel=True)
        self._lists.adopt(OWN, gpu.buffer("splat lists", np.array([0, 1, 0, 0, 0], np.uint32)))  # draws one instance

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        lists, draw_list = self._lists, self._draw_list
        built_for, self._built_for = self._built_for, None
        if built_for == self._wanted:
            lists.use_again()
        else:
            lists.build(draw_list, self._entries, view.light, Cut.NONE)
            view.gpu.gl.memory_barrier()  # the next kernel overwrites what earlier draws may still be reading
        self._built_for = self._wanted
        copy = view.gpu.kernel(KERNELS["slab"], **lists.defines, **draw_list.defines)
        copy.keep(lists.uniforms)
        for slab in self._quads.slabs(view, span, draw_list.count):
            slab.cache.place.bind_to_image(0)
            slab.cache.look.bind_to_image(1)
            copy.set(slab=slab.number, slabs=slab.of, **slab.occlusion)
            copy.run(-(-slab.capacity // 256))
            view.gpu.stopwatch.lap("hide")
            self._quads.blend(view, span, quality, draw_list.defines, lists.buffer(OWN))

    def counts(self) -> dict[str, int]:
        return {"splats in view": self._lists.read_counts().visible if self._built_for else 0}

    def _set_up(self, lens: Lens, draw_list: DrawList, quality: Quality, lighting: dict[str, bool]) -> None:
        super()._set_up(lens, draw_list, quality, lighting)
        # With room for every splat, nothing can overflow, so no count has to come back.
        chunks = len(draw_list.chunks) + -len(draw_list.chunks) % (ROOM_STEP if draw_list.defines["PICKED"] else 1)
        self._lists.make_room(chunks, CHUNK * chunks)
