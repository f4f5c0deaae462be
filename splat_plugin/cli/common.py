"""Options and steps that several commands share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from splat_plugin import SplatCloud, SplatPlugin, load
from splat_plugin.axes import AXES
from splat_plugin.formats import describe
from splat_plugin.formats.common import Progress
from splat_plugin.plugin import ROUTES
from splat_plugin.quality import QUALITIES

WINDOW_SPLATS = 2_000_000


def add_drawing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--route", choices=ROUTES, default="auto")
    parser.add_argument("--quality", choices=QUALITIES, help="default: fast in a window, exact in files")


def add_window_options(parser: argparse.ArgumentParser) -> None:
    add_drawing_options(parser)
    parser.add_argument("--up", choices=[*AXES, *"xyz"], help="the scan's up axis")
    parser.add_argument("--level", type=int, help=f"of a streamed SOG; default: the finest within {WINDOW_SPLATS:,}")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--fullscreen", action="store_true")


def make_plugin(arguments: argparse.Namespace) -> SplatPlugin:
    return SplatPlugin(route=arguments.route, quality=arguments.quality)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """It shows only on a terminal, and only once the work has turned out to be long."""
    with tqdm(desc=label, total=1, delay=0.3, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}") as bar:

        def report(done: float) -> None:
            bar.update(done - bar.n)

        yield report


def load_scan(path: Path, level: int) -> SplatCloud:
    with progress_bar(f"Reading {path.name}") as progress:
        cloud = load(path, level, progress)
    if cloud.dropped:
        print(f"{path}: left out {cloud.dropped:,} splats whose values are not finite", file=sys.stderr)
    return cloud


def load_for_window(path: Path, level: int | None) -> SplatCloud:
    if level is None:
        counts = describe(path)[1]
        level = next((index for index, count in enumerate(counts) if count <= WINDOW_SPLATS), max(len(counts) - 1, 0))
        if level:
            print(f"Using level {level}, of {counts[level]:,} splats. --level picks another; 0 is the finest.")
    cloud = load_scan(path, level)
    if not len(cloud):
        raise ValueError(f"{path}: it holds no splats")
    return cloud
