"""The tiles route: compute sorts the splats into a list for each bin of the picture, and blends those."""

from operator import lt, sub

from engine import Gpu, Lens, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, Quality
from splat_plugin.routes.compute.lists import FRAME, JOB_GROUPS, KERNELS, OWN, Counts, Cut
from splat_plugin.routes.compute.route import ComputeRoute

BLEND = KERNELS / "blend.comp"
ALARM = OWN + 1
BIN = 32
LAYOUT = {
    "BIN": BIN,
    "SLICE_BITS": 8,
    "SEGMENT": 1024,
    "BLENDERS": 256,
    "SEGMENTS_TOGETHER": 2,
    "BLOCK_X": 4,
    "BLOCK_Y": 8,
    "LATER_AT": 2,
}
SPARE_ROOM = 1.15
LEAST_ROOM = 64, 1 << 16, 16  # chunks, pairs and partial sums
MOST_STEP = 0.1  # metres; after a longer one, what was hidden says little


class TilesRoute(ComputeRoute):
    name = "tiles"
    _last_view: list[float]
    _blending_defines: dict[str, bool]
    _has_room: bool

    def __init__(self) -> None:
        super().__init__(**LAYOUT)
        self._room, self._with_depth = LEAST_ROOM, False

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        super().attach(gpu, precision)
        alarm, self._is_unfinished = gpu.shared_word()
        self._lists.adopt(ALARM, alarm)

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        built_for, self._built_for, self._passes = self._built_for, b"", 0
        if self._with_depth < span.target.with_depth or not self._has_room:
            self._with_depth |= span.target.with_depth
            self._make_room(*self._room)
        if built_for == self._entries:
            self._lists.use_again()
        else:
            is_steady = self._has_barely_moved(view) and not span.limits
            self._lists.build(self._draw_list, self._entries, Cut.AS_PREDICTED if is_steady else Cut.NONE)
        while not self._blend(span, quality):
            self._prepare_the_rest()
        if self._passes == 1:
            self._built_for = self._entries

    def counts(self) -> dict[str, int]:
        counts = self._lists.read_counts() if self._passes else Counts()
        most = max(counts, self._first_counts, key=lambda one: one.pairs) if self._passes > 1 else counts
        return {"splats in view": most.visible, "splats in bins": most.pairs, "passes": self._passes}

    def rest(self) -> None:
        super().rest()
        self._passes, self._last_view = 0, []

    def _set_up(self, lens: Lens, draw_list: DrawList, quality: Quality) -> None:
        super()._set_up(lens, draw_list, quality)
        self._has_room, self._blending_defines = False, {}
        turn = BIN / 2 / max(lens.focal)
        self._most_change = [turn, turn, turn, MOST_STEP] * 3

    def _blend(self, span: Span, quality: Quality) -> bool:
        """False if any bin's list was cut too short, or did not fit. Such a bin has written nothing."""
        lists, gpu, defines = self._lists, span.target.gpu, span.kernel_defines
        if defines != self._blending_defines:
            falloff = {"EXACT": quality is EXACT, "OVER_OPAQUE": self._draw_list.is_over_opaque}
            self._blending = gpu.kernel(BLEND, **falloff, **lists.defines, **defines)
            self._blending_defines = defines
        self._blending.keep(lists.uniforms)
        self._blending.set(**span.begin_kernel())
        self._is_unfinished[0] = 0
        self._blending.run_indirect(lists.buffer(FRAME), JOB_GROUPS)
        gpu.stopwatch.lap("blend")
        gpu.finish()
        self._passes += 1
        return not self._is_unfinished[0]

    def _prepare_the_rest(self) -> None:
        counts = self._lists.read_counts()
        if self._passes == 1:
            self._first_counts = counts
        has_wrapped = counts.overflowed and counts.chunks <= self._room[0] and counts.staged <= self._room[1]
        self._make_room(counts.chunks, 2**32 if has_wrapped else counts.staged, counts.partials)
        self._lists.build(self._draw_list, self._entries, Cut.UNFINISHED_ONLY)

    def _make_room(self, *needs: int) -> None:
        chunks, pairs, partials = (
            room if need <= room else int(need * SPARE_ROOM) for need, room in zip(needs, self._room, strict=True)
        )
        self._has_room = False  # should the GPU have none, the next picture takes back what there was
        self._lists.make_room(chunks, pairs)
        self._lists.reserve(OWN, partials * BIN * BIN * (12 if self._with_depth else 8))
        self._room, self._has_room = (chunks, pairs, partials), True

    def _has_barely_moved(self, view: View) -> bool:
        """Whether the last picture's hidden depths are worth trying. A wrong guess costs only time."""
        to_world = view.view_to_world.ravel().tolist()
        before, self._last_view = self._last_view, to_world
        return bool(before) and all(map(lt, map(abs, map(sub, to_world, before)), self._most_change))
