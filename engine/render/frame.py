"""What `capture` gives."""

from dataclasses import dataclass
from io import BytesIO
from os import PathLike

from PIL import Image

from engine.maths import Array


@dataclass(frozen=True, eq=False)
class Frame:
    """A captured picture, with its depth and its camera."""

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
        """Write `rgb`, in the format that the name ends with."""
        Image.fromarray(self.rgb).save(path)

    def __repr__(self) -> str:
        return f"<Frame {self.rgb.shape[1]} x {self.rgb.shape[0]}>"

    def _repr_png_(self) -> bytes:
        """For Jupyter."""
        Image.fromarray(self.rgb).save(png := BytesIO(), "PNG")
        return png.getvalue()
