"""The lossless images that hold a SOG's bytes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from engine import Array
from splat_plugin.formats.sources import Source

if TYPE_CHECKING:
    from PIL.Image import Image  # slow to import

LONGEST_SIDE = 16383  # WebP's
SPARE_PIXELS = 1 << 20


class Picture:
    """Its size is known, and is checked, before it is decoded."""

    def __init__(self, source: Source, name: str, most_pixels: int) -> None:
        self.name, self._data = name, source.read_part(name, 8 * most_pixels)
        with self._opened() as image:
            self.width, self.pixels = image.width, image.width * image.height
        if self.pixels > most_pixels:
            raise ValueError(f"its image {name} is far larger than its splats need")

    def decode(self) -> Array:
        """(pixels, 4)."""
        with self._opened() as image:
            pixels = image if image.mode in {"RGB", "RGBA"} else image.convert("RGBA")
            data = pixels.tobytes("raw", "RGBX" if pixels.mode == "RGB" else "RGBA")  # X is 255
        del self._data
        return np.frombuffer(data, np.uint8).reshape(-1, 4)

    @contextmanager
    def _opened(self) -> Iterator["Image"]:
        """Each time anew: an open WebP holds two canvases, whose memory the next image can use again."""
        # Not by Image.open, which tries every format on the bytes and refuses the images of 90 million splats.
        if self._data.startswith(b"\x89PNG"):
            from PIL.PngImagePlugin import PngImageFile as Opener
        else:
            from PIL.WebPImagePlugin import WebPImageFile as Opener  # type: ignore[assignment]
        try:
            with Opener(io.BytesIO(self._data)) as image:
                yield image
        except (OSError, SyntaxError, EOFError) as error:
            raise ValueError(f"its image {self.name} is damaged or cut short") from error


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
