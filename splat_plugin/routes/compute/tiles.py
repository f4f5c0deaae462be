"""The tiles route: compute sorts the splats into a list for each bin of the picture, and blends those."""

import numpy as np

from engine import Gpu, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, Quality
from splat_plugin.routes.compute.lists import BLEND_GROUPS, KERNELS, OWN, Counts, Cut
from splat_plugin.routes.compute.route import ComputeRoute

BLEND = KERNELS / "blend.comp"
BIN = 32
LAYOUT = {
    "BIN": BIN,
    "SEGMENTED": True,
    "SLICES": 256,
    "BLENDERS": 256,
    "FIRST_SEGMENT": 1536,
    "LATER_SEGMENT": 512,
    "BLOCK_X": 8,
    "BLOCK_Y": 8,
}
PARTIAL_BYTES = 20 * BIN * BIN + 16  # as in segments.glsl
SPARE_ROOM = 1.2
LEAST_ROOM = 64, 1 << 16, 16  # chunks, pairs and partial sums
MOST_STEP = 0.1  # metres; after a longer one, what was hidden says little


class TilesRoute(ComputeRoute):
    name = "tiles"
    _drawn: tuple[object, ...]

    def __init__(self) -> None:
        super().__init__(**LAYOUT)
        self._room = 0, 0, 0

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        super().attach(gpu, precision)
        self._make_room(*LEAST_ROOM)

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        lists, draw_list = self._lists, self._draw_list
        assert draw_list
        built, self._built = self._built, ()
        if built == self._wanted:
            lists.use_again()
        else:
            is_steady = self._drawn[:-1] == self._wanted[:-1] and self._has_barely_moved(view) and not span.limits
            lists.build(draw_list, self._entries, Cut.AS_PREDICTED if is_steady else Cut.NONE)
        self._counts, self._passes = self._blend(view, span, quality), 1
        if self._counts.unfinished:
            self._finish(view, span, quality, draw_list)
        else:
            self._built = self._wanted
        self._drawn, self._drawn_entries = self._wanted, self._entries

    def counts(self) -> dict[str, int]:
        counts = {"splats in view": self._counts.visible, "splats in bins": self._counts.pairs}
        return counts | {"passes": self._passes}

    def rest(self) -> None:
        super().rest()
        self._counts, self._passes = Counts(), 0
        self._drawn = ()

    def _finish(self, view: View, span: Span, quality: Quality, draw_list: DrawList) -> None:
        """Draw the bins whose lists were cut too short or did not fit. They have written nothing yet."""
        counts = self._counts
        while counts.unfinished:
            has_wrapped = counts.overflowed and counts.chunks <= self._room[0] and counts.staged <= self._room[1]
            self._make_room(counts.chunks, 2**32 if has_wrapped else counts.staged, counts.partials)
            self._lists.build(draw_list, self._entries, Cut.UNFINISHED_ONLY)
            counts = self._blend(view, span, quality)
            self._counts, self._passes = max(self._counts, counts, key=lambda one: one.pairs), self._passes + 1

    def _blend(self, view: View, span: Span, quality: Quality) -> Counts:
        lists = self._lists
        kernel = view.gpu.kernel(BLEND, EXACT=quality is EXACT, **lists.defines, **span.kernel_defines)
        kernel.set(saturated=quality.saturated, **lists.uniforms, **span.begin_kernel())
        kernel.run_indirect(lists.buffer(0), BLEND_GROUPS)
        view.gpu.stopwatch.lap("blend")
        return lists.read_counts()

    def _make_room(self, *needs: int) -> None:
        chunks, pairs, partials = (
            room if need <= room else int(need * SPARE_ROOM) for need, room in zip(needs, self._room, strict=True)
        )
        self._lists.make_room(chunks, pairs)
        self._lists.reserve(OWN, partials * PARTIAL_BYTES)
        self._room = chunks, pairs, partials

    def _has_barely_moved(self, view: View) -> bool:
        """Whether the last picture's hidden depths are worth trying. A wrong guess costs only time."""
        now, before = self._entries, self._drawn_entries
        turn = BIN / 2 / view.lens.focal[1]
        return not np.count_nonzero(np.abs(now[:, :3] - before[:, :3]) > (turn, turn, turn, MOST_STEP))
