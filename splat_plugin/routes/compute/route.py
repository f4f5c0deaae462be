"""What the two compute routes share."""

from engine import Gpu, GraphicsError, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import Precision
from splat_plugin.quality import Quality
from splat_plugin.routes.compute.lists import Lists
from splat_plugin.routes.route import Route
from splat_plugin.store import Store


class ComputeRoute(Route):
    def __init__(self, **defines: int) -> None:
        self._defines = defines
        self.rest()

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        if not gpu.has_compute:
            raise GraphicsError(f'the {self.name} route needs OpenGL 4.3, which {gpu.name} lacks: use route="worker"')
        self.store = Store(gpu, precision)
        self._lists = Lists(gpu, self.store, **self._defines)

    def prepare(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        self._lists.set_up(view.lens, draw_list, quality)
        self._draw_list: DrawList | None = draw_list
        self._entries = draw_list.entries_for(view)
        self._wanted = view.lens, draw_list.version, quality, self._entries.tobytes()
        return True

    def rest(self) -> None:
        self._draw_list = None
        self._built: tuple[object, ...] = ()
        """What the lists hold. While that is what is wanted, nothing is projected or sorted."""
