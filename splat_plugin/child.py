"""Python processes of our own. Each ends when its standard input closes, so none outlives the game."""

import os
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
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
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            **options,
        )
        self.jobs, self.replies = cast("IO[bytes]", self.process.stdin), cast("IO[bytes]", self.process.stdout)
        self.stop = weakref.finalize(self, _end, self.process)


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()
