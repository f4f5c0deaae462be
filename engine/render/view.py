"""One picture to be drawn: all that a pass needs to know of the camera and the scene."""

from dataclasses import dataclass

import numpy as np

from engine.camera import Camera
from engine.maths import Array, polar_factor
from engine.render.gpu import Gpu


@dataclass(frozen=True, eq=False)
class View:
    gpu: Gpu
    size: tuple[int, int]
    live: bool
    """A frame of the window, which may trade accuracy for time. Otherwise a capture, which waits."""
    transforms: Array
    """The float64 world matrix of each entity, by its `slot`."""
    world_to_view: Array
    """Float64. In view space the camera looks along -z."""
    focal: float
    """Pixels per metre at a depth of one metre, or at any depth if orthographic."""
    orthographic: bool
    near: float
    far: float

    @classmethod
    def of(cls, camera: Camera, transforms: Array, gpu: Gpu, size: tuple[int, int], live: bool) -> "View":
        if camera.far <= camera.near:
            raise ValueError(f"the camera's far ({camera.far}) must be beyond its near ({camera.near})")
        pose = transforms[camera.entity.slot]
        world_to_view = np.eye(4)
        world_to_view[:3, :3] = polar_factor(pose[:3, :3]).T  # a scaled camera sees the same
        world_to_view[:3, 3] = -world_to_view[:3, :3] @ pose[:3, 3]
        focal, orthographic = camera.focal_length(size[1]), camera.ortho_height is not None
        return cls(gpu, size, live, transforms, world_to_view, focal, orthographic, camera.near, camera.far)

    @property
    def eye(self) -> Array:
        return np.asarray(-self.world_to_view[:3, 3] @ self.world_to_view[:3, :3])

    @property
    def projection(self) -> Array:
        """From view space to OpenGL's clip space."""
        near, far = self.near, self.far
        matrix = np.diag([2 * self.focal / self.size[0], 2 * self.focal / self.size[1], 0, 0])
        if self.orthographic:
            matrix[2:, 2:] = [[2 / (near - far), (near + far) / (near - far)], [0, 1]]
        else:
            matrix[2:, 2:] = [[(near + far) / (near - far), 2 * near * far / (near - far)], [-1, 0]]
        return matrix

    @property
    def intrinsics(self) -> Array:
        """OpenCV's matrix, with pixel centres at +0.5."""
        return np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])
