"""One picture to be drawn: all that a pass needs to know of the camera and the scene."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from engine.camera import Camera
from engine.entity import Entity
from engine.maths import Array, Numbers
from engine.render.gpu import Gpu


class Lens(NamedTuple):
    size: tuple[int, int]
    focal: tuple[float, float]
    """Across and up: pixels per metre at a depth of one metre, or at any depth if orthographic."""
    shift: tuple[float, float]
    """Where the view axis meets the picture, in pixels right and up from its middle."""
    orthographic: bool
    near: float
    far: float

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int], intrinsics: Numbers | None = None) -> "Lens":
        near, far = camera.near, camera.far
        if far <= near:
            raise ValueError(f"the camera's far ({far}) must be beyond its near ({near})")
        orthographic = camera.ortho_height is not None
        if intrinsics is None:
            focal = camera.focal_length(size[1])
            return cls(size, (focal, focal), (0, 0), orthographic, near, far)
        matrix = np.asarray(intrinsics, float)
        if matrix.shape == (3, 3):
            (fx, skew, cx), (zero, fy, cy), last = matrix.tolist()
            if isfinite(fx + fy + cx + cy) and min(fx, fy) > 0 and skew == zero == 0 and last == [0, 0, 1]:
                return cls(size, (fx, fy), (cx - size[0] / 2, size[1] / 2 - cy), orthographic, near, far)
        raise ValueError(f"intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], not {matrix.tolist()}")

    @property
    def projection(self) -> Array:
        """From view space to OpenGL's clip space."""
        near, far, half_size = self.near, self.far, np.divide(self.size, 2)
        matrix = np.diag([*self.focal / half_size, 0, 0])
        if self.orthographic:
            matrix[2:, 2:] = [[2 / (near - far), (near + far) / (near - far)], [0, 1]]
        else:
            matrix[2:, 2:] = [[(near + far) / (near - far), 2 * near * far / (near - far)], [-1, 0]]
        matrix[:2] += np.outer(self.shift / half_size, matrix[3])
        return matrix

    @property
    def intrinsics(self) -> Array:
        """OpenCV's matrix, with pixel centres at +0.5."""
        (width, height), (fx, fy), (right, up) = self.size, self.focal, self.shift
        return np.array([[fx, 0, width / 2 + right], [0, fy, height / 2 - up], [0, 0, 1]])


class View(NamedTuple):
    gpu: Gpu
    lens: Lens
    live: bool
    """A frame of the window, which may trade accuracy for time. Otherwise a capture, which waits."""
    transforms: Array
    """The float64 world matrix of each entity, by its `slot`."""
    view_to_world: Array
    world_to_view: Array
    """Float64, and with no scale. In view space the camera looks along -z."""
    singled_out: tuple[Entity, ...] = ()
    """To find out whose a pixel is: these are to be drawn pure red, green and blue, and all others black."""

    @property
    def eye(self) -> Array:
        return self.view_to_world[:3, 3]
