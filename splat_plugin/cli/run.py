"""Play a game script, and reload it whenever it is saved."""

import argparse

import engine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="a Python file that makes an App and runs it")
    parser.add_argument("args", nargs="*", help="for the script, as its sys.argv")


def run(arguments: argparse.Namespace) -> None:
    engine.run_live(arguments.script, arguments.own_words)
