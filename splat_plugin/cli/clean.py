"""Write a copy of a scan that is upright, in metres and free of floaters."""

import argparse
from pathlib import Path

import numpy as np

from splat_plugin.axes import righting_matrix
from splat_plugin.baking import baked
from splat_plugin.cli.common import add_output, check_output, load_scan, progress_bar
from splat_plugin.cli.placement import Placement, add_placement_options
from splat_plugin.files import replacing
from splat_plugin.formats import ply
from splat_plugin.formats.common import TRAINED_UP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path)
    add_output(parser, "OUT.ply")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_placement_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from splat_plugin.walkable.cleaning import floaters  # brings in scipy, which is slow

    check_output(arguments, ".ply")
    cloud = load_scan(arguments.scan, arguments.level)
    placement = Placement.choose(cloud, arguments)
    with progress_bar("Cleaning") as progress:
        boxed_out = ~placement.boxes.keeps((cloud.centers + cloud.origin) @ placement.righting.T)
        invisible = cloud.opacities < 1 / 255
        progress(0.1)
        floating = floaters(cloud, placement.scale * placement.righting)
        progress(0.7)
        kept = np.flatnonzero(~(boxed_out | invisible | floating))
        if not len(kept):
            raise ValueError(f"{arguments.scan}: nothing would be left of it")
        turn = righting_matrix(TRAINED_UP)[:3, :3].T @ placement.righting
        with replacing(arguments.out) as stream:
            ply.write(baked(cloud, kept, turn, placement.scale, TRAINED_UP), stream)
    removed = {
        "not finite": cloud.dropped,
        "cropped or erased": boxed_out.sum(),
        "invisible": (invisible & ~boxed_out).sum(),
        "floaters": (floating & ~invisible & ~boxed_out).sum(),
    }
    print(f"Kept {len(kept):,} of {len(cloud) + cloud.dropped:,} splats in {arguments.out}, with {TRAINED_UP} up.")
    print("Removed: " + ", ".join(f"{count:,} {why}" for why, count in removed.items()) + ".")
