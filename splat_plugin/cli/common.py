"""Options and steps that several commands share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from splat_plugin import SplatCloud, SplatPlugin, load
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
    parser.add_argument("--level", type=int, help=f"of a streamed SOG; default: the finest within {WINDOW_SPLATS:,}")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--fullscreen", action="store_true")


def add_output(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("out", type=Path, metavar=name)
    parser.add_argument("--force", action="store_true", help="replace it if it exists")


def check_output(arguments: argparse.Namespace, suffix: str) -> None:
    """Before any long work."""
    out = arguments.out
    if out.suffix.lower() != suffix:
        raise ValueError(f"{out}: its name must end in {suffix}")
    if not out.parent.is_dir():
        raise ValueError(f"{out}: its folder does not exist")
    if out.exists() and arguments.scan.exists() and out.samefile(arguments.scan):
        raise ValueError(f"{out}: that is the scan itself, which is never changed")
    if out.exists() and not arguments.force:
        raise ValueError(f"{out}: it exists already; --force replaces it")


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


def load_level(path: Path, level: int | None) -> tuple[SplatCloud, int]:
    """With no level given, one that a window can draw."""
    if level is None:
        counts = describe(path)[1]
        level = next((index for index, count in enumerate(counts) if count <= WINDOW_SPLATS), max(len(counts) - 1, 0))
        if level:
            print(f"Using level {level}, of {counts[level]:,} splats. --level picks another; 0 is the finest.")
    cloud = load_scan(path, level)
    if not len(cloud):
        raise ValueError(f"{path}: it holds no splats")
    return cloud, level
