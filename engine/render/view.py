"""One picture to be drawn: all that a pass needs to know of the camera and the scene."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from math import hypot, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pyglm import glm

from engine.camera import Camera
from engine.entity import Entity
from engine.maths import Array, Numbers
from engine.render.gpu import Gpu
from engine.render.poses import rigid_and_inverse
from engine.render.target import Span, Target

if TYPE_CHECKING:
    from engine.plugin import Plugin


class Lens(NamedTuple):
    """How a view projects onto its pixels."""

    size: tuple[int, int]
    focal: tuple[float, float]
    """Across and up: pixels per metre at a depth of one metre, or at any depth if orthographic."""
    shift: tuple[float, float]
    """Where the view axis meets the picture, in pixels right and up from its middle."""
    orthographic: bool
    near: float
    far: float

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int], intrinsics: Numbers | None = None) -> Lens:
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
    def rays(self) -> Array:
        """Two matrices for a pixel's x, y, 1, from the bottom left: to its point at no depth, and its step a metre."""
        (width, height), (fx, fy), (right, up) = self.size, self.focal, self.shift
        rays = np.zeros((2, 3, 3))
        across = [[1 / fx, 0, -(width / 2 + right) / fx], [0, 1 / fy, -(height / 2 + up) / fy]]
        rays[int(not self.orthographic), :2], rays[1, 2, 2] = across, -1
        return rays

    def planes(self, margin: float = 0) -> Array:
        """(6, 4): what is in view, or within `margin` pixels of it, is in front of them all."""
        rows = []
        for axis, (side, shift, focal) in enumerate(zip(self.size, self.shift, self.focal, strict=True)):
            for sign in 1, -1:
                reach = (side / 2 + margin + sign * shift) / focal
                normal = sign * (axis == 0), sign * (axis == 1)
                length = hypot(1, reach)
                rows.append((*normal, 0, reach) if self.orthographic else [x / length for x in (*normal, -reach, 0)])
        return np.array([*rows, (0, 0, -1, -self.near), (0, 0, 1, self.far)])

    @property
    def intrinsics(self) -> Array:
        """OpenCV's matrix, with pixel centres at +0.5."""
        (width, height), (fx, fy), (right, up) = self.size, self.focal, self.shift
        return np.array([[fx, 0, width / 2 + right], [0, fy, height / 2 - up], [0, 0, 1]])


class Light(NamedTuple):
    """What a shader needs for `relit`, from `lighting.glsl`. All is empty where no light, fog or exposure is in use."""

    defines: dict[str, bool]
    uniforms: dict[str, Any]
    key: Hashable
    """Is equal for as long as the uniforms, and the textures among them, are."""


NO_LIGHT, PLAIN_CAMERA = Light({}, {}, None), Camera()


class View(NamedTuple):
    """One picture to draw: of the window, a capture, a probe, a mirror or a shadow."""

    gpu: Gpu
    lens: Lens
    live: bool
    """A frame of the window, which may trade accuracy for time. Otherwise a capture, which waits."""
    transforms: Array
    """The float64 world matrix of each entity, by its `slot`."""
    view_to_world: Array
    world_to_view: Array
    """Float64, and with no scale. In view space the camera looks along -z."""
    target: Target
    camera: Camera = PLAIN_CAMERA
    """For its exposure and focus. The lens and the pose need not be its own."""
    light: Light = NO_LIGHT
    is_aside: bool = False
    """It is drawn for another view: into a mirror, a feed, a probe or a shadow map."""
    is_rough: bool = False
    """It is for a probe or a shadow. Fine detail does not matter, but it must not be out of date."""
    singled_out: tuple[Entity, ...] = ()
    """To find out whose a pixel is: these are to be drawn pure red, green and blue, and all others black."""

    @property
    def eye(self) -> Array:
        return self.view_to_world[:3, 3]

    @property
    def is_mirrored(self) -> bool:
        return glm.determinant(glm.dmat3(*self.world_to_view[:3, :3].ravel().tolist())) < 0

    def moved(self, pose: Array, lens: Lens, target: Target, is_rough: bool = False) -> View:
        """Another view of the same moment."""
        matrices = rigid_and_inverse(pose)
        return View(self.gpu, lens, self.live, self.transforms, *matrices, target, is_aside=True, is_rough=is_rough)

    def sees(self, centres: Array, radii: Array) -> Array:
        """For each ball in the world, whether some of it may be in view."""
        planes = self.lens.planes() @ self.world_to_view
        return np.asarray((planes[:, :3] @ centres.T + planes[:, 3:]).min(axis=0) >= -radii)

    def draw_opaque(self, plugins: Iterable[Plugin]) -> None:
        for plugin in plugins:
            if plugin.has_opaque():
                plugin.draw_opaque(self)

    def draw(self, plugins: Iterable[Plugin]) -> None:
        """Have them blend into the veil all that the opaque meshes do not hide."""
        for plugin in plugins:
            if plugin.prepare(self):
                plugin.draw(self, Span(self.target))
