"""Streamed SOG: a lod-meta.json whose tree points into many SOGs. One level is read whole."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import sog
from splat_plugin.formats.common import TRAINED_UP, Format, Request


def read(request: Request) -> SplatCloud:
    index, levels = _read_index(request.path)
    if not 0 <= request.level < len(levels):
        raise ValueError(f"it has no level {request.level}, only 0 to {len(levels) - 1}")
    paths = [request.path.parent / index["filenames"][unit] for unit in sorted(levels[request.level])]
    if not paths:
        raise ValueError(f"its level {request.level} is empty")
    units = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
        for unit in threads.map(sog.decode_folder, paths):
            units.append(unit)
            request.progress(len(units) / len(paths))
    terms = max(unit["sh"].shape[1] for unit in units)
    for unit in units:
        if missing := terms - unit["sh"].shape[1]:
            unit["sh"] = np.pad(unit["sh"], ((0, 0), (0, missing), (0, 0)))
    columns: dict[str, Any] = {name: _join(units, name) for name in list(units[0])}
    return SplatCloud(**columns, up=TRAINED_UP, copy=False)


def _join(units: list[dict[str, Array]], name: str) -> Array:
    return np.concatenate([unit.pop(name) for unit in units])  # each column is freed as it is joined


def _read_index(path: Path) -> tuple[Any, list[Counter[int]]]:
    """The index, and for each level how many splats each of its units holds."""
    index = sog.parse_json(path.read_bytes())
    if index.get("version", 1) != 1:
        raise ValueError(f"it is streamed SOG version {index['version']}, and only version 1 can be read")
    levels: list[Counter[int]] = [Counter() for _ in range(min(index["lodLevels"], 64))]
    nodes = [index["tree"]]
    for node in nodes:
        nodes += node.get("children", [])
        for level, rows in node.get("lods", {}).items():
            levels[int(level)][rows["file"]] += rows["count"]
    return index, levels


FORMAT = Format(
    "streamed-sog",
    lambda path, head: sog.is_json(head) and "lodLevels" in sog.parse_json(path.read_bytes()),
    read,
    lambda path: [level.total() for level in _read_index(path)[1]],
)
