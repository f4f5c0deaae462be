"""Divides space into boxes that hold about the same number of splats."""

import numpy as np

from engine import Array
from splat_plugin.lazy import LazyCloud

RUNS, RUN = 16, 32  # the sample has so many runs of rows for each region, of this length


class Regions:
    """A balanced k-d tree over a sample. Regions with close numbers are close in space."""

    def __init__(self, cloud: LazyCloud, most_splats: int) -> None:
        self._depth = ((max(cloud.count, 1) - 1) // most_splats).bit_length()
        self.count = 1 << self._depth
        self._axes, self._cuts = np.zeros(self.count, np.intp), np.zeros(self.count, np.float32)
        if not self._depth:
            return
        runs = RUNS * self.count
        starts = ((np.arange(runs) + np.random.default_rng(0).random(runs)) * (cloud.count / runs)).astype(int).tolist()
        sample = np.concatenate([cloud.cut(slice(start, min(start + RUN, cloud.count))).centers for start in starts])
        boxes = {1: sample}
        for box in range(1, self.count):
            points = boxes.pop(box)
            if len(points):
                low, middle, high = np.percentile(points.astype(float), (5, 50, 95), axis=0)
                self._axes[box] = axis = (high - low).argmax()
                self._cuts[box], points = middle[axis], points[points[:, axis].argsort(kind="stable")]
            boxes[2 * box], boxes[2 * box + 1] = np.array_split(points, 2)

    def of(self, centers: Array) -> Array:
        """The region of each. Those that lie on a cut take turns, so even a heap at one point is shared out."""
        boxes, rows, flat = np.ones(len(centers), np.intp), np.arange(len(centers)), centers.ravel()
        firsts = 3 * rows
        for depth in range(self._depth):
            values, cuts = flat.take(firsts + self._axes.take(boxes)), self._cuts.take(boxes)
            is_beyond, ties = values > cuts, np.flatnonzero(values == cuts)
            is_beyond[ties] = ties >> depth & 1
            boxes += boxes
            boxes += is_beyond
        return (boxes - self.count).astype(np.uint16)
