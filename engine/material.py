"""Pictures on meshes, and glTF's metallic-roughness material. No GL here."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image, ImageOps

from engine.maths import Array, Triple

Picture: TypeAlias = str | PathLike[str] | Image.Image | Array
"""A file, a Pillow image or a uint8 array."""
Wrap: TypeAlias = Literal["repeat", "clamp", "mirror"]

# Meshes that name one file share its pixels, and so one draw.
_opened: WeakValueDictionary[tuple[Path, int], Image.Image] = WeakValueDictionary()


def open_picture(picture: Picture, name: str = "picture") -> Image.Image:
    """One that came from a file has that file's path in `info["path"]`."""
    if isinstance(picture, Image.Image):
        return picture
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8:
            raise ValueError(f"a {name} array must be uint8, not {picture.dtype}")
        return Image.fromarray(picture)
    path = Path(picture).resolve()
    key = path, path.stat().st_mtime_ns
    if (image := _opened.get(key)) is None:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I;16"):  # Pillow would clip it to 8 bits, not scale it
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image.info["path"], _opened[key] = path, image
    return image


@dataclass(frozen=True, eq=False)
class Texture:
    """A picture, and how it lies on a mesh. u, v = 0, 0 is its top left."""

    image: Image.Image
    _: KW_ONLY
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    smooth: bool = True
    """Whether it is blurred, or shows its pixels as squares, when it is enlarged."""
    second_uvs: bool = False
    matrix: tuple[Triple, Triple] = ((1, 0, 0), (0, 1, 0))
    """Takes a vertex's u, v, 1 to the picture's u, v."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """What a glTF material has beyond a mesh's own settings. Each map multiplies the setting that it is named for."""

    metallic_roughness: Texture | None = None
    """Roughness in its green, and metallic in its blue."""
    emissive: Texture | None = None
    emissive_strength: float = 1
    normal: Texture | None = None
    normal_scale: float = 1
    occlusion: Texture | None = None
    occlusion_strength: float = 1
    alpha: Literal["opaque", "mask", "blend"] = "opaque"
    """What the alpha of the mesh's texture does: nothing, cut holes where it is under `cutoff`, or make glass."""
    cutoff: float = 0.5
    two_sided: bool = True
