"""Streamed SOG: a lod-meta.json whose tree points into many SOGs. It is streamed, or one level is read."""

from collections import Counter
from math import sqrt
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.formats import sog
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import LONGEST_JSON, checked_count
from splat_plugin.formats.sources import Source
from splat_plugin.formats.trees import Part, Tile, TileTree
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.progress import silent
from splat_plugin.threads import in_threads

MOST_LEVELS = 64
SPACINGS, LEAST_STEP = 2, 1.1  # a splat's width over the distance between splats, and over the width at the next level
USUAL_ENVIRONMENT = 100_000  # splats


def read(request: Request) -> LazyCloud:
    source, index, levels = request.source, request.source.json, _levels(request.source)
    if not 0 <= request.level < len(levels):
        raise ValueError(f"it has no level {request.level}, only 0 to {len(levels) - 1}")
    units = sorted(levels[request.level])
    if not units:
        raise ValueError(f"its level {request.level} is empty")
    if index.get("environment"):
        request.note("its environment is left out")
    checked_count(levels[request.level].total())
    parts = list(in_threads(lambda unit: source.open_part(index["filenames"][unit], LONGEST_JSON), units))
    for unit, part in zip(units, parts, strict=True):
        if part.json["count"] != (count := levels[request.level][unit]):
            raise ValueError(f"its part {part.name} does not hold the {count:,} splats that the index gives it")
    return chained(list(in_threads(lambda part: sog.decode(part, silent, index.get("model")), parts, request.progress)))


def open_tree(source: Source) -> TileTree:
    index, levels = source.json, _levels(source)
    names, units = list(index["filenames"]), sum(levels, Counter[int]())
    counts, roots = [units[unit] for unit in range(len(names))], [_chain(leaf, len(levels)) for leaf in _leaves(index)]
    if not units or min(units) < 0 or max(units) >= len(names):
        raise ValueError("it is damaged: its tree names no unit, or one that it does not list")
    bounds = _bounds(index["tree"])
    if index.get("environment"):
        roots.append(Tile(bounds, 0, part=len(names)))
        names, counts = [*names, index["environment"]], [*counts, USUAL_ENVIRONMENT]

    def read_part(unit: int) -> Part:
        part = source.afresh().open_part(names[unit], LONGEST_JSON)
        cloud = sog.decode(part, silent, index.get("model")).whole()
        if unit in units and len(cloud) != units[unit]:
            raise ValueError(f"its part {part.name} does not hold the {units[unit]:,} splats that the index gives it")
        return Part(cloud)

    meta = source.open_part(names[min(next(level for level in reversed(levels) if level))], LONGEST_JSON).json
    return TileTree(
        roots=roots,
        read_part=read_part,
        part_counts=counts,
        count=levels[0].total(),
        bounds=bounds,
        up=sog.up_of(meta),
        training=sog.training_of(meta, index.get("model")),
        sh_degree=range(5)[meta["shN"].get("bands", 3)] if "shN" in meta else 0,
    )


def _chain(leaf: dict[str, Any], level_count: int) -> Tile:
    """A leaf's coarsest level, whose one child is the next. Its splats are taken to cover its box's largest side."""
    bounds, finer = _bounds(leaf), list[Tile]()
    area = float(np.sort(np.ptp(bounds, axis=0))[1:].prod())
    for level in range(level_count):
        rows = leaf["lods"].get(str(level), {"file": None, "offset": 0, "count": 0})
        size = max(SPACINGS * sqrt(area / max(rows["count"], 1)), LEAST_STEP * finer[0].size if finer else 0)
        first = checked_count(rows["offset"])
        finer = [Tile(bounds, size, rows["file"], range(first, first + rows["count"]), finer)]
    return finer[0]


def _bounds(node: dict[str, Any]) -> Array:
    bounds = np.array([node["bound"]["min"], node["bound"]["max"]], float).reshape(2, 3)
    if not np.isfinite(bounds).all():
        raise ValueError("it is damaged: its bounds are not finite")
    return bounds


def _leaves(index: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = [index["tree"]]
    for node in nodes:
        nodes += node.get("children", [])
    return [node for node in nodes if "lods" in node]


def _levels(source: Source) -> list[Counter[int]]:
    """For each, how many splats each of its units holds."""
    index = source.json
    if index.get("version", 1) != 1:
        raise ValueError(f"it is streamed SOG version {index['version']}, and only version 1 can be read")
    levels: list[Counter[int]] = [Counter() for _ in range(min(index["lodLevels"], MOST_LEVELS))]
    for leaf in _leaves(index):
        for level, rows in leaf["lods"].items():
            levels[int(level)][rows["file"]] += checked_count(rows["count"])
    return levels


FORMAT = Format(
    "streamed-sog",
    lambda source: "lodLevels" in source.json,
    read,
    count_levels=lambda source: [level.total() for level in _levels(source)],
    open_tree=open_tree,
)
