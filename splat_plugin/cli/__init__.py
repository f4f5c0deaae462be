"""The `splatwalk` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = ("walk", "view", "new", "run", "render", "info", "convert", "lod", "serve", "collider", "clean")


def main(argv: Sequence[str] | None = None) -> int:
    # Or numpy's idle threads spin for a tenth of a second at its import, and after every product.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block this large, it reuses smaller ones, and stops asking the kernel for each afresh.
    bytes(30 << 20)
    try:
        arguments = _parse(list(sys.argv[1:] if argv is None else argv))
        if argv is None:
            gc.freeze()  # or all that was imported is searched for garbage again and again, and at the exit
        arguments.run(arguments)
    except KeyboardInterrupt:
        return 130
    except _explained_errors() as error:
        print(f"splatwalk: {error}", file=sys.stderr)
        return 1
    return 0


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="splatwalk", description="Scan a place, then play in it.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:  # importing all takes 0.3 s
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    if words[:1] == ["run"]:  # what follows the script is its own, and must reach it as it is
        return parser.parse_args(words[:2], argparse.Namespace(own_words=words[2:]))
    # argparse takes "-y" and "-5e5" for options, but no word that has a space in it.
    return parser.parse_args([re.sub(r"^-([xyz]|inf|[\d.][-+\d.,e]*)$", r" \g<0>", word, flags=re.I) for word in words])


def _explained_errors() -> tuple[type[Exception], ...]:
    from engine import GraphicsError, PhysicsError
    from splat_plugin.routes.worker.process import WorkerError

    return ValueError, OSError, GraphicsError, PhysicsError, WorkerError
