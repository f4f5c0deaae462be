"""Nodes as the rows of one float32 table, which is quick to shuffle and to keep on disk."""

from collections.abc import Sequence

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats.common import as_records

CENTER, SCALES, ROTATION, OPACITY, SH = slice(0, 3), slice(3, 6), slice(6, 10), 10, slice(13, -2)
CROWD, VARIANCE = 11, 12
"""Of a node's leaves: the sum of their opacities, and the variance of their constant SH."""


def rows_of(cloud: SplatCloud) -> Array:
    """As leaves."""
    sh = cloud.sh.reshape(len(cloud), 3 * cloud.sh.shape[1])
    rows = np.zeros((len(cloud), SH.start + sh.shape[1] - SH.stop), np.float32)
    for place, column in (CENTER, cloud.centers), (SCALES, cloud.scales), (ROTATION, cloud.rotations), (SH, sh):
        as_records(rows[:, place])[:] = as_records(np.ascontiguousarray(column))
    rows[:, OPACITY] = rows[:, CROWD] = cloud.opacities
    return rows


def links(rows: Array) -> Array:
    """A view, (2, N): where each row's children start, and how many they are."""
    return rows.view(np.uint32).T[SH.stop :]


def planes(tables: Sequence[Array]) -> Array:
    """Their columns, each in one piece. A few rows at a time, so that they stay in the processor's cache."""
    columns = np.empty((tables[0].shape[1], sum(map(len, tables))), tables[0].dtype)
    pieces = [table[start : start + 512] for table in tables for start in range(0, len(table), 512)]
    return np.concatenate([piece.T for piece in pieces], axis=1, out=columns) if pieces else columns
