"""Say what a scan holds."""

import argparse
import json
from pathlib import Path

from splat_plugin.cli.common import load_scan
from splat_plugin.formats import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path)
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    parser.add_argument("--json", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    format, levels = describe(arguments.scan)
    cloud = load_scan(arguments.scan, arguments.level)
    low, high = cloud.bounds.round(6).tolist()
    facts = {"format": format, "count": len(cloud), "sh_degree": cloud.sh_degree}
    facts |= {"bounds": {"min": low, "max": high}, "up": cloud.up, "dropped": cloud.dropped}
    if levels:
        facts["levels"] = levels
    if arguments.json:
        print(json.dumps(facts))
    else:
        for name, value in (facts | {"bounds": f"{low} to {high}"}).items():
            print(f"{name:10} {value}")
