"""The `splatwalk` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence

from engine import GraphicsError, PhysicsError
from splat_plugin.cli import clean, collider, info, render, view, walk
from splat_plugin.routes.worker.process import WorkerError

COMMANDS = {"walk": walk, "view": view, "render": render, "info": info, "collider": collider, "clean": clean}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="splatwalk", description="Scan a place, then play in it.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    words = list(sys.argv[1:] if argv is None else argv)
    while "--up" in words[:-1]:  # argparse would take the "-y" of "--up -y" for an option
        at = words.index("--up")
        words[at : at + 2] = [f"--up={words[at + 1]}"]
    arguments = parser.parse_args(words)
    try:
        COMMANDS[arguments.command].run(arguments)
    except (ValueError, OSError, GraphicsError, PhysicsError, WorkerError) as error:
        print(f"splatwalk: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
