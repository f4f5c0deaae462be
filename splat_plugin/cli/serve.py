"""Serve a RAD as 3D Tiles, making each tile when it is asked for."""

import argparse
import re
from pathlib import Path

from splat_plugin.cli.globe import add_place_options, place_of
from splat_plugin.cli.loading import tell
from splat_plugin.cli.options import add_up_option
from splat_plugin.formats.errors import naming
from splat_plugin.lod.tiles.on_demand import TilesOnDemand
from splat_plugin.lod.tiles.serving import TileServer
from splat_plugin.lod.tiles.tiling import open_tiling


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="FILE.rad")
    parser.add_argument("--port", type=_port, default=8337, help="0 takes any that is free; default: %(default)s")
    parser.add_argument("--host", default="127.0.0.1", help="all who can reach it can read the scan; default: loopback")
    parser.add_argument(
        "--allow-origin",
        type=_origin,
        action="append",
        default=[],
        metavar="URL",
        help="a site whose pages may read the scan, as those on localhost may",
    )
    add_up_option(parser, None)
    add_place_options(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_tiling(arguments.scan, place_of(arguments), arguments.up) as tiling:
        with naming(str(arguments.scan)):
            tiles = TilesOnDemand(tiling)
        tell(arguments.scan, tiling.losses)
        with naming(f"{arguments.host}, port {arguments.port}"):
            server = TileServer(tiles, arguments.host, arguments.port, arguments.allow_origin)
        with server:
            print(f"Serving {server.url}", flush=True)
            server.serve_forever()


def _port(text: str) -> int:
    if int(text) not in range(1 << 16):
        raise argparse.ArgumentTypeError("must be 0 to 65535")
    return int(text)


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://[-\w.:\[\]]+/?", text):
        raise argparse.ArgumentTypeError("must be a site with no path, such as https://example.org")
    return text.lower().removesuffix("/")
