"""Joins splats to the engine's frame: it keeps the draw list, and hands it to a route."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Set
from time import perf_counter, sleep

import splat_plugin
from engine import App, Array, Entity, Gpu, Hit, Plugin, Span, View
from splat_plugin.cloud import SplatCloud
from splat_plugin.draw_list import DrawList, Entry
from splat_plugin.loading import Loading
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, FAST, QUALITIES, ROUGH, Quality
from splat_plugin.rays import RayCaster
from splat_plugin.routes.route import Route
from splat_plugin.routes.table import ROUTES
from splat_plugin.routes.trial import fastest_route
from splat_plugin.store import Store

ROUTE_NAMES = ("auto", *ROUTES)
LOADER_SECONDS = 0.002  # of each frame; a loop that never waits would keep the GIL from the loader
UPLOAD_SECONDS = 0.004  # of each frame, for scans that were read in the background


class SplatPlugin(Plugin):
    """Without a `quality`, the window is "fast" and captures are "exact". `precision` is that of SH on the GPU."""

    def __init__(self, route: str = "auto", quality: str | None = None, precision: str = "half") -> None:
        self._route_name = _one_of(ROUTE_NAMES, route, "route")
        self._precision = Precision[_one_of(Precision.__members__, precision, "precision")]
        self.quality = quality
        self._app: App | None = None
        self._route: Route | None = None
        self._is_attached = False
        self._shown: dict[Entity, tuple[SplatCloud, Array]] = {}
        self._expected: dict[Entity, tuple[Loading, Callable[[], Array]]] = {}
        self._arriving: dict[Entity, Iterator[None] | None] = {}
        """Those shown that a window does without until they are uploaded."""
        self._list: DrawList | None = None
        self._rays: RayCaster | None = None

    @property
    def quality(self) -> str | None:
        return self._quality

    @quality.setter
    def quality(self, name: str | None) -> None:
        self._quality = name if name is None else _one_of(QUALITIES, name, "quality")

    @property
    def route(self) -> Route:
        """The one in use, with its `name`."""
        if self._route is None:
            raise RuntimeError('this SplatPlugin is in no app, or has drawn no splats yet to pick an "auto" route by')
        return self._route

    def show(self, entity: Entity, cloud: SplatCloud, righting: Array) -> None:
        self.hide(entity)
        if len(cloud):
            self._shown[entity] = cloud, righting

    def expect(self, entity: Entity, loading: Loading, righting: Callable[[], Array]) -> None:
        """Show a cloud once it is loaded."""
        self.hide(entity)
        self._expected[entity] = loading, righting

    def shows(self, entity: Entity) -> bool:
        return entity in self._shown and entity not in self._arriving

    def hide(self, entity: Entity) -> None:
        for entities in self._shown, self._expected, self._arriving:
            entities.pop(entity, None)
        self._retire_list()

    def install(self, app: App) -> None:
        if self._app:
            raise ValueError("this SplatPlugin is in another app: make one for each")
        self._app = app
        app.scene.register(splat_plugin.Splats, splat_plugin.SplatCollider)  # by their lazy names, as they import this
        if self._route_name != "auto":
            self._route = ROUTES[self._route_name]()

    def update(self, dt: float) -> None:
        if self._expected or self._arriving:
            sleep(LOADER_SECONDS)
        for entity in [entity for entity, (loading, _) in self._expected.items() if loading.is_finished]:
            self._receive(entity)

    def wait(self) -> None:
        for entity in list(self._expected):
            self._receive(entity)

    def prepare(self, view: View) -> bool:
        if self._arriving and not view.is_rough:
            self._upload_some(view)
        if draw_list := self._current_list(view.gpu):
            return self.route.prepare(view, draw_list, self._quality_of(view))
        if self._route:
            self._route.rest()
        return False

    def draw(self, view: View, span: Span) -> None:
        self.route.draw(view, span, self._quality_of(view))

    def scenery(self, view: View) -> Mapping[Hashable, float]:
        draw_list = self._settled_list(view)
        return draw_list.scenery(view) if draw_list else {}

    def raycast(self, ray: View, ignored: Set[Entity]) -> Hit | None:
        if (draw_list := self._settled_list(ray)) is None:
            return None
        self._rays = self._rays or RayCaster(ray.gpu, self.route.store)
        return self._rays.cast(ray, draw_list, ignored)

    def entities(self) -> list[Entity]:
        return [entry.entity for entry in self._list.entries] if self._list else []

    def counts(self) -> dict[str, int]:
        counts = {"splats": self._list.count if self._list else 0, "splats in view": 0}
        return counts | self.route.counts() if self._is_attached else counts

    def status(self) -> str:
        if self._expected:
            return f"loading {min(loading.done for loading, _ in self._expected.values()):.0%}"
        if self._list is None:
            return ""
        return f"{self._list.count:,} splats, {self.counts()['splats in view']:,} in view, by {self.route.name}"

    def close(self) -> None:
        for loading, _ in self._expected.values():
            loading.cancel()
        self._shown, self._expected, self._arriving, self._list = {}, {}, {}, None
        route, self._route, self._rays, self._is_attached = self._route, None, None, False
        if route:
            route.close()

    def _current_list(self, gpu: Gpu) -> DrawList | None:
        if self._list is None and len(self._shown) > len(self._arriving):
            store = self._store(gpu)
            entities = sorted(self._shown.keys() - self._arriving.keys(), key=lambda entity: entity.number)
            entries = [Entry(entity, store.hold(self._shown[entity][0]), self._shown[entity][1]) for entity in entities]
            self._list = DrawList(gpu, entries)
        return self._list

    def _settled_list(self, view: View) -> DrawList | None:
        """A window leaves its uploads to `prepare`."""
        if self._arriving and not view.live:
            self._upload_some(view)
        return self._current_list(view.gpu)

    def _store(self, gpu: Gpu) -> Store:
        if not self._is_attached:
            assert self._app
            self._route = self._route or ROUTES[fastest_route(gpu, self._precision, self._app.camera)]()
            self._route.attach(gpu, self._precision)
            self._is_attached = True
        return self.route.store

    def _retire_list(self) -> None:
        if self._list:
            self._list.is_current = False
        self._list = None

    def _receive(self, entity: Entity) -> None:
        loading, righting = self._expected[entity]
        try:
            cloud = loading.result()
        except Exception:  # is raised once, so a game that catches it can go on
            del self._expected[entity]
            raise
        self.show(entity, cloud, righting())
        if len(cloud):
            self._arriving[entity] = None

    def _upload_some(self, view: View) -> None:
        deadline = perf_counter() + UPLOAD_SECONDS
        for entity, steps in list(self._arriving.items()):
            steps = self._arriving[entity] = steps or self._store(view.gpu).uploading(self._shown[entity][0])
            for _ in steps:
                if view.live and perf_counter() > deadline:
                    return
            del self._arriving[entity]
            self._retire_list()
            if view.live:  # until a draw list holds its pages, the next upload could take them
                return

    def _quality_of(self, view: View) -> Quality:
        if view.is_rough:
            return ROUGH
        return QUALITIES[self._quality] if self._quality else FAST if view.live else EXACT


def _one_of(names: Collection[str], name: str, what: str) -> str:
    if name not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {name!r}")
    return name
