"""A streamed world: what it costs the main thread, and its frames on a GPU."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from math import ceil, sqrt
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import numpy as np

from benchmarks.report import Row
from benchmarks.scans import psnr
from benchmarks.walks import steps_from
from engine import App, Script
from splat_plugin import SplatCloud, SplatPlugin, Splats, load
from splat_plugin.cli.views import Views
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.lod.building import build_tree

WORLD_SPLATS = 100_000_000
STEPS = 120  # at each view
SPEED = 15  # metres a second, so that new parts are always needed


def showrooms(options: Namespace, scratch: Path) -> tuple[SplatCloud, Path]:
    """Level 1, and a tree of copies of it side by side, with the first where it was and the others around that."""
    cloud, path = load(options.scans / "showroom/lod-meta.json", 1), scratch / "showrooms.rad"
    low, high = np.percentile(cloud.centers[::100], [2, 98], axis=0) * (1, 1, 9)
    inside = cloud.cropped(low, high)  # without the view from its windows, which would stand in its neighbours' rooms
    count = ceil(WORLD_SPLATS / len(inside))
    side = ceil(sqrt(count))
    cells = sorted(np.indices((side, side, 1)).reshape(3, -1).T - (side // 2, side // 2, 0), key=np.linalg.norm)

    def shifted(shift: Any) -> LazyCloud:
        return LazyCloud(len(inside), lambda rows: inside[rows].transformed(position=shift))

    build_tree(chained([HeldCloud(cloud), *(shifted(cell * (high - low)) for cell in cells[1:count])]), path)
    return cloud, path


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    views = Views.read(options.shared / "scans/views/showroom.json")
    cloud, world = showrooms(options, scratch)
    (alone, pictures), (among, coarser) = (_walk(Splats(source, up="+y"), views) for source in (cloud, world))
    decibels = np.median(list(map(psnr, pictures, coarser)))
    figures = f"{among:.3f} ms, and level 1 alone {alone:.3f} ms; {decibels:.1f} dB apart"
    yield Row(
        "a `fast` frame among 100 million splats",
        figures,
        f"{among / alone:.2f}x",
        "1.5x at most",
        among <= 1.5 * alone,
    )
    yield from main_thread(world, views)


def _walk(splats: Splats, views: Views) -> tuple[float, list[Any]]:
    """The mean milliseconds of a frame on a walk from each view, once its detail is there, and the first pictures."""
    seconds, pictures, steps = [], [], steps_from(views, STEPS)
    with App([SplatPlugin()], headless=True, size=views.size) as app:
        app.scene.spawn(splats)
        for first in range(0, len(steps), STEPS):
            views.aim(app, steps[first])
            settle(app)
            pictures.append(app.display.preview())
            for step in steps[first : first + STEPS]:
                views.aim(app, step)
                before = perf_counter()
                app.tick(app.fixed_dt)
                seconds.append(perf_counter() - before)
    return 1000 * float(np.mean(seconds)), pictures


def settle(app: App) -> None:
    quiet_since = perf_counter()
    while perf_counter() < quiet_since + 0.2:
        app.tick(app.fixed_dt)
        quiet_since = perf_counter() if app.stats.counts.get("parts to come") else quiet_since


class Flight(Script):
    """In a wide circle, over a scan whose z is up."""

    speed = 0.0

    def update(self, dt: float) -> None:
        ahead = self.entity.forward * (1, 1, 0) + self.entity.right * self.speed * dt / 50
        self.entity.position += ahead * self.speed * dt
        self.entity.look_at(self.entity.position + ahead, up=(0, 0, 1))


def main_thread(world: Path, views: Views) -> Iterator[Row]:
    """At 60 frames a second. Drawing is the routes' work, and the wait for the picture."""
    with App([plugin := SplatPlugin()], headless=True, size=views.size) as app:
        app.scene.spawn(Splats(world, up="+y"))
        views.aim(app, views.points[0])
        app.camera.add(flight := Flight())
        settle(app)
        spent = dict.fromkeys(["drawing", "uploads", "bytes"], 0.0)

        def watch(owner: object, method: str, share: str) -> None:
            real: Callable[..., object] = getattr(owner, method)

            def watched(*arguments: Any, **named: Any) -> object:
                before, result = perf_counter(), real(*arguments, **named)
                spent[share] += perf_counter() - before
                spent["bytes"] += arguments[1].nbytes if method == "write" else 0
                return result

            setattr(owner, method, watched)

        with app.display.rendering() as renderer:
            for owner, method in (plugin.route, "prepare"), (plugin.route, "draw"), (renderer.gpu.gl, "finish"):
                watch(owner, method, "drawing")
        watch(plugin.route.store, "write", "uploads")

        def frames(count: int) -> Any:
            times = []
            for _ in range(count):
                spent.update(drawing=0, uploads=0)
                before = perf_counter()
                app.tick(app.fixed_dt)
                taken = perf_counter() - before
                times.append((taken - spent["drawing"], taken - spent["drawing"] - spent["uploads"], taken))
                sleep(max(0, app.fixed_dt - taken))
            return 1000 * np.array(times).T

        rest, flight.speed = np.median(frames(180), axis=1), SPEED
        busy = np.percentile(frames(900), 99, axis=1)
    names = "drawing aside", "drawing and uploads aside", "with drawing"
    for name, still, worst in zip(names, rest, busy, strict=True):
        figures = f"{worst:.2f} ms at the 99th percentile, {still:.2f} at rest; {spent['bytes'] / 1e6:,.0f} MB came"
        yield Row(
            f"the main thread while streaming, {name}",
            figures,
            f"{worst / still:.2f}x",
            "2x at most",
            worst <= 2 * still,
        )
