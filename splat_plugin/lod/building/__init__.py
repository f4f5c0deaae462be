"""Builds the tree of a scan of any size, as a RAD file. docs/building.md tells how."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from splat_plugin.formats.errors import naming
from splat_plugin.formats.output import Output
from splat_plugin.lazy import LazyCloud
from splat_plugin.lod.building import pipeline
from splat_plugin.lod.building.methods import METHODS
from splat_plugin.lod.building.workshop import open_workshop
from splat_plugin.progress import Progress, silent

__all__ = ["METHODS", "build_tree", "temporary_tree"]


def build_tree(lazy: LazyCloud, path: Path, method: str = "quick", progress: Progress = silent) -> Output:
    """Write a RAD, or go on with one that was interrupted. The result has the `count` of leaves, and any `losses`."""
    return _build(lazy, path, method, progress, str(path))


@contextmanager
def temporary_tree(
    lazy: LazyCloud,
    beside: Path,
    method: str = "quick",
    progress: Progress = silent,
    lose: Callable[[str], None] = lambda what: None,
) -> Iterator[Path]:
    """A RAD from which to write the file `beside`, on the same disk. `lose` is told what it could not hold."""
    folder = next(folder for folder in beside.absolute().parents if folder.is_dir())
    path = folder / f".{zlib.crc32(os.fsencode(beside.absolute())):08x}.rad"
    try:
        for loss in _build(lazy, path, method, progress, str(beside)).losses:
            lose(loss)
        yield path
    finally:
        path.unlink(missing_ok=True)


def _build(lazy: LazyCloud, path: Path, method: str, progress: Progress, name: str) -> Output:
    if method not in METHODS:
        raise ValueError(f"the method must be {' or '.join(METHODS)}, not {method!r}")
    target = Path(os.path.realpath(path))
    with naming(name):
        if target.exists() and not target.is_file():
            raise ValueError("it is not a plain file")
        with open_workshop(target, lazy.count > pipeline.REGION_SPLATS) as workshop:
            (unfinished := workshop.folder / pipeline.UNFINISHED).touch()
            with unfinished.open("r+b") as stream:
                pipeline.build(lazy, method, workshop, output := Output(path, stream, None, progress))
                if target.exists():  # as `replacing` does
                    shutil.copymode(target, unfinished)
                    stream.flush()
                    os.fsync(stream.fileno())
            unfinished.replace(target)
    return output
