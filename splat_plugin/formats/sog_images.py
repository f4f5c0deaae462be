"""The lossless images that hold a SOG's bytes."""

import io
from collections.abc import Callable, Iterator

import numpy as np

from engine import Array
from splat_plugin.formats.sources import Source

LONGEST_SIDE = 16383  # WebP's
SPARE_PIXELS = 1 << 20


def decode(name: str, data: bytes, most_pixels: int, claim: Callable[[int], None]) -> Array:
    """(height, width, 4). Its pixels are counted, checked and claimed before they are decoded."""
    # Not by Image.open, which tries every format on the bytes and refuses the images of 90 million splats.
    if data.startswith(b"\x89PNG"):
        from PIL.PngImagePlugin import PngImageFile as Opener
    else:
        from PIL.WebPImagePlugin import WebPImageFile as Opener  # type: ignore[assignment]
    try:
        with Opener(io.BytesIO(data)) as image:
            if image.width * image.height > most_pixels:
                raise ValueError(f"its image {name} is far larger than its splats need")
            claim(image.width * image.height)
            pixels = image if image.mode in {"RGB", "RGBA"} else image.convert("RGBA")
            rows = pixels.tobytes("raw", "RGBX" if pixels.mode == "RGB" else "RGBA")  # X is 255
    except (OSError, SyntaxError, EOFError) as error:
        raise ValueError(f"its image {name} is damaged or cut short") from error
    return np.frombuffer(rows, np.uint8).reshape(image.height, image.width, 4)


def splat_images(source: Source, names: list[str], count: int) -> Iterator[Array]:
    """(count, 4) from each image that has a pixel for each splat."""
    most_pixels, claimed = 4 * count + SPARE_PIXELS, 0
    files = [source.read_part(name, 8 * most_pixels) for name in names]  # all first, as each adds to the allowance

    def claim(pixels: int) -> None:
        nonlocal claimed
        source.allowance.claim(max(0, pixels - claimed))
        claimed = max(claimed, pixels)

    claim(count)
    for name in names:
        pixels = decode(name, files.pop(0), most_pixels, claim).reshape(-1, 4)
        if len(pixels) < count:
            raise ValueError(f"its image {name} does not hold {count:,} splats")
        yield pixels[:count]


def encode(rows: Array, width: int, effort: int = 1) -> bytes:
    """From (N, 3) or (N, 4) bytes."""
    from PIL import Image

    pixels = np.pad(rows, ((0, -len(rows) % width), (0, 0))).reshape(-1, width, rows.shape[1])
    stream = io.BytesIO()
    # Greater efforts take five times as long and make these images no smaller.
    Image.fromarray(pixels).save(stream, "webp", lossless=True, exact=True, method=effort, quality=20)
    return stream.getvalue()
