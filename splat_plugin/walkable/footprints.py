"""Each splat as the flat patch of surface that it stands for."""

import numpy as np

from engine import Array, rotation_matrices
from splat_plugin.cloud import SplatCloud


class Footprints:
    def __init__(self, cloud: SplatCloud, rows: Array, linear: Array) -> None:
        """Of some of a cloud's rows, in the units that the 3 x 3 matrix `linear` takes it to."""
        self._cloud, self._rows, self._linear = cloud, rows, linear.astype(np.float32)
        x, y, z = cloud.scales.take(rows, axis=0).T * np.float32(np.cbrt(abs(np.linalg.det(linear))))
        longest, shortest = np.maximum(np.maximum(x, y), z), np.minimum(np.minimum(x, y), z)
        self.widths = np.maximum(x + y + z - longest - shortest, 0)
        """The middle one of the three standard deviations."""
        self.areas = 2 * np.pi * longest * self.widths
        # Faint splats hover in front of surfaces, so they count for less. A thick splat is haze.
        self.opacities = np.minimum(cloud.opacities[rows], 1) ** 2 / np.maximum(1, shortest)
        self.layers = self.opacities * np.minimum(self.areas, 1)
        """How much of one unit square it covers."""

    def axes(self, some: Array) -> Array:
        """(N, 3, 2): the two longest axes, each one standard deviation long."""
        rows = self._rows[some]
        scales = self._cloud.scales[rows]
        axes = self._linear @ (rotation_matrices(self._cloud.rotations[rows]) * scales[:, None])
        return np.take_along_axis(axes, np.argsort(-scales, axis=1)[:, None, :2], axis=2)
