"""The compute routes on a real GPU, beside gsplat in the same process."""

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

from benchmarks.report import Row
from benchmarks.scans import four_copies, psnr, with_sh
from benchmarks.walks import engine_times, intrinsics_of, opencv_pose, steps_from, timed, turned_round
from engine import App, Array
from splat_plugin import SplatCloud, SplatPlugin, Splats, load
from splat_plugin.cli.views import Views
from splat_plugin.packing import Precision, texels_per_splat

LEAST_DECIBELS = {"exact": 45, "fast": 40}
TARGETS = {"`exact`": 5, "the first frame after a jump": 3, "`fast`": 7, "`gpu` beside `worker`": 1.5}
OTHER_SIZES = (1280, 720), (1920, 1080), (3840, 2160)


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    ratios: dict[str, list[float]] = defaultdict(list)
    for name, cloud, views in _scenes(options):
        with _app(cloud, "auto") as app:
            scene = Scene(name, cloud, views, app, options.rounds)
            yield from scene.frames(ratios)
            if name.endswith("SH 3"):
                yield scene.memory()
                yield from scene.streams()
                yield from scene.precisions()
            yield scene.other_views()
        yield scene.quads(ratios)
        del scene
    for what, target in TARGETS.items():
        mean, each = geometric_mean(ratios[what]), ", ".join(f"{ratio:.1f}x" for ratio in ratios[what])
        met = mean >= target and (what != "`exact`" or min(ratios[what]) >= 3)
        yield Row(f"{what}, geometric mean", each, f"{mean:.2f}x", f"{target}x", met)


