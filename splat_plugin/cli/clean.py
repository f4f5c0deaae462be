"""Write a copy of a scan that is upright, in metres and free of floaters."""

import argparse

import numpy as np

from splat_plugin.axes import reorienting
from splat_plugin.cli.loading import load_scan, progress_bar, tell
from splat_plugin.cli.options import SCAN_HELP, add_output, check_output
from splat_plugin.cli.placement import Placement, add_placement_options
from splat_plugin.formats import save, target_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", help=SCAN_HELP)
    add_output(parser, "OUT", "in any format that `convert` writes")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_placement_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from splat_plugin.walkable.cleaning import floaters  # brings in scipy, which is slow

    habit = target_of(arguments.out, None)[0].habit
    check_output(arguments, [arguments.scan])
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
            raise ValueError("nothing would be left of the scan")
        upright = cloud[kept].transformed(reorienting(placement.up, habit), scale=placement.scale)
        losses = save(upright._with(up=habit), arguments.out)
    tell(arguments.out, losses)
    removed = {
        "not finite": cloud.dropped,
        "cropped or erased": boxed_out.sum(),
        "invisible": (invisible & ~boxed_out).sum(),
        "floaters": (floating & ~invisible & ~boxed_out).sum(),
    }
    print(f"Kept {len(kept):,} of {len(cloud) + cloud.dropped:,} splats in {arguments.out}, with {habit} up.")
    print("Removed: " + ", ".join(f"{count:,} {why}" for why, count in removed.items()) + ".")
