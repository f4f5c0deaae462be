"""Write scans as one file of another format, upright there too."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce

import numpy as np

from engine import Array, pose_matrix
from splat_plugin.axes import righting_matrix
from splat_plugin.boxes import Boxes
from splat_plugin.cli.globe import add_place_options, place_of
from splat_plugin.cli.loading import progress_bar, reading, tell
from splat_plugin.cli.options import SCAN_HELP, add_crop_option, add_output, add_up_option, check_output, positive
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import ENDINGS, Scan, open_tree, target_of, tileset, write
from splat_plugin.formats.output import Output
from splat_plugin.formats.sources import name_of
from splat_plugin.formats.trees import SplatTree
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.sh import SH_SIZES

XYZ = "X", "Y", "Z"
TILESET = "tileset.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", metavar="IN", help=f"{SCAN_HELP}; several are merged")
    add_output(parser, "OUT", f"ends in {', '.join(ENDINGS)}, or {TILESET}")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_up_option(parser, None)
    parser.add_argument("--sh-degree", type=int, choices=range(len(SH_SIZES)), help="leave out the higher bands")
    parser.add_argument("--format-version", type=int, help="SPZ: 3, or 4. SOG: 2, or 3 if the scan needs that")
    changes = parser.add_argument_group("changes", "Made in this order, to the scan as it stands upright with +y up.")
    add_crop_option(changes)
    changes.add_argument("--scale", type=positive, default=1)
    changes.add_argument("--rotate", type=float, nargs=3, default=(0, 0, 0), metavar=XYZ, help="degrees about each")
    changes.add_argument("--translate", type=float, nargs=3, default=(0, 0, 0), metavar=XYZ)
    add_place_options(parser)


def run(arguments: argparse.Namespace) -> None:
    output = _write_tileset(arguments) if arguments.out.name.lower() == TILESET else _write_file(arguments)
    tell(arguments.out, output.losses)
    print(f"Wrote {output.count:,} splats to {arguments.out}")


def _write_file(arguments: argparse.Namespace) -> Output:
    habit, losses = target_of(arguments.out, arguments.format_version)[0].habit, dict[str, None]()
    if place_of(arguments):
        raise ValueError(f"--place is only for a {TILESET}")
    check_output(arguments, arguments.scans)
    with _merged(arguments, habit, losses) as cloud, progress_bar(f"Writing {arguments.out.name}") as progress:
        output = write(cloud, arguments.out, arguments.format_version, progress)
    output.losses |= losses
    return output


def _write_tileset(arguments: argparse.Namespace) -> Output:
    from splat_plugin.lod.building import temporary_tree  # slow to import
    from splat_plugin.lod.tiles.writing import folder_for, write_tileset

    out, place, losses = arguments.out, place_of(arguments), dict[str, None]()
    if arguments.format_version is not None:
        raise ValueError(f"{out}: a tileset is written in one version only")
    with ExitStack() as closing:
        closing.enter_context(folder_for(out))
        check_output(arguments, arguments.scans)
        tree, up = arguments.scans[0], arguments.up
        if not _is_one_unchanged_tree(arguments):
            with _merged(arguments, tileset.UP, losses) as cloud, progress_bar("Building its tree") as progress:
                tree, up = closing.enter_context(temporary_tree(cloud, out, "quick", progress, losses.setdefault)), None
        with progress_bar(f"Writing {out.name}") as progress:
            output = write_tileset(tree, out, progress, place, up)
    output.losses |= losses
    return output


def _is_one_unchanged_tree(arguments: argparse.Namespace) -> bool:
    is_changed = arguments.crop or arguments.level or arguments.sh_degree is not None
    if is_changed or len(arguments.scans) > 1 or not np.array_equal(_pose(arguments), np.eye(4)):
        return False
    if not name_of(arguments.scans[0]).lower().endswith(".rad"):  # any other file would be fetched twice
        return False
    with open_tree(arguments.scans[0]) as tree:
        return isinstance(tree, SplatTree)


@contextmanager
def _merged(arguments: argparse.Namespace, habit: str, losses: dict[str, None]) -> Iterator[LazyCloud]:
    with ExitStack() as open_scans:
        scans = [open_scans.enter_context(reading(location)) for location in arguments.scans]
        has_levels = any(scan.levels for scan in scans)
        levels = [arguments.level if scan.levels or not has_levels else 0 for scan in scans]
        clouds = [_changed(scan, level, habit, arguments) for scan, level in zip(scans, levels, strict=True)]
        merged = chained(clouds)
        if any(cloud.empty.training == "antialiased" != merged.empty.training for cloud in clouds):
            losses["only some of the scans are antialiased, so the mark of that is left out"] = None
        yield merged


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
