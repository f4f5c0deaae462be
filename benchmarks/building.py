"""Building trees: the speed and the pictures beside Spark's, and the memory that a very large world takes.

`python -m benchmarks.building GARDEN WORLD.rad [SPLATS]` makes that world, and keeps it.
"""

import json
import resource
import sys
from argparse import Namespace
from collections.abc import Iterator
from math import ceil, sqrt
from pathlib import Path
from statistics import mean, median
from subprocess import DEVNULL, run
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.report import ROOT, Row, last_json
from benchmarks.scans import PLACES, psnr, small_views
from engine import App, Array
from splat_plugin import SplatCloud, SplatPlugin, Splats, load, save
from splat_plugin.cli.views import Views
from splat_plugin.formats import open_scan
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.lod.building import METHODS, build_tree

LEVEL = 1
BUDGETS = 500_000, 1_000_000
WORLD_SPLATS, MOST_BYTES = 100_000_000, 8e9


def speed(options: Namespace, scratch: Path) -> Iterator[Row]:
    """Spark's times leave out starting the browser, and end with a tree in memory. Ours end with it in a file."""
    cloud, ply, rad = load(options.scans / "showroom", LEVEL), scratch / "showroom.ply", scratch / "showroom.rad"
    save(cloud, ply)
    rounds = []
    for _ in range(options.rounds):
        spark, started = (
            _spark(options, ply, small_views(options.shared, "showroom", scratch), views=[]),
            perf_counter(),
        )
        build_tree(HeldCloud(cloud), rad)
        built = perf_counter()
        run([sys.executable, "-m", "splat_plugin", "lod", ply, rad, "--force"], cwd=ROOT, check=True, stdout=DEVNULL)
        rounds.append(
            [built - started, spark["building"], perf_counter() - built, spark["reading"] + spark["building"]]
        )
        rad.unlink()
    times = list(map(median, zip(*rounds, strict=True)))
    for what, (ours, theirs) in {"from memory": times[:2], "from a PLY, as a command": times[2:]}.items():
        figures, ratio = f"ours {ours:.1f}, Spark {theirs:.1f} s", theirs / ours
        yield Row(f"quick build of showroom level {LEVEL}, {what}", figures, f"{ratio:.1f}x", "2x", ratio >= 2)


def pictures(options: Namespace, scratch: Path) -> Iterator[Row]:
    """Each against its own full picture. Spark draws every scan antialiased, which is smoother and easier to match."""
    for name in PLACES:
        plain, views = load(options.scans / name, LEVEL), small_views(options.shared, name, scratch)
        save(plain, ply := scratch / f"{name}.ply")
        _spark(options, ply, views, budgets=BUDGETS)
        numbers = range(len(Views.read(views).points))
        spark = [
            mean(psnr(scratch / f"full-{n}.png", scratch / f"{most}-{n}.png") for n in numbers) for most in BUDGETS
        ]
        for how, cloud in {
            "as trained": plain,
            "antialiased, as by Spark": plain._with(training="antialiased"),
        }.items():
            full, scores = _captures(cloud, views, SplatPlugin()), {}
            for method in METHODS:
                build_tree(HeldCloud(cloud), rad := scratch / f"{name}.rad", method)
                for budget in BUDGETS:
                    cuts = _captures(rad, views, SplatPlugin(quality="fast", budget=budget))
                    scores[method, budget] = mean(map(psnr, full, cuts))
            for budget, theirs in zip(BUDGETS, spark, strict=True):
                figures = ", ".join(f"{method} {scores[method, budget]:.1f}" for method in METHODS)
                what, lead = f"{name} at {budget:,} splats, drawn {how}", scores["quick", budget] - theirs
                yield Row(what, f"{figures}, Spark {theirs:.1f} dB", f"{lead:+.1f} dB", "above Spark's", lead > 0)


def _spark(options: Namespace, ply: Path, views_file: Path, **changes: object) -> Any:
    """Its pictures go beside the PLY."""
    job = ply.with_name("job.json")
    job.write_text(json.dumps(json.loads(views_file.read_bytes()) | {"budgets": []} | changes))
    return last_json("xvfb-run", "-a", "node", ROOT / "benchmarks/spark_lod.mjs", options.peers, ply, job, ply.parent)


def _captures(scan: SplatCloud | Path, views_file: Path, plugin: SplatPlugin) -> list[Array]:
    views, captures = Views.read(views_file), []
    with App([plugin], headless=True, size=views.size) as app:
        app.scene.spawn(Splats(scan, up="+y"))
        for point in views.points:
            views.aim(app, point)
            captures.append(app.capture().rgb)
    return captures


def world(options: Namespace, scratch: Path) -> Iterator[Row]:
    made = last_json(sys.executable, "-m", __name__, options.scans / "garden", scratch / "world.rad")
    figures = f"{made['splats']:,} splats in {made['seconds']:.0f} s, to a file of {made['file_bytes'] / 1e9:.1f} GB"
    peak = made["peak_bytes"]
    yield Row("memory to build a world", figures, f"{peak / 1e9:.1f} GB", f"{MOST_BYTES / 1e9:g} GB", peak < MOST_BYTES)


def make_world(garden: Path, path: Path, splats: int = WORLD_SPLATS) -> dict[str, float]:
    """Whole copies of level 0 side by side, the first where it was. The build starts no other process."""
    started = perf_counter()
    with open_scan(garden) as scan:
        cloud = scan.read(0)
        sample = np.vstack([cloud.cut(slice(row, row + 64)).centers for row in range(0, cloud.count - 64, 20_000)])
        copies, pitch = ceil(splats / cloud.count), np.ptp(np.percentile(sample, [1, 99], axis=0), axis=0)

        def shifted(number: int) -> LazyCloud:
            shift = (pitch * (*divmod(number, ceil(sqrt(copies))), 0)).astype(np.float32)
            return cloud.map(lambda batch: batch._with(centers=batch.centers + shift, up="+z"))

        count = build_tree(chained(list(map(shifted, range(copies)))), path).count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"splats": count, "seconds": perf_counter() - started, "peak_bytes": peak, "file_bytes": path.stat().st_size}


if __name__ == "__main__":
    print(json.dumps(make_world(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))))
