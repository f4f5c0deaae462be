"""Colours as users give them: a CSS name or hex code, or sRGB floats from 0 to 1, with optional alpha."""

from typing import TypeAlias

import numpy as np
from PIL import ImageColor

from engine.maths import Array, Numbers

Color: TypeAlias = str | Numbers
Rgba: TypeAlias = tuple[float, float, float, float]


def rgba(color: Color, name: str = "color") -> Rgba:
    values = np.divide(ImageColor.getrgb(color), 255) if isinstance(color, str) else np.asarray(color, float)
    if values.shape not in {(3,), (4,)} or not np.all((values >= 0) & (values <= 1)):
        raise ValueError(f"{name} must be a name, or three or four numbers from 0 to 1, not {color!r}")
    red, green, blue, alpha = [*values.tolist(), 1.0][:4]
    return red, green, blue, alpha


def linear(color: Rgba) -> Array:
    """Its red, green and blue as amounts of light."""
    return np.array([value / 12.92 if value < 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in color[:3]])


def encoded(light: Numbers) -> Rgba:
    """The opaque colour that shows three amounts of light, or as much of them as a colour can."""
    red, green, blue = (
        min(1, x * 12.92 if x < 0.0031308 else 1.055 * x ** (1 / 2.4) - 0.055) for x in map(float, light)
    )
    return red, green, blue, 1.0
