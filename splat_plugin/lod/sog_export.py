"""Writes a RAD's tree as a streamed SOG, with one unit in memory at a time."""

import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from engine import Array, replacing, rotation_matrices
from splat_plugin.cloud import COLUMNS, SplatCloud, extremes
from splat_plugin.formats import open_tree
from splat_plugin.formats.errors import naming
from splat_plugin.formats.output import open_output
from splat_plugin.formats.sog_writing import MODELS, MOST_OPACITY, write_folder
from splat_plugin.formats.trees import SplatTree
from splat_plugin.lazy import HeldCloud
from splat_plugin.lod.levels import Levels, Regions
from splat_plugin.order import fine_morton_order
from splat_plugin.progress import Progress, Stages, silent

INDEX_NAME, ASSET = "lod-meta.json", {"generator": "Splatwalk"}
UNIT_SPLATS = 1 << 18
OWN_UNIT = r"units(-\d+)?/\d+_\d+/meta\.json"


def write_streamed_sog(rad_path: Path, out: Path, progress: Progress = silent) -> None:
    """`out` is a lod-meta.json. Its units go into a new folder beside it, so the one rename swaps old for new."""
    with open_tree(rad_path) as tree, naming(str(out)), ExitStack() as undo:
        if out.name != INDEX_NAME or out.is_dir():
            raise ValueError(f"a streamed SOG must be a file named {INDEX_NAME}")
        if not isinstance(tree, SplatTree):
            raise ValueError(f"{rad_path} is not a RAD with levels of detail")
        if not out.parent.exists():
            out.parent.mkdir()
            undo.callback(out.parent.rmdir)
        folders = (out.with_name(f"units-{number}" if number else "units") for number in count())
        (folder := next(one for one in folders if not one.exists() and not one.is_symlink())).mkdir()
        undo.callback(shutil.rmtree, folder)
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            index = _write_units(tree, folder, Path(scratch), Stages(progress))
        superseded = _own_units(out)
        with replacing(out) as stream:
            stream.write(json.dumps(index, separators=(",", ":")).encode())
        undo.pop_all()
    for unit in superseded - {out.parent / name for name in index["filenames"]}:
        with suppress(OSError):
            for path in unit, *unit.parent.glob("*.webp"):
                path.unlink()
            unit.parent.rmdir()
            unit.parent.parent.rmdir()


def _write_units(tree: SplatTree, folder: Path, scratch: Path, stages: Stages) -> dict[str, Any]:
    """Returns the index."""
    levels, spill = Levels(tree, scratch, stages.next(0.1)), Spill(scratch, tree.read_part(0).cloud[:0])
    for region, level, cloud in levels.runs(stages.next(0.2)):
        spill.add(region, level, _unstacked(cloud))
    names, lods, boxes = list[str](), defaultdict[int, dict[str, Any]](dict), defaultdict[int, list[Array]](list)
    counts, progress = [0] * len(levels.limits), stages.next(1)
    for level in range(len(counts)):
        for number, regions in enumerate(spill.units(level, levels.region_count)):
            clouds, offset = [spill.take(region, level) for region in regions], 0
            for region, cloud in zip(regions, clouds, strict=True):
                lods[region][str(level)] = {"file": len(names), "offset": offset, "count": len(cloud)}
                boxes[region].append(_box(cloud))
                offset += len(cloud)
            names.append(f"{folder.name}/{level}_{number}/meta.json")
            (path := folder.parent / names[-1]).parent.mkdir()
            with open_output(path, None, silent) as output:
                write_folder(HeldCloud(SplatCloud.merged(*clouds)), output, keep_order=True)
            counts[level] += offset
            progress(sum(counts) / spill.counts.total())

    def node(regions: Regions) -> dict[str, Any]:
        if isinstance(regions, int):
            return {"bound": _bound(np.vstack(boxes[regions])), "lods": lods[regions]}
        children = [node(half) for half in regions]
        return {"bound": _bound(np.vstack([[*one["bound"].values()] for one in children])), "children": children}

    index = {"version": 1, "asset": ASSET, "count": sum(counts), "counts": counts, "lodLevels": len(counts)}
    model = {"model": MODELS[tree.training]} if tree.training in MODELS else {}
    return index | model | {"filenames": names, "tree": node(levels.regions)}


class Spill:
    """Splats on disk, in a file for each region and level."""

    def __init__(self, folder: Path, empty: SplatCloud) -> None:
        self._folder, self._empty, self.counts = folder, empty, Counter[tuple[int, int]]()
        self._record = np.dtype([(name, "f4", getattr(empty, name).shape[1:]) for name in COLUMNS])

    def add(self, region: int, level: int, cloud: SplatCloud) -> None:
        records = np.empty(len(cloud), self._record)
        for name in COLUMNS:
            records[name] = getattr(cloud, name)
        with (self._folder / f"{level}_{region}").open("ab") as stream:
            stream.write(records.data)
        self.counts[region, level] += len(cloud)

    def units(self, level: int, region_count: int) -> Iterator[list[int]]:
        """Runs of regions that are encoded together."""
        regions, splats = [], 0
        for region in range(region_count):
            regions.append(region)
            splats += self.counts[region, level]
            if splats >= UNIT_SPLATS or region == region_count - 1:
                yield regions
                regions, splats = [], 0

    def take(self, region: int, level: int) -> SplatCloud:
        """In Morton order."""
        records = np.fromfile(path := self._folder / f"{level}_{region}", self._record)
        path.unlink()
        records = records.take(fine_morton_order(records["centers"]))
        return self._empty._with(**{name: records[name].astype(np.float32) for name in COLUMNS})


def _unstacked(cloud: SplatCloud) -> SplatCloud:
    """A SOG's opacity says how much a splat hides, up to a limit. One that hides more is made wider."""
    layers = np.maximum(cloud.opacities, 1)
    harmonic = np.log(layers + 0.5) + np.euler_gamma + 0.018 / layers**1.5  # o layers hide 1 + 1/2 + ... + 1/o as much
    shares = np.minimum(cloud.opacities, harmonic)
    widening = np.sqrt(np.maximum(shares / MOST_OPACITY, 1))
    return cloud._with(opacities=np.minimum(shares, MOST_OPACITY), scales=cloud.scales * widening[:, None])


def _box(cloud: SplatCloud) -> Array:
    """Around each splat's own box of one sigma."""
    reaches = np.einsum("nij,nj->ni", np.abs(rotation_matrices(cloud.rotations)), cloud.scales)
    low, high = extremes(cloud.centers - reaches)[0], extremes(cloud.centers + reaches)[1]
    return np.add([low, high], cloud.origin)


def _bound(points: Array) -> dict[str, list[float]]:
    return dict(zip(("min", "max"), extremes(points).tolist(), strict=True))


def _own_units(index: Path) -> set[Path]:
    """Those of a scan that was written here before."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (old := json.loads(index.read_bytes()))["asset"] == ASSET:
            return {index.parent / name for name in old["filenames"] if re.fullmatch(OWN_UNIT, name)}
    return set()
