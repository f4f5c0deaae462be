"""What the two compute routes share."""

from typing import ClassVar

from engine import Gpu, GraphicsError, Lens, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import Quality
from splat_plugin.routes.compute.lists import Lists
from splat_plugin.routes.route import Route
from splat_plugin.shared import SharedArray
from splat_plugin.store import Store


class ComputeRoute(Route):
    layout: ClassVar[dict[str, int]]
    merge_rounds: tuple[int, ...]
    """See `merge.comp`."""

    def __init__(self, arena: SharedArray | None = None) -> None:
        self._setting: tuple[Lens, DrawList, Quality, dict[str, bool]] | None = None
        self._built_for: object = None
        """The entries and light that the lists hold. While those stay the same, nothing is projected or sorted."""

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        if not gpu.has_compute:
            needs = "OpenGL 4.3 with buffer storage and multi-bind"
            raise GraphicsError(f'the {self.name} route needs {needs}, which {gpu.name} lacks: use route="worker"')
        self.store = Store(gpu, precision)
        self._lists = Lists(gpu, self.store, self.layout, self.merge_rounds)

    def prepare(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        if self._setting != (setting := (view.lens, draw_list, quality, view.light.defines)):
            self._setting, self._built_for = None, None
            self._set_up(*setting)
            self._setting = setting
        self._entries = draw_list.entries_for(view).tobytes()
        self._wanted = self._entries, view.light.key
        return True

    def rest(self) -> None:
        if self._setting:
            self._setting, self._built_for = None, None
            self._lists.release()

    def _set_up(self, lens: Lens, draw_list: DrawList, quality: Quality, lighting: dict[str, bool]) -> None:
        self._lists.set_up(lens, draw_list, quality, lighting)

    @property
    def _draw_list(self) -> DrawList:
        assert self._setting
        return self._setting[1]
