"""Export a scan's collider as a mesh."""

import argparse

from splat_plugin.cli.loading import load_level, progress_bar
from splat_plugin.cli.options import SCAN_HELP, add_output, check_output
from splat_plugin.cli.placement import Placement, add_placement_options
from splat_plugin.walkable.job import Job
from splat_plugin.walkable.mesh_files import write_glb
from splat_plugin.walkable.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", help=SCAN_HELP)
    add_output(parser, "OUT.glb")
    parser.add_argument("--level", type=int, help="of a streamed SOG; default: the finest of a modest size")
    add_placement_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out.suffix.lower() != ".glb":
        raise ValueError(f"{arguments.out}: its name must end in .glb")
    check_output(arguments, [arguments.scan])
    cloud = load_level(arguments.scan, arguments.level)
    placement = Placement.choose(cloud, arguments)
    recipe = Recipe(cloud, placement.righting, placement.scale * placement.righting, placement.boxes, convex=False)
    with progress_bar("Building the collider") as progress:
        geometry = Job(recipe, progress).result()
    if geometry is None:
        raise ValueError("nothing in the scan is solid enough to collide with")
    write_glb(geometry.vertices, geometry.triangles, recipe.offset, arguments.out)
    print(f"Wrote {len(geometry.triangles):,} triangles, upright and in the scan's units. To use them:")
    print(placement.spawn_line(arguments.scan, arguments.level, mesh=arguments.out))
