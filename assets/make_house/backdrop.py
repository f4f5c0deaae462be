"""The sky and the hills: a dome of large splats whose colour is not lit."""

import numpy as np

from assets.make_house.materials import noise
from assets.make_house.parts import Patches, linear, unit
from engine import Array

RADIUS, COUNT = 150, 16_000


def dome() -> Patches:
    turns = np.arange(COUNT)
    up, around = 1 - 2 * (turns + 0.5) / COUNT, turns * np.pi * (3 - np.sqrt(5))
    outward = np.column_stack([np.sqrt(1 - up**2) * np.cos(around), up, np.sqrt(1 - up**2) * np.sin(around)])
    height = up[:, None]
    color = _blend(linear("#d5e6f2"), linear("#3f83d8"), np.sqrt(height.clip(0)))
    aloft = outward / (height.clip(0) + 0.25) * (1, 0, 1)
    color = _blend(color, linear("#ffffff"), 2.2 * (noise(aloft, 0.6) + 0.45 * noise(aloft, 0.2)) - 0.35)
    for summit, size, shade in (0.09, 0.3, "#8fa9bd"), (0.03, 0.2, "#6f8f62"):
        color = _blend(color, linear(shade), (summit + 0.07 * noise(outward * (1, 0, 1), size) - height) * 60)
    sigmas = np.full((COUNT, 2), 0.9 * RADIUS * np.sqrt(4 * np.pi / COUNT))
    return Patches(RADIUS * outward, -outward, unit(np.cross(outward, (0, 1, 0))), sigmas, color, np.zeros(COUNT))


def _blend(first: Array, second: Array, share: Array) -> Array:
    return np.asarray(first + (second - first) * share.clip(0, 1))
