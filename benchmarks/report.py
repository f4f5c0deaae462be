"""The table that the benchmarks fill, and their way of running other programs."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent


class Row(NamedTuple):
    what: str
    figures: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"| {self.what} | {self.figures} | {self.result} | {self.target}{'' if self.met else ': MISSED'} |"


HEADER = "| What | Measured | Result | Target |\n|---|---|---|---|"


def last_json(*command: object, cwd: Path = ROOT) -> Any:
    """Run a program, and parse the last line of JSON that it prints."""
    result = subprocess.run(list(map(str, command)), cwd=cwd, text=True, capture_output=True)
    lines = [line for line in result.stdout.splitlines() if line.startswith("{")]
    if not lines:
        sys.exit(f"{command} gave no figures:\n{result.stdout}{result.stderr}")
    return json.loads(lines[-1])
