"""Picks the fastest route that draws a test picture rightly on this driver, and remembers it."""

import hashlib
import json
from contextlib import closing, suppress
from pathlib import Path
from time import perf_counter

import numpy as np
from platformdirs import user_cache_path

import engine
from engine import Array, Entity, Gpu, GraphicsError, Lens, Span, Target, View, replacing
from splat_plugin.cloud import SplatCloud
from splat_plugin.draw_list import DrawList, Entry
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, FAST, Quality
from splat_plugin.routes.route import SHADERS, Route
from splat_plugin.routes.table import ROUTES
from splat_plugin.routes.worker.process import WorkerError
from splat_plugin.store import layout_of

SPLATS, SIZE, FOCAL = 20_000, (320, 180), 20_000
LARGER = 6  # times each side, with as many copies of the splats each way: 720,000 of them at 1920 x 1080
QUICK_SECONDS = 0.008  # a device that draws the small picture this soon is timed on the large one
TIES = 3000  # the nearest splats, which are all at one depth and in two bins
SAMPLES = 300  # pixels that are checked
TOLERANCES = {EXACT: 2, FAST: 16}  # grey levels


def fastest_route(gpu: Gpu, precision: Precision, stand_in: Entity) -> str:
    """`stand_in` is any entity. It is not touched."""
    path = user_cache_path("splatwalk", appauthor=False) / "routes" / f"{_digest(gpu, precision)}.json"
    with suppress(OSError, ValueError):
        if (name := json.loads(path.read_bytes())) in list(ROUTES):
            return str(name)
    trial = Trial(gpu, precision, stand_in)
    names = [name for name in ROUTES if gpu.has_compute or name == "worker"]
    seconds = trial.times(names, 1)
    if min(seconds.values()) < QUICK_SECONDS and len(seconds) > 1:
        seconds = trial.times(list(seconds), LARGER)
    name = min(seconds, key=seconds.__getitem__)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            stream.write(json.dumps(name).encode())
    return name


class Trial:
    """Round splats before a lens so long that their picture is simple to work out."""

    def __init__(self, gpu: Gpu, precision: Precision, stand_in: Entity) -> None:
        self._gpu, self._precision, self._stand_in = gpu, precision, stand_in
        random = np.random.default_rng(0)
        # In pixels, and crowded towards the middle, so that some lists are long.
        self._places, self._sizes = random.uniform(-1, 1, (SPLATS, 2)) ** 3 * SIZE / 2, random.uniform(0.5, 3, SPLATS)
        self._places[:TIES] /= 10
        depths = 10 + np.maximum(np.arange(SPLATS), TIES)[:, None] / 100
        centers = np.hstack([self._places / FOCAL * depths, -depths]).astype(np.float32)
        scales, rotations = self._sizes[:, None] / FOCAL * depths * (1, 1, 1), np.tile([0, 0, 0, 1], (SPLATS, 1))
        opacities, sh = random.random(SPLATS) ** 3, random.uniform(-0.5, 0.5, (SPLATS, 4, 3))
        self._cloud = SplatCloud(centers, scales, rotations, opacities, sh=sh)
        self._pixels = (random.choice(self._places, SAMPLES) + np.divide(SIZE, 2)).astype(int)
        self._expected = np.array([self._color_at(pixel) for pixel in self._pixels])

    def times(self, names: list[str], copies: int) -> dict[str, float]:
        """Of the routes that pass."""
        seconds, faults = {}, []
        for name in names:
            try:
                with closing(ROUTES[name]()) as route:
                    route.attach(self._gpu, self._precision)
                    seconds[name] = self._time(route, copies)
            except (GraphicsError, WorkerError) as error:
                faults.append(f"{name}: {error}")
        if not seconds:
            raise GraphicsError(f"no route draws splats on {self._gpu.name} ({'; '.join(faults)})")
        return seconds

    def _time(self, route: Route, copies: int) -> float:
        shears = np.tile(np.eye(4), (copies**2, 1, 1))
        shears[:, :2, 2] = (np.indices((copies, copies)).reshape(2, -1).T - (copies - 1) / 2) * SIZE / FOCAL
        draw_list = DrawList(self._gpu, [Entry(self._stand_in, route.store.hold(self._cloud), one) for one in shears])
        plain = Span(Target(self._gpu, (SIZE[0] * copies, SIZE[1] * copies)), alone=True)
        if copies == 1:
            target = Target(self._gpu, SIZE)
            as_among_glass = Span(target, (target.constant_limit(0), target.constant_limit(1e9)))
            self._check(route, draw_list, plain, FAST)
            self._check(route, draw_list, as_among_glass, EXACT)
        return min(self._draw(route, draw_list, plain, FAST, step / 1000) for step in range(1, 5))

    def _check(self, route: Route, draw_list: DrawList, span: Span, quality: Quality) -> None:
        self._draw(route, draw_list, span, quality, 0)
        x, y = self._pixels.T
        if np.abs(span.target.read_rgb()[::-1][y, x] - self._expected).max() > TOLERANCES[quality]:
            raise GraphicsError("it draws a wrong test picture")

    def _draw(self, route: Route, draw_list: DrawList, span: Span, quality: Quality, walked: float) -> float:
        target = span.target
        started, to_view = perf_counter(), np.eye(4)
        to_view[2, 3] = walked
        lens = Lens(target.size, (FOCAL, FOCAL), (0, 0), orthographic=False, near=1, far=1000)
        transforms = np.broadcast_to(np.eye(4), (self._stand_in.slot + 1, 4, 4))
        view = View(self._gpu, lens, True, transforms, np.linalg.inv(to_view), to_view, target)
        self._gpu.stopwatch.start()
        target.begin(has_meshes=bool(span.limits), with_depth=bool(span.limits))
        if route.prepare(view, draw_list, quality):
            route.draw(view, span, quality)
        target.compose()
        self._gpu.gl.finish()
        return perf_counter() - started

    def _color_at(self, pixel: Array) -> Array:
        cloud = self._cloud
        offsets = self._places - (pixel + 0.5 - np.divide(SIZE, 2))
        alphas = cloud.opacities * np.exp(-0.5 * (offsets**2 @ (1, 1)) / (self._sizes**2 + 0.3))
        _, rows = layout_of(cloud)
        rows = rows[alphas[rows] >= 1 / 255]
        rows = rows[np.argsort(-cloud.centers[rows, 2], kind="stable")]
        light = np.cumprod([1, *1 - alphas[rows]])[:-1]
        return np.asarray(255 * (light * alphas[rows]) @ (cloud.colors[rows] - 0.48860251 * cloud.sh[rows, 2]))


def _digest(gpu: Gpu, precision: Precision) -> str:
    """Changes with the driver, and with the shaders."""
    driver = [str(gpu.gl.info[f"GL_{key}"]) for key in ("VENDOR", "RENDERER", "VERSION")]
    shaders = map(Path.read_bytes, sorted([*SHADERS.rglob("*.*"), *Path(engine.__file__).parent.rglob("*.glsl")]))
    return hashlib.sha256(b"".join([repr((driver, precision.name)).encode(), *shaders])).hexdigest()[:32]
