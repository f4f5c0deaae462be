"""Reading a scan for a command: with a progress bar, and a word on anything that is left out."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import Scan, open_scan
from splat_plugin.formats.sources import name_of
from splat_plugin.progress import Progress, silent

MODEST_SPLATS = 2_000_000


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """It shows only on a terminal, and only once the work has turned out to be long."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm  # slow to import

    with tqdm(desc=label, total=1, delay=0.3, leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:

        def report(done: float) -> None:
            bar.update(done - bar.n)

        yield report


def tell(name: object, notes: Iterable[str]) -> None:
    for note in notes:
        print(f"{name}: {note}", file=sys.stderr)


@contextmanager
def reading(location: str) -> Iterator[Scan]:
    with reading_bar(location) as progress, open_scan(location, progress) as scan:
        yield scan
    tell(scan.name, scan.notes)


def load_scan(location: str, level: int) -> SplatCloud:
    with reading(location) as scan:
        return scan.load(level)


def load_level(location: str, level: int | None) -> SplatCloud:
    """With no level given, one that is quick to work on."""
    with reading(location) as scan:
        if level is None:
            small = (index for index, count in enumerate(scan.levels) if count <= MODEST_SPLATS)
            level = next(small, max(len(scan.levels) - 1, 0))
            if level:
                print(f"Using level {level}, of {scan.levels[level]:,} splats. --level picks another; 0 is the finest.")
        return not_empty(scan.load(level), location)


def reading_bar(location: str) -> AbstractContextManager[Progress]:
    return progress_bar(f"Reading {Path(name_of(location)).name}")


def not_empty(cloud: SplatCloud, location: str) -> SplatCloud:
    if not len(cloud):
        raise ValueError(f"{name_of(location)}: it holds no splats")
    return cloud
