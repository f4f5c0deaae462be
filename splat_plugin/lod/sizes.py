"""How large a splat is taken to be, as Spark reckons it."""

import numpy as np

from engine import Array


def core_reach(opacities: Array) -> Array:
    """1 up to an opacity of 1. Beyond, a splat stands for several layers, and this grows with its solid core."""
    return np.asarray(np.sqrt(1 + np.float32(np.e) * np.log(np.maximum(opacities, 1))))


def drawn_sizes(scales: Array, opacities: Array) -> Array:
    """A node is opened when this covers too many pixels."""
    return np.asarray(scales @ np.full(3, 2 / 3, np.float32) * (0.3 + 0.7 * core_reach(opacities)))
