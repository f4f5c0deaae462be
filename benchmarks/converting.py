"""Reading and writing files: beside splat-transform and gsply, at ten times the size, and while a game runs."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median, median_low
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.report import Row
from benchmarks.scans import with_sh
from engine import App
from splat_plugin import SplatCloud, SplatPlugin, Splats, load, save

MILLION = 1_000_000
PATIENCE = 120  # seconds, after which the peer is stopped
TARGETS = {
    "PLY": ("a.ply", [], []),
    "compressed PLY": ("a.compressed.ply", [], []),
    "SPZ 3": ("3.spz", ["--format-version", "3"], ["--spz-version", "3"]),
    "SPZ 4": ("4.spz", ["--format-version", "4"], ["--spz-version", "4"]),
    "GLB": ("a.glb", [], []),
    "`.splat`": ("a.splat", [], []),
    "SOG without SH": ("0.sog", ["--sh-degree", "0"], ["-H", "0", "--sog-version", "2"]),
    "SOG": ("3.sog", [], ["--sog-version", "2"]),
}
"""The file's name, our options, and the peer's."""
METER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool

    def __str__(self) -> str:
        return f"{'' if self.finished else 'over '}{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def beside_splat_transform(options: Namespace, scratch: Path) -> Iterator[Row]:
    source, out = _source(options, scratch, MILLION), scratch / "out"
    jobs = [(f"PLY to {name}", source, out / file, own, peer) for name, (file, own, peer) in TARGETS.items()]
    jobs += [(f"{name} to PLY", scratch / file, out / "b.ply", [], []) for name, (file, _, _) in [*TARGETS.items()][1:]]
    out.mkdir()
    seconds = {}
    for what, old, new, own_options, peer_options in jobs:
        peer = "timeout", PATIENCE, options.splat_transform, "-q", "-w", "-g", "cpu", old, *peer_options, new
        rounds: list[tuple[Cost, Cost]] = []
        while len(rounds) < options.rounds and all(theirs.finished for _, theirs in rounds):
            new.unlink(missing_ok=True)
            theirs = _cost(*peer)
            rounds.append((_convert(old, new, own_options), theirs))
        if old == source:
            new.replace(scratch / new.name)
        ours, theirs = (median_low(costs) for costs in zip(*rounds, strict=True))
        ratio, seconds[what] = theirs.seconds / ours.seconds, ours.seconds
        met = ratio >= 2 and ours.megabytes <= theirs.megabytes
        yield Row(what, f"ours {ours}; splat-transform {theirs}", f"{ratio:.2f}x", "2x, in no more memory", met)
    ratio = seconds["PLY to SOG"] / seconds["PLY to SOG without SH"]
    yield Row("SOG with SH beside SOG without", "as above", f"{ratio:.1f}x the time", "under 10x", ratio < 10)


def beside_gsply(options: Namespace, scratch: Path) -> Iterator[Row]:
    import gsply

    def peer(path: Path) -> object:
        data = gsply.plyread(path)
        return [
            np.ascontiguousarray(getattr(data, name))
            for name in ("means", "scales", "quats", "opacities", "sh0", "shN")
        ]

    source, seconds = _source(options, scratch, MILLION), np.empty((3 * options.rounds, 2))
    for turn, who in np.ndindex(seconds.shape):
        before = perf_counter()
        arrays = (load, peer)[who](source)
        seconds[turn, who] = perf_counter() - before
        del arrays
    ours, theirs = 1000 * np.median(seconds, axis=0)
    yield Row(
        "loading a PLY", f"ours {ours:.0f}, gsply {theirs:.0f} ms", f"{theirs / ours:.2f}x", "2x", theirs >= 2 * ours
    )


def growth(options: Namespace, scratch: Path) -> Iterator[Row]:
    sources = [_source(options, scratch, count) for count in (MILLION, 10 * MILLION)]
    last = scratch / "back.ply"
    for name, (file, own_options, _) in TARGETS.items():
        there: list[Cost] = []
        back: list[Cost] = []
        for source in sources:
            for costs, job in (there, (source, scratch / file, own_options)), (back, (scratch / file, last, [])):
                costs.append(median_low(_convert(*job) for _ in range(options.rounds)))
            (scratch / file).unlink()
        times, memory = (max(large[part] / small[part] for small, large in (there, back)) for part in (0, 1))
        figures, result = f"to it {there[1]}; from it {back[1]}", f"{times:.1f}x the time, {memory:.1f}x the memory"
        yield Row(f"{name}, ten million splats", figures, result, "11x", max(times, memory) <= 11)


def background(options: Namespace, scratch: Path) -> Iterator[Row]:
    for name, source, level in ("PLY", _source(options, scratch, MILLION), 0), ("SOG", options.scans / "showroom", 1):
        plugin, frames = SplatPlugin(), []
        with App([plugin], headless=True, size=(64, 36)) as app:
            app.camera.position = 0, 0, -1000  # with its back to the scan, so that drawing takes no time
            app.tick(0)
            started = perf_counter()
            scan = app.scene.spawn(Splats(source, level=level, background=True))
            while not plugin.shows(scan):
                before = perf_counter()
                app.tick(0)
                frames.append(1000 * (perf_counter() - before))
        figures = f"{perf_counter() - started:.1f} s; the median frame {median(frames):.1f} ms"
        yield Row(f"frames while a {name} loads", figures, f"the longest {max(frames):.0f} ms", "", True)


def _source(options: Namespace, scratch: Path, count: int) -> Path:
    cloud: SplatCloud = load(options.scans / "garden")
    cloud = cloud[np.random.default_rng(0).permutation(len(cloud))[:count]]  # trainers leave them in no order
    save(with_sh(cloud, options.shared), path := scratch / f"{count}.ply")
    return path


def _convert(old: Path, new: Path, own_options: list[str]) -> Cost:
    new.unlink(missing_ok=True)
    return _cost(sys.executable, "-m", "splat_plugin", "convert", old, new, *own_options)


def _cost(*command: object) -> Cost:
    """From a small process of its own, as a child inherits its parent's peak memory."""
    result = subprocess.run([sys.executable, "-c", METER, *map(str, command)], capture_output=True, text=True)
    seconds, megabytes, status = map(float, result.stdout.split())
    if status not in {0, 124}:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return Cost(seconds, megabytes, status == 0)
