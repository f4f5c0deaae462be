"""What `capture` gives."""

from dataclasses import dataclass
from os import PathLike

from PIL import Image

from engine.maths import Array


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: Array
    """(height, width, 3) uint8 sRGB, top row first."""
    depth: Array
    """(height, width) float32 metres along the view axis; inf where less than half is covered."""
    intrinsics: Array
    """OpenCV's 3 x 3 matrix."""
    pose: Array
    """4 x 4, from OpenCV's camera axes (x right, y down, z ahead) to the world."""
    ids: Array | None = None
    """If asked for: (height, width) int32, the `number` of the entity that gives most to each pixel, or 0."""

    def save(self, path: str | PathLike[str]) -> None:
        Image.fromarray(self.rgb).save(path)
