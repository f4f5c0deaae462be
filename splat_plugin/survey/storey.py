"""The floor and the ceiling of a scan, as seen along some axis."""

import numpy as np

from engine import Array
from splat_plugin import voxels
from splat_plugin.axes import righting_matrix
from splat_plugin.survey.patches import Patches


class Storey:
    """From the tallest empty stretch in each thin upright column of the scan."""

    def __init__(self, patches: Patches, up: Array) -> None:
        points = patches.bulk @ righting_matrix(up)[:3, :3].T
        self.heights = points[:, 1]
        self.bottom, self.middle, self.top = np.percentile(self.heights, [2, 50, 98])
        cells = voxels.keys_of(np.floor((points - points[0]) / (patches.size / 2)).astype(np.int64))
        keys, sums = voxels.summed(cells, np.column_stack([self.heights, np.ones(len(points))]))
        levels, columns = sums[:, 0] / sums[:, 1], keys >> voxels.BITS
        gaps = np.append(np.diff(levels) * (np.diff(columns) == 0), 0)
        tallest = np.lexsort((gaps, columns))[np.flatnonzero(np.diff(columns, append=-1))]
        rooms = tallest[gaps[tallest] > 0.4 * (self.top - self.bottom)]
        self.enclosed = float(np.clip((len(rooms) / len(tallest) - 0.2) / 0.3, 0, 1))
        """From 0 in the open to 1 where most of the scan is under a ceiling."""
        self.floors, self.ceilings = levels[rooms], levels[rooms] + gaps[rooms]

    def standing_side(self) -> float:
        """Above zero if this way is up, below if it is down; 0.25 either way is a clear answer."""
        # In the open, the ground has most of the splats, and all else is on one side of it.
        skew = float((self.top + self.bottom - 2 * self.middle) / max(self.top - self.bottom, 1e-30))
        if not self.enclosed:
            return skew
        # Indoors, furniture rises further from the floor than beams and lamps hang, and has more detail.
        floor, ceiling = np.percentile(self.floors, 20), np.percentile(self.ceilings, 80)
        deep = 0.22 * (ceiling - floor)
        furnished = np.mean(self.floors > floor + deep) - np.mean(self.ceilings < ceiling - deep)
        low, between, high = np.histogram((self.heights - floor) / (ceiling - floor), [0.08, 0.4, 0.6, 0.92])[0]
        indoors = 3 * furnished + 1.5 * (low - high) / max(low + between + high, 1)
        return float(skew + self.enclosed * (indoors - 0.6 * skew))
