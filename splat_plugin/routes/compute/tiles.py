"""The tiles route: compute sorts the splats into a list for each bin of the picture, and blends those."""

from operator import lt, sub
from typing import Any, ClassVar, NamedTuple

from engine import Gpu, GraphicsError, Lens, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, Quality
from splat_plugin.routes.compute.lists import FRAME, JOB_GROUPS, KERNELS, OWN, Counts, Cut
from splat_plugin.routes.compute.route import ComputeRoute
from splat_plugin.shared import SharedArray

ALARM = OWN + 1
BIN = 32
SPARE_ROOM = 1.15
MOST_PASSES = 4  # a guess can fail, then the pairs can overflow, and then the partial sums
MOST_STEP = 0.1  # metres; after a longer one, what was hidden says little


class Room(NamedTuple):
    chunks: int = 64
    pairs: int = 1 << 16
    partials: int = 16


class TilesRoute(ComputeRoute):
    name = "tiles"
    layout: ClassVar = {"BIN": BIN, "SLICE_BITS": 8, "SEGMENTS_TOGETHER": 2}
    merge_rounds = (0,)

    def __init__(self, arena: SharedArray | None = None) -> None:
        super().__init__()
        self._room, self._has_room, self._with_depth = Room(), False, False
        self._passes = 0

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        super().attach(gpu, precision)
        alarm, self._alarms = gpu.shared_words(2)
        self._lists.adopt(ALARM, alarm)

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        built_for, self._built_for, self._passes = self._built_for, None, 0
        if self._with_depth < span.target.with_depth or not self._has_room:
            self._with_depth |= span.target.with_depth
            self._make_room(self._room)
        if built_for == self._wanted:
            self._lists.use_again()
        else:
            is_steady = self._has_barely_moved(view) and not span.limits
            self._lists.build(self._draw_list, self._entries, view.light, Cut.AS_PREDICTED if is_steady else Cut.NONE)
        deposits = span.begin_kernel()
        while not self._blend(span, quality, deposits):
            self._list_the_rest(view)
        if self._passes == 1:
            self._built_for = self._wanted

    def counts(self) -> dict[str, int]:
        counts = (
            self._lists.read_counts(already_kept=self._passes > 1 and self._was_repaired) if self._passes else Counts()
        )
        return {"splats in view": counts.visible, "splats in bins": counts.pairs, "passes": self._passes}

    def rest(self) -> None:
        super().rest()
        self._room, self._passes = Room(), 0

    def _set_up(self, lens: Lens, draw_list: DrawList, quality: Quality, lighting: dict[str, bool]) -> None:
        super()._set_up(lens, draw_list, quality, lighting)
        self._has_room, self._passes = False, 0
        self._blending_defines: dict[str, bool] = {}
        self._last_view: list[float] = []
        turn = BIN / 2 / max(lens.focal)
        self._most_change = [turn, turn, turn, MOST_STEP] * 3

    def _blend(self, span: Span, quality: Quality, deposits: dict[str, Any]) -> bool:
        """False if any bin's list was cut too short, or did not fit. Such a bin has written nothing."""
        lists, gpu, defines = self._lists, span.target.gpu, span.kernel_defines
        if defines != self._blending_defines:
            falloff = {"EXACT": quality is EXACT, "OVER_OPAQUE": self._draw_list.is_over_opaque}
            falloff |= self._draw_list.defines
            self._blending = gpu.kernel(KERNELS["blend"], **falloff, **lists.defines, **defines)
            saturated = quality.saturated_with_depth if span.target.with_depth else quality.saturated
            self._blending_defines, self._blending_uniforms = defines, lists.uniforms | {"saturated": saturated}
        self._blending.keep(self._blending_uniforms)
        self._blending.set(**deposits)
        self._alarms[:] = 0, 0
        self._blending.run_indirect(lists.buffer(FRAME), JOB_GROUPS)
        gpu.stopwatch.lap("blend")
        gpu.finish()
        self._passes += 1
        return not any(self._alarms)

    def _list_the_rest(self, view: View) -> None:
        if self._passes == MOST_PASSES:
            raise GraphicsError("the GPU has no room for this view's splat lists: draw less, or a smaller picture")
        self._lists.keep_counts()
        _, has_overflowed = self._alarms
        if has_overflowed:
            counts = self._lists.read_counts(already_kept=True)
            needs = zip((counts.chunks, counts.staged, counts.partials), self._room, strict=True)
            self._make_room(Room(*(room if need <= room else int(need * SPARE_ROOM) for need, room in needs)))
        self._was_repaired = not has_overflowed
        self._lists.build(self._draw_list, self._entries, view.light, Cut.UNFINISHED_ONLY)

    def _make_room(self, room: Room) -> None:
        self._has_room = False  # should the GPU have none, the next picture takes back what there was
        self._lists.make_room(room.chunks, room.pairs)
        self._lists.resize(OWN, room.partials * BIN * BIN * (16 if self._with_depth else 8))
        self._room, self._has_room = room, True

    def _has_barely_moved(self, view: View) -> bool:
        """Whether the last picture's hidden depths are worth trying. A wrong guess costs only time."""
        before, self._last_view = self._last_view, view.view_to_world.ravel().tolist()
        return bool(before) and all(map(lt, map(abs, map(sub, self._last_view, before)), self._most_change))
