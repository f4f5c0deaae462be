"""What the commands that draw share."""

import argparse
from pathlib import Path

from engine import App
from splat_plugin import SplatPlugin
from splat_plugin.cli.loading import WINDOW_SPLATS
from splat_plugin.formats.sources import name_of
from splat_plugin.packing import Precision
from splat_plugin.plugin import ROUTE_NAMES
from splat_plugin.quality import QUALITIES


def add_drawing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--route", choices=ROUTE_NAMES, default="auto")
    parser.add_argument("--quality", choices=QUALITIES, help="default: fast in a window, exact in files")
    parser.add_argument("--precision", choices=Precision.__members__, default="half", help="of SH on the GPU")


def add_window_options(parser: argparse.ArgumentParser) -> None:
    add_drawing_options(parser)
    parser.add_argument("--level", type=int, help=f"of a streamed SOG; default: the finest within {WINDOW_SPLATS:,}")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--fullscreen", action="store_true")


def make_app(arguments: argparse.Namespace, headless: bool = False) -> App:
    return App(
        [SplatPlugin(arguments.route, arguments.quality, arguments.precision)],
        headless=headless,
        title=f"{Path(name_of(arguments.scan)).name} - Splatwalk",
        size=tuple(arguments.size),
        fullscreen=arguments.fullscreen,
    )
