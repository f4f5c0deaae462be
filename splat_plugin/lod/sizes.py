"""How large a splat is taken to be, as Spark reckons it."""

import numpy as np

from engine import Array
from splat_plugin.sh import SH_CONSTANT

USUAL_DEVIATION = 0.04  # of colour, among a node's leaves
WORTHS = np.array([1, *((np.arange(255) / 500 / USUAL_DEVIATION) ** 0.3).clip(0.5)], np.float32)
"""By the code of its contrast, what opening a node is worth. One of a single colour still has an outline."""


def core_reach(opacities: Array) -> Array:
    """1 up to an opacity of 1. Beyond, a splat stands for several layers, and this grows with its solid core."""
    return np.asarray(np.sqrt(1 + np.float32(np.e) * np.log(np.maximum(opacities, 1))))


def drawn_sizes(scales: Array, opacities: Array) -> Array:
    """A node is opened when this covers too many pixels."""
    return np.asarray(scales @ np.full(3, 2 / 3, np.float32) * (0.3 + 0.7 * core_reach(opacities)))


def hint_codes(crowds: Array, variances: Array) -> Array:
    """(2, N) bytes for merged nodes: their crowds, as `splat.glsl` reads them, and their contrasts. Zero is unknown."""
    deviations = SH_CONSTANT * np.sqrt(variances / 3)
    codes = 12 * np.log2(np.maximum(crowds, 1e-9)) + 49, 1 + 500 * deviations
    return np.asarray(np.rint(codes).clip(1, 255).astype(np.uint8))


def hidden_areas(scales: Array, opacities: Array) -> Array:
    """About how much each splat hides, seen from any side. The scales are (3, N)."""
    a, b, c = scales
    return np.asarray(
        np.float32(np.pi) * np.sqrt((a * b) ** 2 + (c * a) ** 2 + (c * b) ** 2) * np.minimum(opacities, 2)
    )
