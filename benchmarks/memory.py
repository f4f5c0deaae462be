"""Host memory for each splat: the game's own allocations, the worker's, and what they share."""

import gc
import tracemalloc
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.report import Row
from engine import App, Array
from splat_plugin import SplatPlugin, Splats, load, save
from splat_plugin.routes.worker.route import WorkerRoute

LEVELS = 3, 1


def measure(options: Namespace, scratch: Path) -> Iterator[Row]:
    small, large = (_usage(options.scans / "showroom", level, scratch / "scan.ply") for level in LEVELS)
    steady, peak = (large - small)[1:] / (large - small)[0]
    yield Row(
        "host memory for an added splat", f"{peak:.0f} bytes at the peak", f"{steady:.0f} bytes", "120", peak <= 120
    )


def _usage(scan: Path, level: int, ply: Path) -> Array:
    """Splats, bytes and peak bytes, with every splat in view. Tracing leaves out what GL allocates."""
    save(load(scan, level), ply)
    gc.collect()
    tracemalloc.start()
    plugin = SplatPlugin("worker")
    with App([plugin], headless=True, size=(64, 36)) as app:
        splats = Splats(ply)
        app.scene.spawn(splats, position=(0, 0, -900))
        app.tick(0)
        traced = np.array(tracemalloc.get_traced_memory())
        assert isinstance(plugin.route, WorkerRoute)
        worker = psutil.Process(plugin.route.worker.pid).memory_info().rss  # includes all that is shared
    tracemalloc.stop()
    return np.array([len(splats.cloud), *(traced + worker)])
