"""A flat mirror."""

from functools import cache

from engine.color import Color
from engine.component import Setting
from engine.geometry import Geometry
from engine.maths import Numbers, Triple, positive
from engine.mesh import Drawable


def _sides(size: Numbers, name: str) -> tuple[float, float]:
    if len(size) != 2:
        raise ValueError(f"{name} must be a width and a height, not {size!r}")
    return positive(size[0], name), positive(size[1], name)


@cache
def _pane() -> Geometry:
    corners = [(-0.5, 0.5, 0), (0.5, 0.5, 0), (-0.5, -0.5, 0), (0.5, -0.5, 0)]
    return Geometry(corners, [(0, 2, 1), (1, 2, 3)], uvs=[(1, 0), (0, 0), (1, 1), (0, 1)])  # left and right swap


class Mirror(Drawable):
    """A rectangle that reflects meshes and splats on its entity's +z side. Its back is black."""

    size = Setting(_sides)

    def __init__(self, size: Numbers = (1, 1), color: Color = "white") -> None:
        super().__init__(_pane(), color, unlit=True)
        self.size = size

    @property
    def extent(self) -> Triple:
        return *self.size, 1

    @property
    def picture(self) -> "Mirror":
        return self
