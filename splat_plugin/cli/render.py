"""Draw a scan from given views into picture files."""

import argparse
import json
from pathlib import Path
from time import perf_counter

from engine import App
from splat_plugin import Splats
from splat_plugin.cli.drawing import add_drawing_options, make_plugin
from splat_plugin.cli.loading import load_scan, progress_bar
from splat_plugin.cli.options import SCAN_HELP
from splat_plugin.cli.views import Viewpoint, Views
from splat_plugin.lod.stream import Stream

STEP = 1.4 / 60  # metres that a walker covers in a frame
TIMED_FRAMES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", help=SCAN_HELP)
    parser.add_argument("--views", type=Path, required=True, help="a JSON file, in the scan's own coordinates")
    parser.add_argument("--out", type=Path, required=True, help="the folder for 0.png, 1.png, ...")
    parser.add_argument("--time", action="store_true", help="also print frame and sort times, as a line of JSON")
    add_drawing_options(parser)


def run(arguments: argparse.Namespace) -> None:
    views = Views.read(arguments.views)
    started = perf_counter()
    with App([make_plugin(arguments, "exact")], headless=True, size=views.size) as app:
        is_streamed = arguments.level is None and Stream.open(arguments.scan)
        splats = Splats(arguments.scan if is_streamed else load_scan(arguments.scan, arguments.level or 0), up="+y")
        app.scene.spawn(splats)
        arguments.out.mkdir(parents=True, exist_ok=True)
        if arguments.time and views.points:
            views.aim(app, views.points[0])
            _draw_fully(app, splats)
            first_picture_ms = round(1000 * (perf_counter() - started))
            frame_ms, sort_ms = zip(*(_time_view(app, splats, views, point) for point in views.points), strict=True)
            figures = {"peer": "splatwalk", "driver": app.display.driver, "sort_ms": sort_ms, "frame_ms": frame_ms}
            print(json.dumps(figures | {"first_picture_ms": first_picture_ms}))
        with progress_bar("Drawing") as progress:
            for number, point in enumerate(views.points):
                views.aim(app, point)
                app.capture().save(arguments.out / f"{number}.png")
                progress((number + 1) / len(views.points))


def _draw_fully(app: App, splats: Splats) -> None:
    """One frame, or as many as a streamed scan takes to arrive."""
    app.tick(0)
    while splats.stream and app.stats.counts.get("parts to come", 1):
        if splats.error:
            raise splats.error
        app.tick(0)


def _time_view(app: App, splats: Splats, views: Views, point: Viewpoint) -> tuple[float, float]:
    """As the peers are timed: the sort for the jump to a view, and the best of the frames after the first."""
    views.aim(app, point, walked=-TIMED_FRAMES * STEP)
    _draw_fully(app, splats)
    stats = app.stats
    on_gpu = sum(stats.gpu_ms.get(stage, 0) for stage in ("cull", "bin", "sort"))
    sort_ms = on_gpu + stats.counts.get("microseconds to sort", 0) / 1000
    seconds = []
    for steps_left in reversed(range(TIMED_FRAMES)):
        views.aim(app, point, walked=-steps_left * STEP)
        before = perf_counter()
        app.tick(app.fixed_dt)
        seconds.append(perf_counter() - before)
    return round(1000 * min(seconds), 2), round(sort_ms, 2)
