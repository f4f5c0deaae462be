"""Estimates how many metres a scan's unit is. Photographs do not say, so this can only catch what is far off."""

from typing import NamedTuple

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud, sample
from splat_plugin.survey.patches import gather
from splat_plugin.survey.storey import Storey

ROOM_HEIGHTS, USUAL_ROOM = (2.0, 6.0), 2.6
WIDTHS, USUAL_WIDTH = (0.25, 250.0), 12.0
COARSEST_SPLAT = 0.45  # metres; no one keeps a scan whose typical splat is wider
ROOM_PLAN = 0.7  # a room is at least this wide for its height; the hollow inside of an object need not be


class Scale(NamedTuple):
    factor: float
    reason: str


def estimate_scale(cloud: SplatCloud, up: Array, thinning: float = 1) -> Scale:
    """Each splat stands for `thinning` of the scan's, which may so be wider, and has finer ones than these."""
    patches = gather(cloud)
    if patches is None:
        return Scale(1, "there are too few splats to judge by")
    storey = Storey(patches, up)
    middle = np.median(patches.bulk, axis=0)
    width = 2 * float(np.percentile(np.linalg.norm(patches.bulk - middle, axis=1), 90))
    if storey.enclosed > 0.5 and patches.weights @ patches.level_with(up) > 0.15 * patches.weights.sum():
        height = float(np.median(storey.ceilings - storey.floors))
        if ROOM_HEIGHTS[0] <= height <= ROOM_HEIGHTS[1]:
            return Scale(1, f"its rooms are {height:.1f} high, which looks like metres")
        if width > ROOM_PLAN * height:
            return Scale(_rounded(USUAL_ROOM / height), f"its rooms are {height:.3g} high, taken to be {USUAL_ROOM} m")
    typical, leeway = np.median(np.median(sample(cloud.scales), axis=1)), np.sqrt(max(thinning, 1))
    if WIDTHS[0] <= width <= WIDTHS[1] * leeway and typical <= COARSEST_SPLAT * leeway:
        return Scale(1, f"it is {width:.3g} across, which may well be metres")
    return Scale(_rounded(USUAL_WIDTH / width), f"it is {width:.3g} across, taken to be {USUAL_WIDTH:.0f} m")


def _rounded(factor: float) -> float:
    return float(f"{factor:.3g}")
