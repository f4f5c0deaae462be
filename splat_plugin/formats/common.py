"""What all readers share. A reader raises `ValueError` with the cause, and `load` adds the file's name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud

Progress: TypeAlias = Callable[[float], None]
"""Is told the share of the work that is done, from 0 to 1."""

TRAINED_UP = "-y"  # trainers keep the frame of their cameras, whose y points down
WXYZ_TO_XYZW = [1, 2, 3, 0]


class ScanError(ValueError):
    """A file that cannot be read. The message names it and the cause."""


@dataclass(frozen=True)
class Request:
    path: Path
    level: int
    progress: Progress


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Path, bytes], bool]
    """Is given the path and the file's first bytes."""
    read: Callable[[Request], SplatCloud]
    count_levels: Callable[[Path], list[int]] | None = None
    """For a format with levels of detail: the splats in each, finest first."""


def sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-logits)))