class Scene:
    def __init__(self, name: str, cloud: SplatCloud, views: Views, app: App, rounds: int) -> None:
        from benchmarks.gsplat_side import Gsplat  # it needs CUDA

        self._name, self._cloud, self._views, self._app, self._rounds = name, cloud, views, app, rounds
        self._peer = Gsplat(cloud, views.near)

    def frames(self, ratios: dict[str, list[float]]) -> Iterator[Row]:
        app, views, plugin = self._app, self._views, self._app.plugin(SplatPlugin)
        theirs = timed(partial(self._peer.aim, views), self._peer.draw, views, self._rounds)
        self._peer_bytes, references = self._peer.peak_bytes, self._peer_pictures(views)
        for quality in "fast", "exact":
            plugin.quality = quality
            ours, worst = engine_times(app, views, self._rounds), _worst(_pictures(app, views), references)
            ratios[f"`{quality}`"].append(ratio := theirs.walking / ours.walking)
            figures = f"{plugin.route.name} {ours.walking:.3f} ({ours.jump:.3f}), gsplat {theirs.walking:.2f} ms"
            least = LEAST_DECIBELS[quality]
            yield Row(
                f"`{quality}`, {self._name}", figures, f"{ratio:.1f}x, {worst:.1f} dB", f"{least} dB", worst >= least
            )
        ratios["the first frame after a jump"].append(theirs.jump / ours.jump)
        yield self._stages()

    def memory(self) -> Row:
        ours, theirs = sum(self._app.stats.memory.values()), self._peer_bytes
        figures = f"ours {ours / 1e6:,.0f}, gsplat {theirs / 1e6:,.0f} MB"
        return Row(f"GPU memory, {self._name}", figures, f"{ours / theirs:.2f} of it", "0.5", 2 * ours <= theirs)

    def streams(self) -> Iterator[Row]:
        poses = [opencv_pose(step) for step in steps_from(self._views)]
        for size in (640, 480), (1920, 1080):
            views, seconds = replace(self._views, size=size), []
            theirs = timed(partial(self._peer.aim, views), self._peer.capture, views, self._rounds).walking
            for _ in range(self._rounds + 1):
                before = perf_counter()
                count = sum(1 for _ in self._app.stream(poses, size, intrinsics=intrinsics_of(views)))
                seconds.append((perf_counter() - before) / count)
            ours = 1000 * median(seconds[1:])
            what, figures = (
                f"RGB and depth into numpy, {size[0]} x {size[1]}",
                f"ours {ours:.2f}, gsplat {theirs:.2f} ms",
            )
            yield Row(what, figures, f"{theirs / ours:.1f}x", "3x", theirs >= 3 * ours)

    def precisions(self) -> Iterator[Row]:
        references = self._peer_pictures(self._views)
        for precision in Precision:
            with _app(self._cloud, "tiles", precision.name) as app:
                worst, times = _worst(_pictures(app, self._views), references), engine_times(app, self._views, 1)
            figures = f"{16 * texels_per_splat(3, precision)} bytes a splat in its texels, {times.walking:.3f} ms"
            yield Row(f"`{precision.name}` precision", figures, f"{worst:.1f} dB", "45 dB", worst >= 45)

    def other_views(self) -> Row:
        ratios, scores = [], []
        for size in OTHER_SIZES:
            views = replace(turned_round(self._views), size=size)
            theirs = timed(partial(self._peer.aim, views), self._peer.draw, views, 1)
            ratios.append(theirs.walking / engine_times(self._app, views, self._rounds).walking)
            views = replace(views, points=views.points[::4])
            scores.append(_worst(_pictures(self._app, views), self._peer_pictures(views)))
        figures = ", ".join(f"{size[1]}p {ratio:.1f}x" for size, ratio in zip(OTHER_SIZES, ratios, strict=True))
        return Row(f"turned round, {self._name}", figures, f"{min(scores):.1f} dB", "45 dB", min(scores) >= 45)

    def quads(self, ratios: dict[str, list[float]]) -> Row:
        times = {}
        for route in "gpu", "worker":
            with _app(self._cloud, route) as app:
                times[route] = engine_times(app, self._views, rounds=1, frames=2).walking
        ratios["`gpu` beside `worker`"].append(ratio := times["worker"] / times["gpu"])
        figures = f"`gpu` {times['gpu']:.1f}, `worker` {times['worker']:.1f} ms"
        return Row(f"quads, {self._name}", figures, f"{ratio:.1f}x", "", True)

    def _stages(self) -> Row:
        steps, app, repeated = steps_from(self._views), self._app, 0
        stages: Counter[str] = Counter()
        for step in steps:
            self._views.aim(app, step)
            app.tick(app.fixed_dt)
            stats = app.stats
            stages.update(stats.gpu_ms)
            repeated += stats.counts.get("passes", 1) > 1
        figures = ", ".join(f"{stage} {1000 * ms / len(steps):.0f}" for stage, ms in stages.items())
        return Row("its stages", f"{figures} µs", f"{repeated / len(steps):.0%} take two passes", "", True)

    def _peer_pictures(self, views: Views) -> list[Array]:
        pictures = []
        for point in views.points:
            self._peer.aim(views, point)
            pictures.append(self._peer.capture()[0])
        return pictures


def _scenes(options: Namespace) -> Iterator[tuple[str, SplatCloud, Views]]:
    garden, showroom = (Views.read(options.shared / f"scans/views/{name}.json") for name in ("garden", "showroom"))
    yield "garden level 2", load(options.scans / "garden", 2), garden
    yield "showroom level 1", (cloud := load(options.scans / "showroom", 1)), showroom
    yield "showroom with SH 3", (cloud := with_sh(cloud, options.shared)), showroom
    yield "four of those", four_copies(cloud), showroom


def _app(cloud: SplatCloud, route: str, precision: str = "half") -> App:
    app = App([SplatPlugin(route, "exact", precision)], headless=True)
    app.scene.spawn(Splats(cloud, up="+y"))
    return app


def _pictures(app: App, views: Views) -> Iterator[Array]:
    app.display.size = views.size
    for point in views.points:
        views.aim(app, point)
        yield app.display.preview()


def _worst(pictures: Iterator[Array], references: list[Array]) -> float:
    return min(map(psnr, pictures, references))
