"""Colours as users give them: a CSS name or hex code, or sRGB floats from 0 to 1, with optional alpha."""

from typing import TypeAlias

import numpy as np
from PIL import ImageColor

from engine.maths import Numbers

Color: TypeAlias = str | Numbers
Rgba: TypeAlias = tuple[float, float, float, float]


def rgba(color: Color, name: str = "color") -> Rgba:
    values = np.divide(ImageColor.getrgb(color), 255) if isinstance(color, str) else np.asarray(color, float)
    if values.shape not in {(3,), (4,)} or not np.all((values >= 0) & (values <= 1)):
        raise ValueError(f"{name} must be a name, or three or four numbers from 0 to 1, not {color!r}")
    red, green, blue, alpha = [*values.tolist(), 1.0][:4]
    return red, green, blue, alpha
