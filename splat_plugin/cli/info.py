"""Say what a scan holds."""

import argparse
import json

from splat_plugin.cli.loading import reading
from splat_plugin.cli.options import SCAN_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", help=SCAN_HELP)
    parser.add_argument("--level", type=int, default=0, help="of a streamed SOG")
    parser.add_argument("--json", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    with reading(arguments.scan) as scan:
        cloud = scan.load(arguments.level)
    low, high = cloud.bounds.round(6).tolist()
    facts = {"format": scan.format.name, "count": len(cloud), "sh_degree": cloud.sh_degree}
    facts |= {"bounds": {"min": low, "max": high}, "up": cloud.up, "training": cloud.training, "dropped": cloud.dropped}
    if scan.levels:
        facts["levels"] = scan.levels
    if arguments.json:
        print(json.dumps(facts))
    else:
        for name, value in (facts | {"bounds": f"{low} to {high}"}).items():
            print(f"{name:10} {value}")
