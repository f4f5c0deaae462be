"""Options that several commands share."""

import argparse
from collections.abc import Iterable
from math import isfinite
from pathlib import Path

from splat_plugin.axes import Up, up_vector
from splat_plugin.formats.sources import INDEX_NAMES

CORNERS = "X0", "Y0", "Z0", "X1", "Y1", "Z1"
SCAN_HELP = "a file, a folder or a URL"


def add_up_option(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--up",
        type=_up,
        default=default,
        help=f"auto, an axis such as +z, or X,Y,Z; default: {default or 'as the file has it'}",
    )


def add_level_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", type=int, help="read one level whole, 0 being the finest; default: stream them")


def add_crop_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--crop", type=float, nargs=6, metavar=CORNERS, help="a box to keep: upright, in the scan's units"
    )


def add_output(parser: argparse.ArgumentParser, name: str, help: str | None = None) -> None:
    parser.add_argument("out", type=Path, metavar=name, help=help)
    parser.add_argument("--force", action="store_true", help="replace it if it exists")


def check_output(arguments: argparse.Namespace, scans: Iterable[str]) -> None:
    """Before any long work."""
    out = arguments.out
    if not (out.parent.parent if out.name == "meta.json" else out.parent).is_dir():
        raise ValueError(f"{out}: its folder does not exist")
    files = [Path(scan, index) for scan in scans for index in ("", *INDEX_NAMES)]
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise ValueError(f"{out}: that is the scan itself, which is never changed")
    if out.exists() and not arguments.force:
        raise ValueError(f"{out}: it exists already; --force replaces it")


def positive(text: str) -> float:
    if not (isfinite(value := float(text)) and value > 0):
        raise argparse.ArgumentTypeError("must be above zero")
    return value


def _up(text: str) -> Up:
    try:
        up: Up = tuple(map(float, text.strip("() ").split(","))) if "," in text else text.strip()
        if text != "auto":
            up_vector(up)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return up
