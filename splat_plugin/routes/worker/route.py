"""The worker route: another process sorts, and the order goes up to the GPU as a texture."""

from dataclasses import dataclass, replace

import moderngl
import numpy as np

from engine import Gpu, Span, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK
from splat_plugin.quality import Quality
from splat_plugin.routes.quads import QuadPass
from splat_plugin.routes.worker import margin
from splat_plugin.routes.worker.process import Worker
from splat_plugin.routes.worker.sorter import Job
from splat_plugin.store import Store

ORDER_WIDTH = 4096  # as in project.frag


@dataclass
class Stats:
    drawn: int = 0
    """Splats in the order of the last picture."""
    sorts: int = 0
    sort_ms: float = 0
    """The last sort, with its culling."""
    waits: int = 0
    """Times that a picture had to wait for a sort."""


@dataclass(frozen=True)
class Order:
    live: bool
    draw_list: DrawList
    job: Job
    count: int = 0
    wanted: bool = True


class WorkerRoute:
    def __init__(self) -> None:
        self.stats = Stats()
        self.worker = Worker()  # now, so that it starts while the scan loads
        self._store: Store | None = None
        # The window and captures each have their own order, and texture for it.
        self._orders: dict[bool, Order] = {}
        self._textures: dict[bool, moderngl.Texture] = {}
        self._ordered: Order | None = None
        self._pace = margin.Pace()

    def store(self, gpu: Gpu) -> Store:
        if self._store is None:
            self._store = Store(gpu, self.worker.spheres.reserve)
            self._quads = QuadPass(gpu, self._store)
        return self._store

    def prepare(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        try:
            return self._find_order(view, draw_list, quality)
        except BaseException:  # after Ctrl-C in a notebook, the next reply might be to another job
            self._orders, self._ordered = {}, None
            self.worker.replace()
            raise

    def _find_order(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        may_lag = view.live and quality.may_lag
        wanted = Job(draw_list.to_view(view, is_current=True), margin.planes_of(view), np.zeros((1, 2)))
        self._collect(view.gpu, wait=False)
        while True:
            order = self._orders.get(view.live)
            fresh, usable, drifted = False, False, np.zeros((len(draw_list.entries), 2))
            if order:
                is_current = order.draw_list is draw_list
                to_view = wanted.to_view if is_current else order.draw_list.to_view(view, is_current=False)
                moved = margin.drift(order.job, to_view, wanted.planes)
                fresh = is_current and not moved.any()
                usable = fresh or (may_lag and bool((moved <= order.job.margins).all()))
                drifted = moved if is_current else drifted + moved.min(axis=0)
            if not fresh and self._ordered is None:
                margins = self._pace.margins(drifted) if may_lag else np.zeros_like(drifted)
                self._submit(Order(view.live, draw_list, wanted._replace(margins=margins)))
            if order and usable:
                order.draw_list.upload(to_view)
                self.stats.drawn = order.count
                return order.count > 0
            self.stats.waits += 1
            self._collect(view.gpu, wait=True)

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        order = self._orders[view.live]
        self._quads.draw(view, span, quality, order.draw_list, self._textures[view.live], order.count)

    def rest(self) -> None:
        """There is nothing to draw. Forget the orders, so that none comes back and their pages are freed."""
        self._orders, self.stats.drawn = {}, 0
        if self._ordered:
            self._ordered = replace(self._ordered, wanted=False)

    def close(self) -> None:
        self.worker.close()
        self._orders, self._textures, self._ordered, self._store = {}, {}, None, None
        vars(self).pop("_quads", None)

    def _submit(self, order: Order) -> None:
        self.worker.order.reserve(len(order.draw_list.chunks) * CHUNK + ORDER_WIDTH)
        self.worker.submit(order.draw_list, order.job)
        self._ordered = order

    def _collect(self, gpu: Gpu, wait: bool) -> None:
        order = self._ordered
        if order is None or (result := self.worker.result(wait)) is None:
            return
        if not order.wanted:
            self._ordered = None
            return
        count, seconds = result
        rows = count // ORDER_WIDTH + 1
        if order.live not in self._textures or self._textures[order.live].height < rows:
            self._textures[order.live] = gpu.texture((ORDER_WIDTH, 1 << rows.bit_length()), 1, "u4")
        self._textures[order.live].write(self.worker.order.array[: rows * ORDER_WIDTH], (0, 0, ORDER_WIDTH, rows))
        self._orders[order.live], self._ordered = Order(order.live, order.draw_list, order.job, count), None
        self.stats.sorts += 1
        self.stats.sort_ms = 1000 * seconds
