"""Pictures on meshes, and glTF's metallic-roughness material. No GL here."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias, get_args
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image, ImageOps

from engine.maths import Array, Triple

Picture: TypeAlias = str | PathLike[str] | Image.Image | Array
"""A file, a Pillow image or a uint8 array."""
Wrap: TypeAlias = Literal["repeat", "clamp", "mirror"]
Alpha: TypeAlias = Literal["opaque", "mask", "blend"]

# Meshes that name one file share its pixels, and so one draw.
_opened: WeakValueDictionary[tuple[Path, int], Image.Image] = WeakValueDictionary()


def eight_bit(image: Image.Image) -> Image.Image:
    """Pillow would clip 16-bit grey, not scale it."""
    return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if image.mode.startswith("I;16") else image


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
            image = eight_bit(ImageOps.exif_transpose(file))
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "image", open_picture(self.image, "texture"))
        if len(self.wrap) != 2 or not set(self.wrap) <= set(get_args(Wrap)):
            raise ValueError(f"wrap must be two of {', '.join(get_args(Wrap))}, not {self.wrap!r}")
        if np.shape(self.matrix) != (2, 3):
            raise ValueError(f"matrix must be two rows of three numbers, not {self.matrix!r}")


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
    alpha: Alpha = "opaque"
    """What the alpha of the mesh's texture does: nothing, cut holes where it is under `cutoff`, or make glass."""
    cutoff: float = 0.5
    two_sided: bool = True

    def __post_init__(self) -> None:
        for name in "metallic_roughness", "emissive", "normal", "occlusion":
            if not isinstance(picture := getattr(self, name), Texture | None):
                object.__setattr__(self, name, Texture(picture))
        if self.alpha not in get_args(Alpha):
            raise ValueError(f"alpha must be one of {', '.join(get_args(Alpha))}, not {self.alpha!r}")
