"""Write scans as one file of another format, upright there too."""

import argparse
from contextlib import ExitStack
from functools import reduce

import numpy as np

from engine import Array, pose_matrix
from splat_plugin.axes import righting_matrix
from splat_plugin.boxes import Boxes
from splat_plugin.cli.loading import progress_bar, reading, tell
from splat_plugin.cli.options import SCAN_HELP, add_crop_option, add_output, add_up_option, check_output, positive
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import ENDINGS, Scan, target_of, write
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.sh import SH_SIZES

XYZ = "X", "Y", "Z"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", metavar="IN", help=f"{SCAN_HELP}; several are merged")
    add_output(parser, "OUT", f"ends in {', '.join(ENDINGS)}")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_up_option(parser, None)
    parser.add_argument("--sh-degree", type=int, choices=range(len(SH_SIZES)), help="leave out the higher bands")
    parser.add_argument("--format-version", type=int, help="SPZ: 3, or 4. SOG: 2, or 3 if the scan needs that")
    changes = parser.add_argument_group("changes", "Made in this order, to the scan as it stands upright with +y up.")
    add_crop_option(changes)
    changes.add_argument("--scale", type=positive, default=1)
    changes.add_argument("--rotate", type=float, nargs=3, default=(0, 0, 0), metavar=XYZ, help="degrees about each")
    changes.add_argument("--translate", type=float, nargs=3, default=(0, 0, 0), metavar=XYZ)


def run(arguments: argparse.Namespace) -> None:
    habit = target_of(arguments.out, arguments.format_version)[0].habit
    check_output(arguments, arguments.scans)
    with ExitStack() as open_scans:
        scans = [open_scans.enter_context(reading(location)) for location in arguments.scans]
        has_levels = any(scan.levels for scan in scans)
        levels = [arguments.level if scan.levels or not has_levels else 0 for scan in scans]
        clouds = [_changed(scan, level, habit, arguments) for scan, level in zip(scans, levels, strict=True)]
        merged = chained(clouds)
        with progress_bar(f"Writing {arguments.out.name}") as progress:
            output = write(merged, arguments.out, arguments.format_version, progress)
        if any(cloud.empty.training == "antialiased" != merged.empty.training for cloud in clouds):
            output.lose("only some of the scans are antialiased, so the mark of that is left out")
    tell(arguments.out, output.losses)
    print(f"Wrote {output.count:,} splats to {arguments.out}")


def _changed(scan: Scan, level: int, habit: str, arguments: argparse.Namespace) -> LazyCloud:
    cloud, up = scan.read(level), arguments.up
    if up == "auto":
        from splat_plugin.survey.up import find_up

        cloud = HeldCloud(cloud.whole())
        up = tuple(find_up(cloud.whole()))
    righting = righting_matrix(up or cloud.empty.up)
    matrix = (righting_matrix(habit).T @ _pose(arguments) @ righting).round(14)
    boxes = Boxes.of(np.reshape(arguments.crop, (2, 3))) if arguments.crop else None

    def change(batch: SplatCloud) -> SplatCloud:
        if arguments.sh_degree is not None:
            batch = batch.with_sh_degree(min(batch.sh_degree, arguments.sh_degree))
        if boxes:
            batch = batch[boxes.keeps((batch.centers + batch.origin) @ righting[:3, :3].T)]
        return batch.transformed(matrix)._with(up=habit)

    return cloud.map(change)


def _pose(arguments: argparse.Namespace) -> Array:
    halves = np.radians(arguments.rotate) / 2
    turns = np.column_stack([np.diag(np.sin(halves)), np.cos(halves)])
    steps = [pose_matrix((0, 0, 0), turn, 1) for turn in turns[::-1]]
    return reduce(np.matmul, steps, pose_matrix(arguments.translate, (0, 0, 0, 1), arguments.scale))
