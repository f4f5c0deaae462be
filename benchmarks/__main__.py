import argparse
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from benchmarks.report import HEADER, ROOT

BENCHMARKS = {
    "reference": ("pictures.against_gsplat", []),
    "peers": ("peers.measure", ["scans", "peers"]),
    "gpu": ("gpu.measure", ["scans"]),
    "game": ("game.frames", ["scans"]),
    "world": ("streaming.measure", ["scans"]),
    "streamed": ("first_picture.measure", ["scans", "peers"]),
    "cesium": ("cesium.measure", ["scans", "cesium"]),
    "build": ("building.speed", ["scans", "peers"]),
    "budget": ("building.pictures", ["scans", "peers"]),
    "build-world": ("building.world", ["scans"]),
    "tiles": ("streamed_walking.paths", ["scans"]),
    "walk-world": ("streamed_walking.memory", ["world"]),
    "hour": ("game.hour", []),
    "cubes": ("engine_costs.moving_cubes", []),
    "idle": ("engine_costs.idle_entities", []),
    "physics": ("engine_costs.physics_step", []),
    "memory": ("memory.measure", ["scans"]),
    "flicker": ("pictures.flicker", ["scans"]),
    "up": ("walking.find_ups", ["scans"]),
    "paths": ("walking.paths", ["scans"]),
    "balls": ("walking.balls", ["scans"]),
    "wander": ("walking.wander", ["scans"]),
    "convert": ("converting.beside_splat_transform", ["scans", "splat_transform"]),
    "ply": ("converting.beside_gsply", ["scans"]),
    "growth": ("converting.growth", ["scans"]),
    "background": ("converting.background", ["scans"]),
    "collider": ("walking.collider_cost", ["scans"]),
}
"""Each is imported only when it is run, so that it needs no other's packages."""
ON_A_GPU = "gpu", "game", "world"


def folder(text: str) -> Path:
    return Path(text).resolve()


parser = argparse.ArgumentParser(prog="./run bench", description="Measure every target. See docs/performance.md.")
parser.add_argument("--scans", type=folder, help="holds garden/ and showroom/, each a streamed SOG")
parser.add_argument("--peers", type=folder, help="a copy of the peers' scripts, after npm install")
parser.add_argument("--splat-transform", help="the program, from npm's @playcanvas/splat-transform")
parser.add_argument("--cesium", type=folder, help="a folder in which npm has installed CesiumJS")
parser.add_argument("--world", type=folder, help="a RAD, from python -m benchmarks.building GARDEN OUT.rad")
parser.add_argument("--shared", type=folder, default=ROOT.parent / "shared", help="reference pictures and views")
parser.add_argument(
    "--only", nargs="+", choices=BENCHMARKS, default=[name for name in BENCHMARKS if name not in ON_A_GPU]
)
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
for name in options.only:
    if missing := [
        f"--{needed.replace('_', '-')}" for needed in BENCHMARKS[name][1] if getattr(options, needed) is None
    ]:
        parser.error(f"{name} needs {' and '.join(missing)}")

print(HEADER)
all_met = True
for name in options.only:
    with TemporaryDirectory() as scratch:
        for row in resolve_name(f"benchmarks.{BENCHMARKS[name][0]}")(options, Path(scratch)):
            print(row, flush=True)
            all_met &= row.met
sys.exit(not all_met)
