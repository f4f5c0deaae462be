"""Give scans levels of detail, so that they stream. If it is interrupted, run it again to go on."""

import argparse
from contextlib import ExitStack

from splat_plugin.cli.loading import progress_bar, reading, tell
from splat_plugin.cli.options import SCAN_HELP, add_output, add_up_option, check_output
from splat_plugin.formats import Scan
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.lod.building import METHODS, build_tree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scans", nargs="+", metavar="IN", help=f"{SCAN_HELP}; several are merged")
    add_output(parser, "OUT", "ends in .rad")
    parser.add_argument("--method", choices=METHODS, default="quick", help="best is slower, and looks better")
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    add_up_option(parser, None)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.suffix.lower() != ".rad":
        raise ValueError(f"{out}: its name must end in .rad")
    check_output(arguments, arguments.scans)
    with ExitStack() as open_scans:
        scans = [open_scans.enter_context(reading(location)) for location in arguments.scans]
        has_levels = any(scan.levels for scan in scans)
        levels = [arguments.level if scan.levels or not has_levels else 0 for scan in scans]
        cloud = chained([_upright(scan, level, arguments) for scan, level in zip(scans, levels, strict=True)])
        with progress_bar(f"Building {out.name}") as progress:
            output = build_tree(cloud, out, arguments.method, progress)
    tell(out, output.losses)
    print(f"Wrote {output.count:,} splats to {out}")


def _upright(scan: Scan, level: int, arguments: argparse.Namespace) -> LazyCloud:
    cloud, up = scan.read(level), arguments.up
    if up == "auto":
        from splat_plugin.survey.up import find_up

        up = tuple(find_up(cloud.whole()))
    return cloud.map(lambda batch: batch._with(up=up)) if up else cloud
