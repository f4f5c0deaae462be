"""Joins splats to the engine's frame: it keeps the draw list, and hands it to a route."""

from collections.abc import Callable, Collection, Hashable, Mapping, Set
from math import inf
from time import perf_counter, sleep

import splat_plugin
from engine import App, Array, Entity, Gpu, Hit, Plugin, Span, View, positive
from splat_plugin.cloud import SplatCloud
from splat_plugin.clouds import Clouds
from splat_plugin.draw_list import DrawList, Entry
from splat_plugin.loading import Loading
from splat_plugin.lod.budget import Budget
from splat_plugin.lod.cut_entries import Picked
from splat_plugin.lod.link import Cut
from splat_plugin.lod.messages import open_arena
from splat_plugin.lod.stand_ins import StandIns
from splat_plugin.lod.stream import Stream
from splat_plugin.lod.streams import Placed, Streams
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, FAST, QUALITIES, ROUGH, Quality
from splat_plugin.rays import RayCaster
from splat_plugin.routes.route import Route
from splat_plugin.routes.table import ROUTES
from splat_plugin.routes.trial import fastest_route
from splat_plugin.store import Store

ROUTE_NAMES = ("auto", *ROUTES)
LOADER_SECONDS = 0.002  # of each frame; a loop that never waits would keep the GIL from the loader
STREAMING_SHARE, LEAST_STREAMING_SECONDS = 0.3, 0.00025  # of the time that drawing splats takes, for uploads


