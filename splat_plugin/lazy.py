"""Clouds that are decoded a batch at a time, within the processor's cache, and need never be whole in memory."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from splat_plugin.cloud import COLUMNS, SplatCloud
from splat_plugin.progress import Progress, silent
from splat_plugin.threads import in_threads

BATCH = 1 << 14


def batches(count: int, progress: Progress = silent) -> Iterator[slice]:
    for start in range(0, count, BATCH):
        yield slice(start, end := min(start + BATCH, count))
        progress(end / count)


class LazyCloud:
    def __init__(self, count: int, cut: Callable[[slice], SplatCloud]) -> None:
        """`cut` makes any run of the rows, on any thread, and may leave some out.

        All that it makes have the same up, origin, training and SH degree.
        """
        self.count, self.cut = count, cut

    def in_batches(self, progress: Progress) -> Iterator[SplatCloud]:
        return map(self.cut, batches(self.count, progress))

    @property
    def empty(self) -> SplatCloud:
        """No splats, but all that they have in common."""
        return self.cut(slice(0, 0))

    def map(self, change: Callable[[SplatCloud], SplatCloud]) -> LazyCloud:
        return LazyCloud(self.count, lambda rows: change(self.cut(rows)))

    def whole(self, progress: Progress = silent) -> SplatCloud:
        empty = self.empty
        columns = {name: np.empty((self.count, *getattr(empty, name).shape[1:]), np.float32) for name in COLUMNS}

        def fill(rows: slice) -> tuple[slice, int]:
            batch = self.cut(rows)
            filled = slice(rows.start, rows.start + len(batch))
            for name, column in columns.items():
                column[filled] = getattr(batch, name)
            return filled, batch.dropped

        end, dropped = 0, empty.dropped
        for filled, flawed in in_threads(fill, list(batches(self.count)), progress):
            start, end, dropped = end, end + filled.stop - filled.start, dropped + flawed
            if start < filled.start:
                for column in columns.values():
                    column[start:end] = column[filled]
        kept = {name: column[:end] if 2 * end > self.count else column[:end].copy() for name, column in columns.items()}
        return empty._with(**kept, dropped=dropped)


class HeldCloud(LazyCloud):
    """One that is in memory already."""

    def __init__(self, cloud: SplatCloud) -> None:
        super().__init__(len(cloud), lambda rows: cloud[rows]._with(dropped=cloud.dropped * (rows.stop == len(cloud))))
        self._cloud = cloud

    def map(self, change: Callable[[SplatCloud], SplatCloud]) -> LazyCloud:
        return HeldCloud(change(self._cloud))

    def whole(self, progress: Progress = silent) -> SplatCloud:
        return self._cloud


def chained(clouds: Sequence[LazyCloud]) -> LazyCloud:
    """One after another, as `SplatCloud.merged` joins them."""
    if len(clouds) == 1:
        return clouds[0]
    empty = SplatCloud.merged(*(cloud.empty for cloud in clouds))._with(dropped=0)
    starts = [0, *accumulate(cloud.count for cloud in clouds)]

    def cut(rows: slice) -> SplatCloud:
        within = range(bisect_right(starts, rows.start) - 1, bisect_left(starts, rows.stop))
        runs = [(i, max(rows.start, starts[i]), min(rows.stop, starts[i + 1])) for i in within]
        return empty.merged(*(clouds[i].cut(slice(first - starts[i], end - starts[i])) for i, first, end in runs))

    return LazyCloud(starts[-1], cut)
