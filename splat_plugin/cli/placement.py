"""How a command stands a scan in the world: which way up, and how large."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine import Array
from splat_plugin import SplatCloud
from splat_plugin.axes import AXES, Up, righting_matrix, up_vector
from splat_plugin.boxes import Boxes
from splat_plugin.cli.options import CORNERS, add_crop_option, add_up_option, positive
from splat_plugin.lod.stream import Stream
from splat_plugin.survey.scale import estimate_scale
from splat_plugin.survey.up import estimate_up


def add_placement_options(parser: argparse.ArgumentParser) -> None:
    add_up_option(parser, "auto")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--scale", type=positive, help="metres to one of the scan's units; default: estimated")
    size.add_argument(
        "--measure",
        type=float,
        nargs=7,
        metavar=(*CORNERS, "METRES"),
        help="two points of the file, and their real distance",
    )
    add_crop_option(parser)
    parser.add_argument(
        "--erase",
        type=float,
        nargs=6,
        metavar=CORNERS,
        action="append",
        default=[],
        help="a box to leave out; may be repeated",
    )


@dataclass(frozen=True)
class Placement:
    up: Up
    scale: float
    crop: Array | None
    erase: Array

    @classmethod
    def choose(cls, cloud: SplatCloud, arguments: argparse.Namespace, stream: Stream | None = None) -> "Placement":
        """From the options, and from the splats where those are silent. It prints what it has guessed.

        `cloud` is the overview of any `stream`.
        """
        up, scale = arguments.up, arguments.scale
        if up == "auto":
            estimate = estimate_up(cloud)
            up = named(estimate.up)
            reason = "from the splats" if estimate.sure else "the file's habit, as the splats do not show it"
            print(f"Up is {up}: {reason}. --up names another.")
        if arguments.measure:
            first, second = np.reshape(arguments.measure[:6], (2, 3))
            scale = measured_scale(first, second, arguments.measure[6])
        elif scale is None:
            scale, reason = estimate_scale(cloud, up_vector(up), stream.count / len(cloud) if stream else 1)
            print(f"The scale is {scale:g}: {reason}. --scale sets another.")
        crop = None if arguments.crop is None else np.reshape(arguments.crop, (2, 3))
        return cls(up, scale, crop, np.reshape(arguments.erase, (-1, 2, 3)))

    @property
    def righting(self) -> Array:
        return righting_matrix(self.up)[:3, :3]

    @property
    def boxes(self) -> Boxes:
        return Boxes.of(self.crop, self.erase)

    def spawn_line(self, scan: str, level: int | None, mesh: Path | None = None) -> str:
        """Python that places the scan this way."""
        splats = [repr(scan), f"up={self.up!r}", *([f"level={level}"] if level is not None else [])]
        collider = [f"crop={self.crop.tolist()}"] if self.crop is not None else []
        collider += [f"erase={self.erase.tolist()}"] if len(self.erase) else []
        collider = [f"mesh={str(mesh)!r}"] if mesh else collider
        scale = f", scale={self.scale!r}" if self.scale != 1 else ""
        return f"scene.spawn(Splats({', '.join(splats)}), SplatCollider({', '.join(collider)}){scale})"


def named(up: Array) -> Up:
    """As short as it can be written, so that what is printed is exactly what is used."""
    rounded = tuple(round(float(part), 4) + 0.0 for part in up)
    return next((name for name, axis in AXES.items() if tuple(axis) == rounded), rounded)


def measured_scale(first: Array, second: Array, metres: float) -> float:
    apart = float(np.linalg.norm(first - second))
    if not (0 < apart < np.inf and 0 < metres < np.inf):
        raise ValueError("measuring takes two different points, and a distance above zero")
    return float(f"{metres / apart:.5g}")
