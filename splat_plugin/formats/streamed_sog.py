"""Streamed SOG: a lod-meta.json whose tree points into many SOGs. One level is read whole."""

from collections import Counter

from splat_plugin.formats import sog
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import LONGEST_JSON, checked_count
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.progress import silent
from splat_plugin.threads import in_threads

MOST_LEVELS = 64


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


def _levels(source: Source) -> list[Counter[int]]:
    """For each, how many splats each of its units holds."""
    index = source.json
    if index.get("version", 1) != 1:
        raise ValueError(f"it is streamed SOG version {index['version']}, and only version 1 can be read")
    levels: list[Counter[int]] = [Counter() for _ in range(min(index["lodLevels"], MOST_LEVELS))]
    nodes = [index["tree"]]
    for node in nodes:
        nodes += node.get("children", [])
        for level, rows in node.get("lods", {}).items():
            levels[int(level)][rows["file"]] += checked_count(rows["count"])
    return levels


FORMAT = Format(
    "streamed-sog",
    lambda source: "lodLevels" in source.json,
    read,
    count_levels=lambda source: [level.total() for level in _levels(source)],
)
