"""A model's file, the files that it names, and the limits on what is read from them."""

import io
import os
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from engine.gltf import WIDTHS, Gltf, read_uri
from engine.material import eight_bit
from engine.maths import Array

EXTENSIONS = {
    "EXT_texture_webp",
    "KHR_lights_punctual",  # ignored, though exporters mark it as required in a file that has a lamp
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
MOST_NUMBERS = 1 << 28
LONGEST_SIDE = 8192
MOST_PIXELS = 1 << 30


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Source:
    def __init__(self, path: Path) -> None:
        self.stamps = {path: stamp(path)}
        """Of each file that was read."""
        self._path, self._folder = path, path.parent
        self._numbers = self._pixels = 0
        self._images: dict[int, Image.Image] = {}
        data = memoryview(path.read_bytes())
        self.gltf = Gltf(lambda start, size: data[start : start + size], len(data), self._read_buffer)
        self.json: dict[str, Any] = self.gltf.json
        if lacking := sorted(set(self.json.get("extensionsRequired", ())) - EXTENSIONS):
            raise ValueError(f"it needs {' and '.join(lacking)}, which cannot be read: export it without that")

    def claim(self, numbers: int) -> None:
        """A small file can describe a vast model, by using its data many times or by leaving out zeros."""
        self._numbers += max(numbers, 0)
        if self._numbers > MOST_NUMBERS:
            raise ValueError(f"its meshes and animations pass the limit of {MOST_NUMBERS:,} numbers")

    def rows(self, index: int) -> Array:
        accessor = self.json["accessors"][index]
        self.claim(accessor["count"] * WIDTHS[accessor["type"]])
        return self.gltf.accessor(index)

    def floats(self, index: int) -> Array:
        values = self.gltf.numbers(index, self.rows(index))
        if not np.isfinite(values).all():
            raise ValueError(f"it is damaged: accessor {index} holds numbers that are not finite")
        return values

    def image(self, index: int) -> Image.Image:
        if index not in self._images:
            entry = self.json["images"][index]
            uri = entry.get("uri")
            data = read_uri(uri, self._read_picture) if uri else self.gltf.view(entry["bufferView"]).read()
            name = repr(uri) if uri and not uri.startswith("data:") else index
            try:
                self._images[index] = self._decode(data)
            except UnidentifiedImageError as error:
                raise ValueError(f"its image {name} is not a PNG, JPEG or WebP") from error
            except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
                raise ValueError(f"its image {name} cannot be read: {error}") from error
        return self._images[index]

    def _decode(self, data: bytes | memoryview) -> Image.Image:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP")) as image:
            self._pixels += image.width * image.height
            if max(image.size) > LONGEST_SIDE or self._pixels > MOST_PIXELS:
                raise ValueError(f"the limits are {LONGEST_SIDE:,} pixels a side, and {MOST_PIXELS:,} in all")
            return eight_bit(image).convert("RGBA" if image.has_transparency_data else "RGB")

    def _read_buffer(self, name: str) -> bytes:
        return self._read_part(name, self._folder)

    def _read_picture(self, name: str) -> bytes:
        return self._read_part(name, self._folder.parent)  # projects keep them in ../textures

    def _read_part(self, name: str, within: Path) -> bytes:
        path = Path(os.path.normpath(self._folder / name.replace("\\", "/")))
        if PureWindowsPath(name).anchor or "://" in name or not path.is_relative_to(within):
            raise ValueError(f"it names {name!r}, which is not a relative path within {within}")
        # Caches such as Hugging Face's make every file a link into one other folder.
        real, own = (Path(os.path.realpath(file)).parent for file in (path, self._path))
        if not (real.is_relative_to(within.resolve()) or real == own):
            raise ValueError(f"it names {name!r}, which is a link to a place outside {within}")
        if not path.is_file():
            raise ValueError(f"it needs the file {path}, which is missing")
        self.stamps[path] = stamp(path)
        return path.read_bytes()
