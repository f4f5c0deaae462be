"""The options that put a tileset on the globe."""

import argparse

from splat_plugin.lod.tiles.place import Place


def add_place_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("3D Tiles", "Where on the globe the scan's origin is.")
    group.add_argument(
        "--place", type=float, nargs=3, metavar=("LAT", "LON", "HEIGHT"), help="degrees, and metres above the ellipsoid"
    )
    group.add_argument("--heading", type=float, help="of the upright scan's -z, in degrees clockwise from north")


def place_of(arguments: argparse.Namespace) -> Place | None:
    if arguments.place:
        latitude, longitude, height = arguments.place
        return Place(latitude, longitude, height, arguments.heading or 0)
    if arguments.heading is not None:
        raise ValueError("--heading needs --place")
    return None
