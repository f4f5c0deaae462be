"""The lossless images that hold a SOG's bytes."""

import io

import numpy as np

from engine import Array
from splat_plugin.formats.sources import Source

LONGEST_SIDE = 16383  # WebP's
SPARE_PIXELS = 1 << 20


class Picture:
    """Its size is known, and is checked, before it is decoded."""

    def __init__(self, source: Source, name: str, most_pixels: int) -> None:
        from PIL import PngImagePlugin, WebPImagePlugin  # slow to import

        data = source.read_part(name, 8 * most_pixels)
        self.name = name
        # Not by Image.open, which tries every format on the bytes and refuses the images of 90 million splats.
        opener = PngImagePlugin.PngImageFile if data.startswith(b"\x89PNG") else WebPImagePlugin.WebPImageFile
        try:
            self._image = opener(io.BytesIO(data))
        except (OSError, SyntaxError) as error:
            raise self._damaged() from error
        self.width, self.pixels = self._image.width, self._image.width * self._image.height
        if self.pixels > most_pixels:
            raise ValueError(f"its image {name} is far larger than its splats need")

    def decode(self) -> Array:
        """(pixels, 4)."""
        try:
            with self._image as image:
                pixels = image if image.mode in {"RGB", "RGBA"} else image.convert("RGBA")
                data = pixels.tobytes("raw", "RGBX" if pixels.mode == "RGB" else "RGBA")  # X is 255
        except (OSError, SyntaxError, EOFError) as error:
            raise self._damaged() from error
        del self._image
        return np.frombuffer(data, np.uint8).reshape(-1, 4)

    def _damaged(self) -> ValueError:
        return ValueError(f"its image {self.name} is damaged or cut short")


def splat_pictures(source: Source, names: list[str], count: int) -> list[Picture]:
    """Images with a pixel for each splat."""
    pictures = [Picture(source, name, 4 * count + SPARE_PIXELS) for name in names]
    source.allowance.claim(max(count, *(picture.pixels for picture in pictures)))
    for picture in pictures:
        if picture.pixels < count:
            raise ValueError(f"its image {picture.name} does not hold {count:,} splats")
    return pictures


def encode(rows: Array, width: int) -> bytes:
    """From (N, 3) or (N, 4) bytes."""
    from PIL import Image

    pixels = np.pad(rows, ((0, -len(rows) % width), (0, 0))).reshape(-1, width, rows.shape[1])
    stream = io.BytesIO()
    # Greater efforts take five times as long and make these images no smaller.
    Image.fromarray(pixels).save(stream, "webp", lossless=True, exact=True, method=1, quality=20)
    return stream.getvalue()
