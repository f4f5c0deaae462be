"""An error in a script, put briefly for the window and in full for the terminal."""

import os
from collections.abc import Container
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException

from engine.blame import ScriptError

MOST_PLACES = 4


class Fault:
    def __init__(self, error: BaseException, own_files: Container[Path], folder: Path) -> None:
        cause = error.__cause__ if isinstance(error, ScriptError) and error.__cause__ else error
        self._error, self._cause, self._folder = error, cause, folder
        self._trace = TracebackException.from_exception(cause, lookup_lines=False)
        stack = self._trace.stack
        self._places = [frame for frame in stack if Path(frame.filename) in own_files]
        self._message = str(cause)
        if isinstance(cause, SyntaxError) and cause.filename:
            self._places.append(FrameSummary(cause.filename, cause.lineno, "", line=cause.text or ""))
            self._message = cause.msg
        if self._places:  # what leads up to the user's code is not theirs to mend
            self._trace.stack = StackSummary(stack[stack.index(self._places[0]) :] if self._places[0] in stack else [])
        self.key = type(cause).__name__, *[(frame.filename, frame.lineno) for frame in (self._places or stack)[-1:]]
        """The same each time that one line fails in one way."""

    def brief(self) -> str:
        lines = [f"{type(self._cause).__name__}: {self._message}".removesuffix(": "), ""]
        for frame in self._places[: -MOST_PLACES - 1 : -1]:
            name = frame.filename.removeprefix(f"{self._folder}{os.sep}")
            lines.append(f"{name}, line {frame.lineno}:  {frame.line}")
        return "\n".join(lines).strip()

    def in_full(self) -> str:
        culprit = "" if self._error is self._cause else f"{self._error}\n"
        return "".join(self._trace.format()) + culprit