class SplatPlugin(Plugin):
    """Without a `quality`, the window is "fast" and captures are "exact". `precision` is that of SH on the GPU.

    At "fast", scans with levels of detail share a `budget` of splats, which is lowered while frames take longer than
    any `frame_time`. They stream through a `pool` of that many megabytes on the GPU.
    """

    def __init__(
        self,
        route: str = "auto",
        quality: str | None = None,
        precision: str = "half",
        *,
        budget: int | None = None,
        frame_time: float | None = None,
        pool: float = 512,
    ) -> None:
        self._route_name = _one_of(ROUTE_NAMES, route, "route")
        self._precision = Precision[_one_of(Precision.__members__, precision, "precision")]
        self._budget, self._pool = Budget(), positive(pool, "pool")
        self.quality, self.budget, self.frame_time = quality, budget, frame_time
        self._app: App | None = None
        self._route: Route | None = None
        self._is_attached = False
        self._expected: dict[Entity, tuple[Loading, Callable[[], None]]] = {}
        self._clouds = Clouds(self._retire_list)
        self.stand_ins = StandIns()
        self._list: DrawList | None = None
        self._cut: Cut | None = None
        self._rays: RayCaster | None = None
        self._drawing_seconds, self._has_drawn = 0.0, False

    @property
    def quality(self) -> str | None:
        return self._quality

    @quality.setter
    def quality(self, name: str | None) -> None:
        self._quality = name if name is None else _one_of(QUALITIES, name, "quality")

    @property
    def budget(self) -> int | None:
        """None is two million, or half a million without a GPU."""
        return self._budget.most

    @budget.setter
    def budget(self, splats: int | None) -> None:
        self._budget.most = None if splats is None else int(positive(splats, "budget"))

    @property
    def frame_time(self) -> float | None:
        """Seconds."""
        return self._budget.frame_time

    @frame_time.setter
    def frame_time(self, seconds: float | None) -> None:
        self._budget.frame_time = None if seconds is None else positive(seconds, "frame_time")

    @property
    def route(self) -> Route:
        """The one in use, with its `name`."""
        if self._route is None:
            raise RuntimeError('this SplatPlugin is in no app, or has drawn no splats yet to pick an "auto" route by')
        return self._route

    def show(self, entity: Entity, cloud: SplatCloud, righting: Array, gradually: bool = False) -> None:
        self.hide(entity)
        self._clouds.add(entity, cloud, righting, gradually)

    def stream(self, entity: Entity, stream: Stream, righting: Array, bias: float) -> None:
        """Beside a cloud that the entity shows, it takes the place of that in a window."""
        self._expected.pop(entity, None)
        self.streams.add(entity, Placed(stream, righting, bias, is_stand_in=entity in self._clouds))
        self._retire_list()

    def expect(self, entity: Entity, loading: Loading, show: Callable[[], None]) -> None:
        """Call `show` once it is loaded."""
        self._expected[entity] = loading, show

    def shows(self, entity: Entity) -> bool:
        return entity in self._clouds or entity in self.streams.placed

    def hide(self, entity: Entity) -> None:
        self._expected.pop(entity, None)
        self._clouds.remove(entity)
        self.stand_ins.withdraw(entity)
        self.streams.remove(entity)
        self._retire_list()

    def install(self, app: App) -> None:
        if self._app:
            raise ValueError("this SplatPlugin is in another app: make one for each")
        self._app, self._arena = app, open_arena()
        self.streams = Streams(self._arena, self._pool, self._precision, self._let_go)
        app.scene.register(splat_plugin.Splats, splat_plugin.SplatCollider)  # by their lazy names, as they import this
        if self._route_name != "auto":
            self._route = ROUTES[self._route_name](self._arena)

    def update(self, dt: float) -> None:
        if self._expected or self._clouds.arriving:
            sleep(LOADER_SECONDS)
        for entity in [entity for entity, (loading, _) in self._expected.items() if loading.is_finished]:
            self._receive(entity)

    def wait(self) -> None:
        for entity in list(self._expected):
            self._receive(entity)

    def prepare(self, view: View) -> bool:
        if view.live and not view.is_rough and (self._clouds.arriving or self.streams.placed or self.stand_ins.offers):
            self._take_in(view)
        self._has_drawn = (draw_list := self._list_for(view)) is not None
        if draw_list:
            return self.route.prepare(view, draw_list, self._quality_of(view))
        if self._route:
            self._route.rest()
        return False

    def draw(self, view: View, span: Span) -> None:
        started = perf_counter()
        self.route.draw(view, span, self._quality_of(view))
        self._drawing_seconds = perf_counter() - started

    def scenery(self, view: View) -> Mapping[Hashable, float]:
        draw_list = self._list_for(view)
        return draw_list.scenery(view) if draw_list else {}

    def raycast(self, ray: View, ignored: Set[Entity]) -> Hit | None:
        if (draw_list := self._list_for(ray)) is None:
            return None
        self._rays = self._rays or RayCaster(ray.gpu, self.route.store)
        return self._rays.cast(ray, draw_list, ignored)

    def entities(self) -> list[Entity]:
        return [entry.entity for entry in self._list.entries] if self._list else []

    def counts(self) -> dict[str, int]:
        counts = {"splats": self._list.count if self._list else 0, "splats in view": 0}
        if self.streams.placed:
            counts["parts to come"] = self.streams.missing(self._cut)
        return counts | self.route.counts() if self._is_attached else counts

    def status(self) -> str:
        if self._expected:
            return f"loading {min(loading.done for loading, _ in self._expected.values()):.0%}"
        if self._list is None:
            return "streaming" if self.streams.placed else ""
        counts = self.counts()
        streaming = ", streaming" if counts.get("parts to come") else ""
        return f"{self._list.count:,} splats, {counts['splats in view']:,} in view, by {self.route.name}{streaming}"

    def close(self) -> None:
        for loading, _ in self._expected.values():
            loading.cancel()
        for entity in list(self.stand_ins.offers):
            self.stand_ins.withdraw(entity)
        self._expected, self._clouds, self._list, self._cut = {}, Clouds(self._retire_list), None, None
        route, self._route, self._rays, self._is_attached = self._route, None, None, False
        if route:
            route.close()
        self.streams.close()
        self._arena.close()

    def _take_in(self, view: View) -> None:
        """A window's share of the uploads."""
        if view.is_aside:
            self.streams.note_side_view(view)
            return
        store = self._store(view.gpu)
        self._clouds.upload_some(store, is_live=True)
        if not self._clouds.arriving and self._quality_of(view) is FAST:
            self.stand_ins.update(self._budget.whole(view))
        if self.streams.placed:
            seconds = max(STREAMING_SHARE * self._drawing_seconds, LEAST_STREAMING_SECONDS) if self._has_drawn else None
            self.streams.follow(view, store, self._budget_for(view), self.route.needs_spheres, seconds)

    def _list_for(self, view: View) -> DrawList | None:
        """A capture first waits for all that it needs. Its probes and shadows make do with that."""
        if not (view.live or view.is_rough):
            if self._clouds.arriving:
                self._clouds.upload_some(self._store(view.gpu), is_live=False)
            if self.streams.are_captured:
                store = self._store(view.gpu)
                self.streams.wait_for(view, store, self._budget_for(view), self.route.needs_spheres)
        if (cut := self.streams.cuts.get(view.live)) is not self._cut:
            self._retire_list()
            self._cut = cut
        if self._list is None and (self._clouds or cut):
            picked = (
                {
                    entity: Entry(entity, Picked(cut, entity.number, placed.stream, self._precision), placed.righting)
                    for entity, placed in self.streams.shown_by(cut).items()
                }
                if cut
                else {}
            )
            if entries := [*self._clouds.entries(self._store(view.gpu), but=picked.__contains__), *picked.values()]:
                self._list = DrawList(view.gpu, sorted(entries, key=lambda entry: entry.entity.number))
        return self._list

    def _budget_for(self, view: View) -> float:
        if self._quality_of(view) is EXACT:
            return inf
        whole = self._clouds.count(but=lambda entity: view.live and entity in self.streams.placed)
        return self._budget.for_trees(view, whole)

    def _store(self, gpu: Gpu) -> Store:
        if not self._is_attached:
            assert self._app
            self._route = self._route or ROUTES[fastest_route(gpu, self._precision, self._app.camera)](self._arena)
            self._route.attach(gpu, self._precision)
            self._is_attached = True
        return self.route.store

    def _retire_list(self) -> None:
        if self._list:
            self._list.is_current = False
        self._list = self._cut = None

    def _let_go(self) -> None:
        self._retire_list()
        self.route.let_go()

    def _receive(self, entity: Entity) -> None:
        loading, show = self._expected[entity]
        try:
            loading.result()
        except Exception:  # is raised once, so a game that catches it can go on
            del self._expected[entity]
            raise
        show()

    def _quality_of(self, view: View) -> Quality:
        if view.is_rough:
            return ROUGH
        return QUALITIES[self._quality] if self._quality else FAST if view.live else EXACT


def _one_of(names: Collection[str], name: str, what: str) -> str:
    if name not in names:
        raise ValueError(f"{what} must be one of {', '.join(names)}, not {name!r}")
    return name
