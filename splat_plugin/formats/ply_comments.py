"""What the comments of a PLY say of its splats. Where two disagree, the later one holds."""

import re
from collections.abc import Callable
from typing import Any

from splat_plugin.axes import AXES, Up, axis_name, up_vector
from splat_plugin.cloud import TRAINED_UP, SplatCloud

MODES = {"default": "plain", "mip": "antialiased", "2dgs": "2d"}
NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def declared(comments: list[str], note: Callable[[str], None]) -> dict[str, Any]:
    """As keywords for a `SplatCloud`."""
    facts: dict[str, Any] = {"up": TRAINED_UP, "training": "plain", "origin": (0, 0, 0)}
    by_brush = any("brush" in comment.lower() for comment in comments)
    for comment in comments:
        key, _, value = (part.strip() for part in comment.lower().replace("=", ":").partition(":"))
        numbers = tuple(map(float, re.findall(NUMBER, value[:200])))
        if key == "vertical axis":
            facts["up"] = _up(value, numbers, by_brush) or facts["up"]
        elif key == "splatrendermode" and value in MODES:
            facts["training"] = MODES[value]
        elif key == "postshot.anti_aliasing":
            facts["training"] = "antialiased" if value == "1" else "plain"
        elif key == "offset" and len(numbers) == 3 and any(numbers):  # nobody has written down what it means
            note(f"its comment of an offset, {numbers}, is not added to the positions")
        elif key == "splatwalk origin" and len(numbers) == 3:
            facts["origin"] = numbers
    return facts


def declaring(cloud: SplatCloud, with_origin: bool) -> list[str]:
    """Only what differs from the habit, as some programs fail on any comment."""
    comments = [f"SplatRenderMode: {mode}" for mode in ("mip", "2dgs") if MODES[mode] == cloud.training]
    if axis_name(cloud.up) != TRAINED_UP:
        comments.append("Vertical axis: {} {} {}".format(*up_vector(cloud.up) + 0.0))
    if with_origin and cloud.origin.any():
        comments.append("Splatwalk origin: {} {} {}".format(*cloud.origin))
    return comments


def _up(text: str, numbers: tuple[float, ...], by_brush: bool) -> Up | None:
    if len(numbers) == 3 and any(numbers):
        return axis_name(numbers) or numbers
    if text in AXES:
        return text
    # A bare letter has no sign, and Brush means -z where Nerfstudio means +z.
    return {"x": "+x", "y": "-y", "z": "-z" if by_brush else "+z"}.get(text)
