"""Joins splats to the engine's frame: it keeps the draw list, and hands it to a route."""

from engine import App, Array, Entity, Plugin, Span, View
from splat_plugin.cloud import SplatCloud
from splat_plugin.draw_list import DrawList, Entry
from splat_plugin.quality import EXACT, FAST, QUALITIES, Quality
from splat_plugin.routes.worker.route import Stats, WorkerRoute

ROUTES = ("auto", "worker")


class SplatPlugin(Plugin):
    """Without a `quality`, the window is "fast" and captures are "exact"."""

    def __init__(self, route: str = "auto", quality: str | None = None) -> None:
        if route not in ROUTES:
            raise ValueError(f"route must be one of {', '.join(ROUTES)}, not {route!r}")
        self.quality = quality
        self._route: WorkerRoute | None = None
        self._shown: dict[Entity, tuple[SplatCloud, Array]] = {}
        self._list: DrawList | None = None

    @property
    def quality(self) -> str | None:
        return self._quality

    @quality.setter
    def quality(self, name: str | None) -> None:
        if name is not None and name not in QUALITIES:
            raise ValueError(f"quality must be one of {', '.join(QUALITIES)}, not {name!r}")
        self._quality = name

    @property
    def route(self) -> WorkerRoute:
        if self._route is None:
            raise RuntimeError("this SplatPlugin is in no app")
        return self._route

    @property
    def stats(self) -> Stats:
        return self.route.stats

    def show(self, entity: Entity, cloud: SplatCloud, righting: Array) -> None:
        self.hide(entity)
        if len(cloud):
            self._shown[entity] = cloud, righting

    def hide(self, entity: Entity) -> None:
        self._shown.pop(entity, None)
        self._list = None

    def install(self, app: App) -> None:
        if self._route:
            raise ValueError("this SplatPlugin is in another app: make one for each")
        self._route = WorkerRoute()

    def prepare(self, view: View) -> bool:
        if not self._shown:
            self.route.rest()
            return False
        if self._list is None:
            store = self.route.store(view.gpu)
            shown = sorted(self._shown.items(), key=lambda item: item[0].number)
            self._list = DrawList(view.gpu, [Entry(entity, store.hold(cloud), turn) for entity, (cloud, turn) in shown])
        return self.route.prepare(view, self._list, self._quality_of(view))

    def draw(self, view: View, span: Span) -> None:
        self.route.draw(view, span, self._quality_of(view))

    def status(self) -> str:
        if self._list is None:
            return ""
        return f"{self._list.count:,} splats, {self.stats.drawn:,} in view, sorted in {self.stats.sort_ms:.0f} ms"

    def close(self) -> None:
        self.route.close()
        self._shown, self._list = {}, None

    def _quality_of(self, view: View) -> Quality:
        return QUALITIES[self._quality] if self._quality else FAST if view.live else EXACT
