"""Components that are drawn as triangles."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from engine.color import Color, rgba
from engine.component import Component, Setting
from engine.geometry import Geometry, unit_box, unit_cylinder, unit_sphere
from engine.maths import Array, Numbers, Triple, per_axis, positive
from engine.physics.shape import Shape

Picture: TypeAlias = str | PathLike[str] | Image.Image | Array

# Meshes that name one file share its pixels, and so one draw.
_opened: WeakValueDictionary[tuple[Path, int], Image.Image] = WeakValueDictionary()


def _image(picture: Picture | None, name: str) -> Image.Image | None:
    if picture is None or isinstance(picture, Image.Image):
        return picture
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8:
            raise ValueError(f"a {name} array must be uint8, not {picture.dtype}")
        return Image.fromarray(picture)
    path = Path(picture).resolve()
    key = path, path.stat().st_mtime_ns
    if (image := _opened.get(key)) is None:
        with Image.open(path) as file:
            image = _opened[key] = ImageOps.exif_transpose(file)
    return image


def _extent(size: float | Numbers, name: str) -> Triple:
    x, y, z = (positive(side, name) for side in per_axis(size, name))
    return x, y, z


class Drawable(Component):
    """What all meshes have. `texture` multiplies `color`; an `unlit` mesh shows exactly that."""

    color = Setting(rgba)
    texture = Setting(_image)
    unlit = Setting(lambda value, name: bool(value))
    wireframe = Setting(lambda value, name: bool(value))
    visible = Setting(lambda value, name: bool(value))

    def __init__(self, geometry: Geometry, color: Color, texture: Picture | None, unlit: bool) -> None:
        self._geometry = geometry
        self.color, self.texture, self.unlit, self.visible, self.wireframe = color, texture, unlit, True, False

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @property
    def extent(self) -> Triple:
        """What the geometry is multiplied by along each axis."""
        return 1, 1, 1

    def shape(self) -> Shape:
        """What a `Body` on the same entity collides as."""
        return Shape(self._geometry, self.extent)

    def attached(self) -> None:
        self.changed("shape")

    def changed(self, setting: str) -> None:
        self.app.meshes.put(self)
        if setting not in {"color", "texture", "unlit", "visible", "wireframe"}:
            self.app.physics.reshape(self.entity)

    def detached(self) -> None:
        self.app.meshes.drop(self)
        self.app.physics.reshape(self.entity)


class Mesh(Drawable):
    """Triangles from arrays: (N, 3) vertices, (M, 3) vertex numbers, and per vertex a normal and u, v."""

    def __init__(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike,
        color: Color = "white",
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        texture: Picture | None = None,
        unlit: bool = False,
    ) -> None:
        super().__init__(Geometry(vertices, triangles, normals, uvs), color, texture, unlit)


class Box(Drawable):
    """`size` is the full extent: one number, or one for each axis."""

    size = Setting(_extent)

    def __init__(
        self,
        size: float | Numbers = 1,
        color: Color = "white",
        *,
        texture: Picture | None = None,
        unlit: bool = False,
    ) -> None:
        super().__init__(unit_box(), color, texture, unlit)
        self.size = size

    @property
    def extent(self) -> Triple:
        return self.size


class Sphere(Drawable):
    radius = Setting(positive)

    def __init__(
        self, radius: float = 0.5, color: Color = "white", *, texture: Picture | None = None, unlit: bool = False
    ) -> None:
        super().__init__(unit_sphere(), color, texture, unlit)
        self.radius = radius

    @property
    def extent(self) -> Triple:
        return (2 * self.radius,) * 3


class Cylinder(Drawable):
    """Upright, and centred on its entity."""

    radius = Setting(positive)
    height = Setting(positive)

    def __init__(
        self,
        radius: float = 0.5,
        height: float = 1,
        color: Color = "white",
        *,
        texture: Picture | None = None,
        unlit: bool = False,
    ) -> None:
        super().__init__(unit_cylinder(), color, texture, unlit)
        self.radius, self.height = radius, height

    @property
    def extent(self) -> Triple:
        return 2 * self.radius, self.height, 2 * self.radius
