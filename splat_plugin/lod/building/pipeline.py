"""One build, in fixed memory: sort the splats into regions on disk, grow each region, join their tops, and write."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from hashlib import sha256
from itertools import accumulate
from math import ceil, log
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.cloud import extremes
from splat_plugin.formats import rad_writing
from splat_plugin.formats.output import Output
from splat_plugin.formats.rad_writing import CHUNK_ROWS, RadFile, encode_chunk
from splat_plugin.lazy import BATCH, LazyCloud
from splat_plugin.lod.building.forest import TIER, grow
from splat_plugin.lod.building.methods import METHODS
from splat_plugin.lod.building.regions import Regions
from splat_plugin.lod.building.rows import (
    CENTER,
    CROWD,
    OPACITY,
    ROTATION,
    SCALES,
    SH,
    VARIANCE,
    links,
    planes,
    rows_of,
)
from splat_plugin.lod.building.workshop import Table, Workshop
from splat_plugin.progress import Progress
from splat_plugin.threads import Item, Result

REGION_SPLATS = 1 << 18
REGION_TIERS = 2
USUAL_BLOCKS = 256  # each region is gathered from them all
MOST_THREADS = 16  # each takes up to 400 MB
UNFINISHED = "tree"


class Block(NamedTuple):
    """A run of the input, on disk, with a section for each region."""

    name: str
    bounds: Array


class Span(NamedTuple):
    """Consecutive rows of the finished tree."""

    length: int
    read: Callable[[int, int], Array]


@cache
def code_digest() -> str:
    """It changes whenever the builder does."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(rad_writing.__file__)]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def build(cloud: LazyCloud, method: str, workshop: Workshop, output: Output) -> None:
    cloud = output.fit(cloud, rad_writing.SH_DEGREE, rad_writing.MOST_OPACITY)
    empty, regions = cloud.empty, Regions(cloud, REGION_SPLATS)
    blocks = _sort(cloud, regions, workshop, output.stages.next(0.25))
    tables = [workshop.open(block.name) for block in blocks]
    output.wrote(sum(table.edges[-1] for table in tables))
    index = {"up": empty.up, "origin": empty.origin.tolist(), "training": empty.training, "leaves": output.count}
    index["bounds"] = (extremes(np.vstack([block.bounds for block in blocks])) + empty.origin).tolist()

    digest = sha256(repr([method, index, *(block.name for block in blocks)]).encode()).hexdigest()
    names = [f"{digest[:32]}-{region}" for region in range(regions.count)]
    workshop.keep_only({UNFINISHED, *names, *(block.name for block in blocks)})

    def grow_region(region: int) -> Table:
        if not workshop.has(names[region]):
            leaves = _section(tables, region)
            forest = grow(leaves, METHODS[method], empty.training, len(leaves) // TIER**REGION_TIERS + 1, REGION_TIERS)
            workshop.write(names[region], forest.rows, forest.ends)
        return workshop.open(names[region])

    grown = list(_on_all_cores(grow_region, range(regions.count), output.stages.next(0.7)))
    spans = _joined(grown, method, empty.training)
    starts = [0, *accumulate(span.length for span in spans)]

    def chunk(first: int) -> bytes:
        end, pieces, row = min(first + CHUNK_ROWS, starts[-1]), [], first
        while row < end:
            i = bisect_right(starts, row) - 1
            pieces.append(spans[i].read(row - starts[i], (row := min(end, starts[i + 1])) - starts[i]))
        nodes = planes(pieces)
        columns = (nodes[place] for place in (CENTER, SCALES, ROTATION, OPACITY, SH, CROWD, VARIANCE))
        return encode_chunk(first, *columns, *links(nodes.T))

    file = RadFile(output.stream, starts[-1], empty.sh_degree, index, digest)
    for data in _on_all_cores(chunk, range(file.rows_written, starts[-1], CHUNK_ROWS), output.stages.next(1)):
        file.append(data)
    file.finish()


def _sort(cloud: LazyCloud, regions: Regions, workshop: Workshop, progress: Progress) -> list[Block]:
    """A run that resumes reads all the input again, as only that shows it to be unchanged."""
    length = min(max(REGION_SPLATS // 2, cloud.count // USUAL_BLOCKS), 2 * REGION_SPLATS)

    def sort(first: int) -> Block:
        end = min(first + length, cloud.count)
        clouds = [cloud.cut(slice(start, min(start + BATCH, end))) for start in range(first, end, BATCH)]
        rows, places = np.concatenate(list(map(rows_of, clouds))), np.hstack([regions.of(c.centers) for c in clouds])
        digest = sha256(repr([code_digest(), first, rows.shape, regions.count]).encode() + places.tobytes())
        digest.update(rows.ravel().data)
        if not workshop.has(name := digest.hexdigest()[:32]):
            ends = np.bincount(places, minlength=regions.count).cumsum()
            workshop.write(name, rows.take(places.argsort(kind="stable"), axis=0), ends)
        return Block(name, np.reshape([extremes(one.centers) for one in clouds if len(one)], (-1, 3)))

    return list(_on_all_cores(sort, range(0, cloud.count, length), progress))


def _section(tables: Sequence[Table], number: int) -> Array:
    """Of all the tables together."""
    counts = [table.edges[number + 1] - table.edges[number] for table in tables]
    rows = np.empty((sum(counts), tables[0].width), np.float32)
    for table, count, end in zip(tables, counts, accumulate(counts), strict=True):
        table.read_into(rows[end - count : end], table.edges[number])
    return rows


def _joined(regions: Sequence[Table], method: str, training: str) -> list[Span]:
    """A tree over the roots of all regions, then the first tier of each region, and so on."""
    roots = _section(regions, 0)
    tiers = 1 + max(0, ceil(log(len(roots) / CHUNK_ROWS, TIER)))
    top = grow(roots, METHODS[method], training, 1, tiers)
    edges = np.array([region.edges for region in regions])
    counts = np.diff(edges[:, 1:]).T
    shifts = (len(top.rows) + counts.cumsum().reshape(counts.shape) - counts).T - edges[:, 1:-1]

    def relinked(rows: Array, region: int) -> Array:
        starts = links(rows)[0]
        starts[:] = starts + np.array([0, *shifts[region]]).take(edges[region, 1:-1].searchsorted(starts, "right"))
        return rows

    def span(region: int, tier: int) -> Span:
        table, (first, last) = regions[region], regions[region].edges[tier + 1 : tier + 3]
        return Span(last - first, lambda start, end: relinked(table.read(first + start, first + end), region))

    for region, rows in enumerate(np.split(roots, edges[:-1, 1].cumsum())):
        relinked(rows, region)
    kept = np.flatnonzero(top.sources < len(roots))
    links(top.rows)[0, kept] = links(roots)[0, top.sources[kept]]
    below = [span(region, tier) for tier in range(REGION_TIERS) for region in range(len(regions))]
    return [Span(len(top.rows), lambda start, end: top.rows[start:end]), *below]


def _on_all_cores(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress) -> Iterator[Result]:
    """As `in_threads`, but it keeps only a little ahead, so that results do not pile up before a slow disk."""
    count, context = min(os.cpu_count() or 1, MOST_THREADS), copy_context()
    threads, begun = ThreadPoolExecutor(count), deque[Future[Result]]()
    try:
        for done in range(len(items)):
            ahead = items[done + len(begun) : done + 2 * count]
            begun.extend(threads.submit(context.copy().run, work, item) for item in ahead)
            yield begun.popleft().result()
            progress((done + 1) / len(items))
    finally:
        threads.shutdown(cancel_futures=True)
