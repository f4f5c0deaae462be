"""The worker route: another process sorts, and the order goes up to the GPU as a texture."""

import weakref
from dataclasses import dataclass, replace

import moderngl
import numpy as np

from engine import Gpu, Span, Target, View
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK, Precision
from splat_plugin.quality import Quality
from splat_plugin.routes.quads import CACHE_WIDTH, QuadPass
from splat_plugin.routes.route import SHADERS, Route, lens_uniforms
from splat_plugin.routes.worker import margin
from splat_plugin.routes.worker.process import Worker
from splat_plugin.routes.worker.sorter import Job
from splat_plugin.shared import SharedArray
from splat_plugin.store import Store

ORDER_WIDTH = 4096  # as in project.frag


@dataclass(frozen=True)
class Order:
    target: weakref.ref[Target]
    draw_list: DrawList
    job: Job
    count: int = 0
    wanted: bool = True


class WorkerRoute(Route):
    name = "worker"

    needs_spheres = True

    def __init__(self, arena: SharedArray | None = None) -> None:
        self.worker = Worker(arena)  # now, so that it starts while the scan loads
        self._drawn = self._sorts = self._waits = self._sort_microseconds = 0
        # The window, captures and each mirror have their own order, and texture for it.
        self._orders: weakref.WeakKeyDictionary[Target, Order] = weakref.WeakKeyDictionary()
        self._textures: weakref.WeakKeyDictionary[Target, moderngl.Texture] = weakref.WeakKeyDictionary()
        self._ordered: Order | None = None
        self._paces: weakref.WeakKeyDictionary[Target, margin.Pace] = weakref.WeakKeyDictionary()

    def attach(self, gpu: Gpu, precision: Precision) -> None:
        self.store = Store(gpu, precision, self.worker.spheres.reserve)
        self._quads = QuadPass(gpu)

    def prepare(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        try:
            return self._find_order(view, draw_list, quality)
        except BaseException:  # after Ctrl-C in a notebook, the next reply might be to another job
            self._orders.clear()
            self._ordered = None
            self.worker.replace()
            raise

    def _find_order(self, view: View, draw_list: DrawList, quality: Quality) -> bool:
        may_lag = view.live and quality.may_lag
        wanted = Job(draw_list.to_view(view), view.lens.planes(margin.EDGE_PIXELS), np.zeros((1, 2)))
        self._collect(view.gpu, wait=False)
        while True:
            order = self._orders.get(view.target)
            fresh, usable, drifted = False, False, np.zeros((len(draw_list.entries), 2))
            if order:
                is_current = order.draw_list is draw_list
                to_view = wanted.to_view if is_current else order.draw_list.to_view(view)
                moved = margin.drift(order.job, to_view, wanted.planes)
                fresh = is_current and not moved.any()
                usable = fresh or (may_lag and bool((moved <= order.job.margins).all()))
                drifted = moved if is_current else drifted + moved.min(axis=0)
            if not fresh and self._ordered is None:
                pace = self._paces.setdefault(view.target, margin.Pace())
                margins = pace.margins(drifted) if may_lag else np.zeros_like(drifted)
                self._submit(Order(weakref.ref(view.target), draw_list, wanted._replace(margins=margins)))
            if order and usable:
                self._drawn = order.count
                return order.count > 0
            self._waits += 1
            self._collect(view.gpu, wait=True)

    def draw(self, view: View, span: Span, quality: Quality) -> None:
        order = self._orders[view.target]
        defines = self.store.defines(order.draw_list.sh_degree) | order.draw_list.defines | view.light.defines
        project = view.gpu.shader(SHADERS / "project.frag", ORTHOGRAPHIC=view.lens.orthographic, **defines)
        project.set(last=order.count - 1, **lens_uniforms(view.lens, quality))
        inputs = {"pool": self.store.texture, **order.draw_list.inputs, **view.light.uniforms}
        inputs |= {"entries": order.draw_list.upload(view), "order": self._textures[view.target]}
        for slab in self._quads.slabs(view, span, order.count):
            first = slab.number * slab.capacity
            count = min(slab.capacity, order.count - first)
            slab.cache.framebuffer.viewport = 0, 0, CACHE_WIDTH, -(-count // CACHE_WIDTH)
            project.fill(slab.cache.framebuffer, first=first, **slab.occlusion, **inputs)
            view.gpu.stopwatch.lap("project")
            self._quads.blend(view, span, quality, order.draw_list.defines, count)

    def counts(self) -> dict[str, int]:
        sorting = {"sorts": self._sorts, "waits for a sort": self._waits}
        return {"splats in view": self._drawn, **sorting, "microseconds to sort": self._sort_microseconds}

    def rest(self) -> None:
        self._orders.clear()
        self._drawn = 0
        if self._ordered:
            self._ordered = replace(self._ordered, wanted=False)

    def let_go(self) -> None:
        self.rest()
        if self._ordered:
            self.worker.result(wait=True)
            self._ordered = None

    def close(self) -> None:
        self.worker.close()
        self._orders.clear()
        self._ordered = None

    def _submit(self, order: Order) -> None:
        self.worker.order.reserve(len(order.draw_list.chunks) * CHUNK + ORDER_WIDTH)
        self.worker.submit(order.draw_list, order.job)
        self._ordered = order

    def _collect(self, gpu: Gpu, wait: bool) -> None:
        order = self._ordered
        if order is None or (result := self.worker.result(wait)) is None:
            return
        if not (order.wanted and (target := order.target())):
            self._ordered = None
            return
        count, seconds = result
        rows = count // ORDER_WIDTH + 1
        if target not in self._textures or self._textures[target].height < rows:
            self._textures[target] = gpu.texture("splat lists", (ORDER_WIDTH, 1 << rows.bit_length()), 1, "u4")
        self._textures[target].write(self.worker.order.array[: rows * ORDER_WIDTH], (0, 0, ORDER_WIDTH, rows))
        self._orders[target], self._ordered = replace(order, count=count), None
        for other, old in list(self._orders.items()):
            if other is not target and not old.draw_list.is_current:  # or it would keep that list's pages
                del self._orders[other]
        self._sorts, self._sort_microseconds = self._sorts + 1, round(1e6 * seconds)
