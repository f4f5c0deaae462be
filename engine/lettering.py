"""Sets text in lines, as a picture. Pillow shapes it and orders right-to-left scripts, where it has raqm."""

from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias
from unicodedata import bidirectional

from PIL import Image, ImageDraw, ImageFont

Align: TypeAlias = Literal["left", "center", "right"]
ALIGNMENTS = {"left": 0, "center": 0.5, "right": 1}
LONGEST_TEXT = 4000  # characters
MOST_PER_EM = 8  # characters, marks among them: no more than this are measured to find where a line ends


def font_file(path: str | PathLike[str] | None, name: str) -> Path | None:
    """Check that it is a font, if it is not None."""
    if path is None:
        return None
    file = Path(path).resolve(strict=True)
    try:
        _font(file, 16)
    except OSError as error:
        raise ValueError(f"{name} must be a TrueType or OpenType file, and {file} is not: {error}") from error
    return file


@lru_cache(maxsize=16)
def _font(file: Path | None, em: int) -> ImageFont.FreeTypeFont:
    import pymupdf_fonts

    return ImageFont.FreeTypeFont(file or BytesIO(pymupdf_fonts.myfont("figo")), em)  # Pillow's own has only ASCII


def typeset(text: str, file: Path | None, em: int, room: tuple[int, int], align: Align | None) -> Image.Image:
    """The ink of `text` with a margin, within `room` pixels. It wraps, and loses its middle lines if still too tall."""
    font, side, top = _font(file, em), ceil(em / 2), ceil(em / 4)
    pitch, paragraphs = sum(font.getmetrics()), text.expandtabs(4).splitlines()
    lines = [line for paragraph in paragraphs for line in _wrap(paragraph, font, room[0] - 2 * side)]
    if len(lines) > (most := max(3, (room[1] - 2 * top) // pitch)):
        lines[most // 3 : most // 3 + len(lines) - most + 1] = [("…", font.getlength("…"))]
    width = ceil(max((length for _, length in lines), default=0))
    image = Image.new("L", (min(width + 2 * side, room[0]), min(pitch * len(lines) + 2 * top, room[1])))
    leftwards = _reads_leftwards(text)
    share = ALIGNMENTS[align or ("right" if leftwards else "left")]
    direction: Literal["rtl"] | None = "rtl" if leftwards and font.layout_engine == ImageFont.Layout.RAQM else None
    for row, (line, length) in enumerate(lines):
        corner = side + round(share * (width - length)), top + row * pitch
        ImageDraw.Draw(image).text(corner, line, 255, font, direction=direction)
    return image


def _reads_leftwards(text: str) -> bool:
    """The first letter decides."""
    return next((kind for kind in map(bidirectional, text) if kind in ("L", "R", "AL")), "L") != "L"


def _wrap(rest: str, font: ImageFont.FreeTypeFont, width: float) -> Iterator[tuple[str, float]]:
    """Lines and their lengths. It breaks at a space if it can, and anywhere in a script that has none."""
    most = max(1, int(MOST_PER_EM * width / font.size))
    while len(rest) > most or ((length := font.getlength(rest)) > width and len(rest) > 1):
        fits = max(1, bisect(range(1, min(most, len(rest)) + 1), width, key=lambda end: font.getlength(rest[:end])))
        space = rest.rfind(" ", 0, fits + 1)
        line = rest[:space] if space > 0 and rest[:space].strip() else rest[:fits]
        yield line, font.getlength(line)
        if not (rest := rest[len(line) :].lstrip(" ")):
            return
    yield rest, length
