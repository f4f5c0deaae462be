"""Components that are drawn as triangles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Unpack

from numpy.typing import ArrayLike
from PIL import Image

from engine.color import Color, rgba
from engine.component import Component, Setting
from engine.feeds import Feed
from engine.geometry import Geometry, unit_box, unit_cylinder, unit_sphere
from engine.material import Material, Picture, Texture, open_picture
from engine.maths import Array, Numbers, Triple, flag, per_axis, positive, share
from engine.physics.shape import Shape

if TYPE_CHECKING:
    from engine.entity import Entity

BALL_ROUGHNESS = 0.35


def _texture(picture: Picture | Texture | Feed | None, name: str) -> Image.Image | Texture | Feed | None:
    return picture if isinstance(picture, Texture | Feed | None) else open_picture(picture, name)


def _material(material: Material | None, name: str) -> Material | None:
    if not isinstance(material, Material | None):
        raise TypeError(f"{name} must be a Material, not {material!r}")
    return material


def _extent(size: float | Numbers, name: str) -> Triple:
    x, y, z = (positive(side, name) for side in per_axis(size, name))
    return x, y, z


class Look(TypedDict, total=False):
    """The keywords that every mesh takes."""

    texture: Picture | Texture | Feed | None
    metallic: float
    roughness: float
    emissive: Color
    material: Material | None
    unlit: bool
    shadows: bool


class Skin(NamedTuple):
    joints: Sequence[Entity]
    inverse_binds: Array
    """(joints, 4, 4), from the geometry to each joint. Copies of a mesh that share this array are one draw."""


class Drawable(Component):
    """What all meshes have. `texture` multiplies `color`; an `unlit` mesh shows exactly that, and casts no shadow."""

    color = Setting(rgba)
    texture = Setting(_texture)
    metallic = Setting(share)
    roughness = Setting(share)
    emissive = Setting(rgba)
    material = Setting(_material)
    unlit = Setting(flag)
    shadows = Setting(flag)
    wireframe = Setting(flag)
    visible = Setting(flag)

    skin: Skin | None = None
    """If set before it is attached, the joints place its vertices, in place of its own entity."""

    def __init__(
        self,
        geometry: Geometry,
        color: Color,
        *,
        texture: Picture | Texture | Feed | None = None,
        metallic: float = 0,
        roughness: float = 1,
        emissive: Color = (0, 0, 0),
        material: Material | None = None,
        unlit: bool = False,
        shadows: bool = True,
    ) -> None:
        self._geometry = geometry
        self.color, self.texture, self.material = color, texture, material
        self.metallic, self.roughness, self.emissive = metallic, roughness, emissive
        self.unlit, self.shadows, self.visible, self.wireframe = unlit, shadows, True, False

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @property
    def extent(self) -> Triple:
        """What the geometry is multiplied by along each axis."""
        return 1, 1, 1

    @property
    def picture(self) -> object:
        """What the renderer lays on it."""
        return self.texture

    @property
    def owner(self) -> Entity:
        """The entity that ids and rays name for it."""
        return self.entity

    def shape(self) -> Shape:
        """What a `Body` on the same entity collides as."""
        return Shape(self._geometry, self.extent)

    def attached(self) -> None:
        self.changed("shape")

    def changed(self, setting: str) -> None:
        if isinstance(self.texture, Feed) and self.texture.camera.scene is not self.entity.scene:
            raise ValueError(f"{self.texture.camera!r} belongs to another app")
        image = self.texture.image if isinstance(self.texture, Texture) else self.texture
        if setting == "texture" and isinstance(image, Image.Image):
            self.app.meshes.edited[id(image)] = image
        self.app.meshes.put(self)
        if not isinstance(vars(Drawable).get(setting), Setting):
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
        **look: Unpack[Look],
    ) -> None:
        super().__init__(Geometry(vertices, triangles, normals, uvs), color, **look)


class Box(Drawable):
    """`size` is the full extent: one number, or one for each axis."""

    size = Setting(_extent)

    def __init__(self, size: float | Numbers = 1, color: Color = "white", **look: Unpack[Look]) -> None:
        super().__init__(unit_box(), color, **look)
        self.size = size

    @property
    def extent(self) -> Triple:
        return self.size


class Sphere(Drawable):
    """Unlike the other shapes, it is glossy by default."""

    radius = Setting(positive)

    def __init__(self, radius: float = 0.5, color: Color = "white", **look: Unpack[Look]) -> None:
        look.setdefault("roughness", BALL_ROUGHNESS)
        super().__init__(unit_sphere(), color, **look)
        self.radius = radius

    @property
    def extent(self) -> Triple:
        return (2 * self.radius,) * 3


class Cylinder(Drawable):
    """Upright, and centred on its entity."""

    radius = Setting(positive)
    height = Setting(positive)

    def __init__(self, radius: float = 0.5, height: float = 1, color: Color = "white", **look: Unpack[Look]) -> None:
        super().__init__(unit_cylinder(), color, **look)
        self.radius, self.height = radius, height

    @property
    def extent(self) -> Triple:
        return 2 * self.radius, self.height, 2 * self.radius
