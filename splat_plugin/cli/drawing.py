"""What the commands that draw share."""

import argparse
from pathlib import Path
from time import sleep

from engine import App
from splat_plugin import SplatPlugin, Splats
from splat_plugin.axes import Up
from splat_plugin.cli.loading import not_empty, reading_bar, tell
from splat_plugin.cli.options import add_level_option, positive
from splat_plugin.formats.sources import name_of
from splat_plugin.packing import Precision
from splat_plugin.plugin import ROUTE_NAMES
from splat_plugin.quality import QUALITIES

LOOK_SECONDS = 0.01


def add_drawing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--route", choices=ROUTE_NAMES, default="auto")
    parser.add_argument("--quality", choices=QUALITIES, help="default: fast in a window, exact in files")
    parser.add_argument("--precision", choices=Precision.__members__, default="half", help="of SH on the GPU")
    add_level_option(parser)
    parser.add_argument("--budget", type=positive, metavar="SPLATS", help="the most that a streamed scan draws at fast")
    parser.add_argument("--pool", type=positive, metavar="MB", help="of GPU memory for a streamed scan")


def add_window_options(parser: argparse.ArgumentParser) -> None:
    add_drawing_options(parser)
    parser.add_argument("--frame-time", type=positive, metavar="SECONDS", help="lower the budget to keep to this")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--fullscreen", action="store_true")


def open_splats(location: str, level: int | None, up: Up | None = None) -> Splats:
    """Streamed, if the scan has levels of detail and none is picked."""
    splats = Splats(location, up, level, background=True)
    with reading_bar(location) as progress:
        while not splats.ready:
            progress(splats.progress)
            sleep(LOOK_SECONDS)
    tell(name_of(location), not_empty(splats.cloud, location).notes)
    return splats


def make_plugin(arguments: argparse.Namespace, quality: str | None = None) -> SplatPlugin:
    given = {name: value for name in ("budget", "frame_time", "pool") if (value := vars(arguments).get(name))}
    return SplatPlugin(arguments.route, arguments.quality or quality, arguments.precision, **given)


def make_app(arguments: argparse.Namespace, headless: bool = False) -> App:
    return App(
        [make_plugin(arguments)],
        headless=headless,
        title=f"{Path(name_of(arguments.scan)).name} - Splatwalk",
        size=tuple(arguments.size),
        fullscreen=arguments.fullscreen,
    )
