"""Give scans levels of detail, so that they stream. If it is interrupted, run it again to go on."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from splat_plugin.cli.loading import progress_bar, reading, tell
from splat_plugin.cli.options import SCAN_HELP, add_output, add_up_option, check_output
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import Scan, open_tree
from splat_plugin.formats.output import Output
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.lod.building import METHODS, build_tree, temporary_tree
from splat_plugin.lod.sog_export import INDEX_NAME, write_streamed_sog
from splat_plugin.lod.tiles.writing import folder_for, write_tileset
from splat_plugin.progress import Progress, Stages, silent

EXPORTERS: dict[str, Callable[[Path, Path, Progress], Output | None]] = {
    INDEX_NAME: write_streamed_sog,
    "tileset.json": write_tileset,
}
NAMES = f"end in .rad, or be {' or '.join(EXPORTERS)}"
MOST_SURVEYED = 8_000_000  # splats from which the up axis is found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", metavar="IN", help=f"{SCAN_HELP}; several are merged")
    add_output(parser, "OUT", f"must {NAMES}")
    parser.add_argument("--method", choices=METHODS, default="quick", help="best is slower, and looks better")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_up_option(parser, None)


def run(arguments: argparse.Namespace) -> None:
    out, losses = arguments.out, dict[str, None]()
    export = EXPORTERS.get(out.name)
    if not export and out.suffix.lower() != ".rad":
        raise ValueError(f"{out}: its name must {NAMES}")
    with ExitStack() as closing:
        if export:
            closing.enter_context(folder_for(out))
        check_output(arguments, arguments.scans)
        cloud = _merged([closing.enter_context(reading(location)) for location in arguments.scans], arguments, losses)
        progress = closing.enter_context(progress_bar(f"Building {out.name}"))
        if export:
            stages = Stages(progress)
            rad = closing.enter_context(
                temporary_tree(cloud, out, arguments.method, stages.next(0.3), losses.setdefault)
            )
            output = export(rad, out, stages.next(1))
        else:
            rad, output = out, build_tree(cloud, out, arguments.method, progress)
        with open_tree(rad) as tree:
            assert tree
    tell(out, losses | (output.losses if output else {}))
    print(f"Wrote {tree.count:,} splats to {out}")


def _merged(scans: list[Scan], arguments: argparse.Namespace, losses: dict[str, None]) -> LazyCloud:
    """In the coordinates of the first."""
    has_levels = any(scan.levels for scan in scans)
    clouds = [
        _standing(scan.read(arguments.level if scan.levels or not has_levels else 0), arguments) for scan in scans
    ]
    if len(trainings := {cloud.empty.training for cloud in clouds}) > 1 and "antialiased" in trainings:
        losses["only some of the scans are antialiased, so the mark of that is left out"] = None
    return chained(clouds)


def _standing(cloud: LazyCloud, arguments: argparse.Namespace) -> LazyCloud:
    up = arguments.up
    if up == "auto":
        from splat_plugin.survey.up import find_up

        step = cloud.count // MOST_SURVEYED + 1
        up = tuple(find_up(SplatCloud.merged(cloud.empty, *(batch[::step] for batch in cloud.in_batches(silent)))))
    return cloud.map(lambda batch: batch._with(up=up)) if up else cloud
