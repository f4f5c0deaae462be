"""Makes a new cloud with a turn and a scale built in."""

import numpy as np

from engine import Array
from splat_plugin import sh
from splat_plugin.axes import Up
from splat_plugin.cloud import SplatCloud


def baked(cloud: SplatCloud, rows: Array, turn: Array, scale: float, up: Up) -> SplatCloud:
    """Some rows of a cloud, under a 3 x 3 rotation and a scale. `up` is that of the result."""
    from scipy.spatial.transform import Rotation  # slow to import

    x, y, z, w = Rotation.from_matrix(turn).as_quat()
    product = np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]], np.float32)
    return SplatCloud(
        cloud.centers[rows] @ (scale * turn.T).astype(np.float32),
        cloud.scales[rows] * np.float32(scale),
        cloud.rotations[rows] @ product,
        cloud.opacities[rows],
        sh=sh.turned(cloud.sh[rows], turn),
        up=up,
        origin=scale * turn @ cloud.origin,
        copy=False,
    )
