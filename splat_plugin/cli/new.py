"""Write a starter game into a folder."""

import argparse
import shlex
from pathlib import Path

from splat_plugin.cli.loading import load_level
from splat_plugin.cli.options import SCAN_HELP, add_level_option
from splat_plugin.cli.placement import Placement, add_placement_options
from splat_plugin.formats.sources import is_url
from splat_plugin.lod.stream import Stream

STARTER = Path(__file__).with_name("starter.py")
BUILT_IN_LINE = "scene.spawn(Splats(HOUSE), SplatCollider())"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="it is made if need be")
    parser.add_argument("--scan", help=f"{SCAN_HELP}; default: the built-in scene")
    add_level_option(parser)
    add_placement_options(parser)


def run(arguments: argparse.Namespace) -> None:
    game, text = arguments.folder / "game.py", STARTER.read_text("utf-8")
    if game.is_symlink() or game.exists():
        raise ValueError(f"{game}: it exists already, and is never overwritten")
    if scan := arguments.scan:
        stream = Stream.open(scan) if arguments.level is None else None
        cloud = stream.overview if stream else load_level(scan, arguments.level)
        line = Placement.choose(cloud, arguments, stream).spawn_line(
            scan if is_url(scan) else str(Path(scan).absolute()), arguments.level
        )
        text = text.replace("import HOUSE, ", "import ").replace(BUILT_IN_LINE, line)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with game.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"Wrote {game}. Play it, then edit it while it runs:\n\n    splatwalk run {shlex.quote(str(game))}")
