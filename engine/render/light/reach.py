"""How much of the world gets shadows, where light comes from afar."""

from math import ceil, log2

import numpy as np

from engine.maths import Array
from engine.render.bounds import Balls
from engine.render.view import View

AHEAD = 0.35  # of the cube's side: how far its middle is in front of the camera


def shadowed_cube(view: View, balls: Balls, least_side: float, margin: float) -> tuple[Array, float] | None:
    """The middle and side of a cube ahead, which doubles to hold the nearest mesh within `margin` of the view."""
    casting = balls.cast_shadows & view.sees(balls.centres, balls.radii + margin)
    if not casting.any():
        return None
    ahead = -view.view_to_world[:3, 2]
    nearest = float(((balls.centres[casting] - view.eye) @ ahead - balls.radii[casting]).min())
    extent = view.lens.size[0] / view.lens.focal[0] if view.lens.orthographic else 2 * nearest
    side = least_side * 2 ** ceil(log2(max(extent / least_side, 1)))
    return np.asarray(view.eye + ahead * max(nearest, AHEAD * side)), side
