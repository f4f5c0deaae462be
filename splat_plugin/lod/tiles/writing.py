"""Writes all of a tree's tiles, and one tileset.json whose bounds are exact."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine import Array
from splat_plugin.axes import Up
from splat_plugin.cloud import extremes
from splat_plugin.formats.errors import naming
from splat_plugin.formats.output import Output, open_output
from splat_plugin.formats.sources import name_of
from splat_plugin.lod.tiles.cutting import MOST, Piece
from splat_plugin.lod.tiles.place import Place
from splat_plugin.lod.tiles.tiling import entry_of, open_tiling
from splat_plugin.progress import Progress, silent

TILE_NAMES = r"tile_[\d_]+(-\d+)?\.glb"


class Written(NamedTuple):
    uri: str
    bounds: Array
    size: float
    splats: int
    children: list[str]


def write_tileset(
    rad_path: Path | str,
    out: Path,
    progress: Progress = silent,
    place: Place | None = None,
    up: Up | None = None,
    most: int = MOST,
) -> Output:
    """The tiles, of `most` splats or fewer, go beside `out`. What was there is untouched until all is written."""
    with (
        open_tiling(rad_path, place, up, most) as tiling,
        folder_for(out),
        naming(str(out)),
        open_output(out, None, progress) as output,
    ):
        written: dict[str, Written] = {}

        def write(piece: Piece) -> list[Piece]:
            with output.part(f"tile_{piece.name}.glb") as (uri, stream):
                output.parts[out.with_name(uri)] = (
                    TILE_NAMES  # it takes the place of any old tile, not only its namesake
                )
                stream.write(tiling.glb(piece))
            with naming(name_of(rad_path)):
                children = tiling.cutter.children(piece)
            written[piece.name] = Written(
                uri, piece.bounds, piece.size, len(piece.rows), [one.name for one in children]
            )
            return children

        with naming(name_of(rad_path)):
            root = tiling.cutter.root()
        with _depth_first(write, root) as pieces:
            for piece in pieces:
                output.count += 0 if piece.size else len(piece.rows)
                with naming(name_of(rad_path)):
                    if output.count > sum(tiling.tree.part_counts):
                        raise ValueError("it is damaged: its nodes do not form a tree")
                progress(min(output.count / max(tiling.tree.count, 1), 1))
        output.stream.write(tiling.top(_nested(written, root.name)[0], output.count))
        output.losses |= tiling.losses
        progress(1)
    return output


@contextmanager
def folder_for(out: Path) -> Iterator[None]:
    """Makes it if need be, and takes it away again after a failure."""
    with ExitStack() as undo:
        with naming(str(out)):
            if out.exists() and not out.is_file():
                raise ValueError("it is not a plain file")
            if not out.parent.exists():
                out.parent.mkdir()
                undo.callback(_remove_if_empty, out.parent)
        yield
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    """A build that was interrupted leaves its work there, to go on from."""
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _depth_first(work: Callable[[Piece], list[Piece]], root: Piece) -> Iterator[Iterator[Piece]]:
    """The pieces as they are done, on all cores. In this order few are waiting, and neighbours share what they read."""
    cores = os.cpu_count() or 1

    def pieces() -> Iterator[Piece]:
        waiting, running = [root], dict[Future[list[Piece]], Piece]()
        while waiting or running:
            while waiting and len(running) < cores:
                running[threads.submit(work, waiting[-1])] = waiting[-1]
                waiting.pop()
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                waiting += done.result()
                yield running.pop(done)

    with ThreadPoolExecutor(cores) as threads:
        yield pieces()


def _nested(written: dict[str, Written], name: str) -> tuple[dict[str, Any], Array]:
    """A tile's entry, and the bounds of its splats and all their descendants."""
    tile = written[name]
    below = [_nested(written, child) for child in tile.children]
    bounds = extremes(np.vstack([tile.bounds, *(bounds for _, bounds in below)]))
    return entry_of(bounds, tile.size, tile.uri, tile.splats, [entry for entry, _ in below]), bounds
