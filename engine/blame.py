"""Errors in users' code, with the line that they come from."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path


class ScriptError(Exception):
    """A script, handler or task raised. The message says where, and `__cause__` is the exception."""

    @classmethod
    def blame(cls, culprit: str, error: Exception, hint: str = "") -> ScriptError:
        if isinstance(error, ScriptError):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        outside_engine = [frame for frame in frames if not _is_under(frame, Path(__file__).parent)] or frames
        libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
        own = [frame for frame in outside_engine if not any(_is_under(frame, path) for path in libraries)]
        frame = own[-1] if own else outside_engine[0]
        blamed = cls(f"{culprit} failed at {frame.filename}, line {frame.lineno}: {error!r}" + (hint and f"; {hint}"))
        blamed.__cause__ = error
        return blamed


def _is_under(frame: traceback.FrameSummary, folder: Path) -> bool:
    return Path(frame.filename).is_relative_to(folder)
