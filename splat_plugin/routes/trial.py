"""Picks the fastest route that draws a test picture rightly on this driver, and remembers it."""

import hashlib
import json
from contextlib import closing, suppress
from pathlib import Path
from time import perf_counter

import numpy as np
from platformdirs import user_cache_path

from engine import Array, Entity, Gpu, GraphicsError, Lens, Span, Target, View
from splat_plugin.cloud import SplatCloud
from splat_plugin.draw_list import DrawList, Entry
from splat_plugin.files import replacing
from splat_plugin.packing import Precision
from splat_plugin.quality import EXACT, FAST, Quality
from splat_plugin.routes.route import SHADERS, Route
from splat_plugin.routes.table import ROUTES

SPLATS, SIZE = 20_000, (320, 180)
LARGER = 6  # times each side, with as many copies of the splats each way: 720,000 of them at 1920 x 1080
QUICK_SECONDS = 0.008  # a device that draws the small picture this soon is timed on the large one
SAMPLES, TOLERANCE = 300, 4  # pixels that are checked, and grey levels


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
    """Round splats before an orthographic camera, whose picture is simple to work out."""

    def __init__(self, gpu: Gpu, precision: Precision, stand_in: Entity) -> None:
        self._gpu, self._precision, self._stand_in = gpu, precision, stand_in
        random = np.random.default_rng(0)
        # Crowded towards the middle, so that some lists are long.
        centers = np.column_stack([random.uniform(-1, 1, (SPLATS, 2)) ** 3 * SIZE / 2, -1 - random.permutation(SPLATS)])
        scales, rotations = random.uniform(0.5, 3, (SPLATS, 1)).repeat(3, axis=1), np.tile([0, 0, 0, 1], (SPLATS, 1))
        opacities, sh = random.random(SPLATS) ** 3, random.uniform(-0.5, 0.5, (SPLATS, 4, 3))
        self._cloud = SplatCloud(centers.astype(np.float32), scales, rotations, opacities, sh=sh)
        self._pixels = random.integers(SIZE, size=(SAMPLES, 2))
        self._expected = np.array([self._color_at(pixel) for pixel in self._pixels])

    def times(self, names: list[str], copies: int) -> dict[str, float]:
        """Of the routes that pass."""
        seconds, faults = {}, []
        for name in names:
            try:
                with closing(ROUTES[name]()) as route:
                    route.attach(self._gpu, self._precision)
                    seconds[name] = self._time(route, copies)
            except GraphicsError as error:
                faults.append(f"{name}: {error}")
        if not seconds:
            raise GraphicsError(f"no route draws splats on {self._gpu.name} ({'; '.join(faults)})")
        return seconds

    def _time(self, route: Route, copies: int) -> float:
        places = np.tile(np.eye(4), (copies**2, 1, 1))
        places[:, :2, 3] = (np.indices((copies, copies)).reshape(2, -1).T - (copies - 1) / 2) * SIZE
        draw_list = DrawList(self._gpu, [Entry(self._stand_in, route.store.hold(self._cloud), one) for one in places])
        target = Target(self._gpu, (SIZE[0] * copies, SIZE[1] * copies), with_depth=False)
        self._draw(route, draw_list, target, EXACT, 0)
        x, y = self._pixels.T
        if copies == 1 and np.abs(target.read_rgb()[::-1][y, x] - self._expected).max() > TOLERANCE:
            raise GraphicsError("it draws a wrong test picture")
        return min(self._draw(route, draw_list, target, FAST, step / 50) for step in range(1, 5))

    def _draw(self, route: Route, draw_list: DrawList, target: Target, quality: Quality, walked: float) -> float:
        started, to_view = perf_counter(), np.eye(4)
        to_view[2, 3] = walked
        lens = Lens(target.size, (1, 1), (0, 0), orthographic=True, near=0.5, far=2 * SPLATS)
        view = View(
            self._gpu,
            lens,
            True,
            np.broadcast_to(np.eye(4), (self._stand_in.slot + 1, 4, 4)),
            np.linalg.inv(to_view),
            to_view,
        )
        self._gpu.stopwatch.start()
        target.begin((0, 0, 0, 1), has_meshes=False)
        if route.prepare(view, draw_list, quality):
            route.draw(view, Span(target, alone=True), quality)
        target.compose()
        self._gpu.gl.finish()
        return perf_counter() - started

    def _color_at(self, pixel: Array) -> Array:
        cloud = self._cloud
        offsets = cloud.centers[:, :2] + cloud.origin[:2] - (pixel + 0.5 - np.divide(SIZE, 2))
        alphas = cloud.opacities * np.exp(-0.5 * (offsets**2 @ (1, 1)) / (cloud.scales[:, 0] ** 2 + 0.3))
        rows = np.flatnonzero(alphas >= 1 / 255)
        rows = rows[np.argsort(-cloud.centers[rows, 2])]
        light = np.cumprod([1, *1 - alphas[rows]])[:-1]
        return np.asarray(255 * (light * alphas[rows]) @ (cloud.colors[rows] - 0.48860251 * cloud.sh[rows, 2]))


def _digest(gpu: Gpu, precision: Precision) -> str:
    """Changes with the driver, and with the shaders."""
    driver = [str(gpu.gl.info[f"GL_{key}"]) for key in ("VENDOR", "RENDERER", "VERSION")]
    shaders = map(Path.read_bytes, sorted(SHADERS.rglob("*.*")))
    return hashlib.sha256(b"".join([repr((driver, precision.name)).encode(), *shaders])).hexdigest()[:32]
