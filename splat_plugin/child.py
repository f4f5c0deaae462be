"""Python processes of our own. Each ends when its standard input closes, so none outlives the game."""

import os
import re
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast


class Child:
    def __init__(self, arguments: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        # Apart from the terminal, so that Ctrl-C reaches only the game.
        options: dict[str, Any] = {"pass_fds": descriptors, "start_new_session": True}
        if sys.platform == "win32":
            options = {"creationflags": subprocess.CREATE_NO_WINDOW}
        self.process = subprocess.Popen(
            [sys.executable, "-P", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(),
            **options,
        )
        self.jobs, self.replies = cast("IO[bytes]", self.process.stdin), cast("IO[bytes]", self.process.stdout)
        self.stop = weakref.finalize(self, _end, self.process)


def _environment() -> dict[str, str]:
    own = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # On AMD's Zen 4, numpy sorts six times as fast without AVX-512. Its name for that depends on its version.
    if re.search(r"(?i)family\W+25\b", _processor()) and "NPY_ENABLE_CPU_FEATURES" not in os.environ:
        own["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_SKX AVX512_ICL AVX512_SPR"
    return os.environ | own


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as description:
        return description.read(200)
    return os.environ.get("PROCESSOR_IDENTIFIER", "")  # on Windows


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()
