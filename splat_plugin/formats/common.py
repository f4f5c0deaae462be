"""What all formats share."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.formats.output import Output
from splat_plugin.formats.sources import Source
from splat_plugin.formats.trees import Tree
from splat_plugin.lazy import LazyCloud
from splat_plugin.progress import Progress

LEAST_LOG_SCALE = -20  # stands for a thickness of zero


class Request(NamedTuple):
    source: Source
    level: int
    progress: Progress
    note: Callable[[str], None]
    """Is told of anything in the file that the cloud will not have."""


class Format(NamedTuple):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Request], LazyCloud]
    writers: Mapping[str, Callable[[LazyCloud, Output], None]] = {}
    """By the end of the file's name."""
    versions: Sequence[int] = ()
    """That can be asked of the writers."""
    habit: str = "-y"
    """The up axis that other programs expect."""
    count_levels: Callable[[Source], list[int]] | None = None
    """For a format with levels of detail: the splats in each, finest first."""
    open_tree: Callable[[Source], Tree | None] | None = None
    """For one that can be streamed."""


def to_bytes(values: Array, step: float, zero: float = 0) -> Array:
    """The nearest codes, where `zero` is the code of 0 and `step` the value of one more."""
    codes = values * np.float32(1 / step)
    codes += np.float32(zero + 0.5)
    return np.asarray(codes.clip(0, 255, out=codes).astype(np.uint8))


def log_scales(scales: Array) -> Array:
    return np.asarray(np.log(np.maximum(scales, np.float32(np.exp(LEAST_LOG_SCALE)))))


def side_by_side(columns: Sequence[Array], kind: type = np.float32) -> Array:
    """(N, len(columns))."""
    return np.stack(columns, axis=1, dtype=kind, casting="unsafe")


def as_records(rows: Array) -> Array:
    """A view with each row as one item. numpy copies those many times faster than short runs of numbers."""
    return rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]


def packed(rows: Array) -> Array:
    """A contiguous copy of a few neighbouring columns of a wide table."""
    return as_records(rows).copy().view(rows.dtype).reshape(rows.shape)
