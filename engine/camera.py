"""The lens of an entity that is drawn from."""

from math import radians, tan

from engine.component import Component, Setting
from engine.maths import optional, positive


def _angle(degrees: float, name: str) -> float:
    if not 0 < degrees < 180:
        raise ValueError(f"{name} must be between 0 and 180 degrees, not {degrees!r}")
    return float(degrees)


class Camera(Component):
    """Looks along its entity's -z. With `ortho_height`, it is orthographic and sees that many metres."""

    fov_y = Setting(_angle)
    near = Setting(positive)
    far = Setting(positive)
    ortho_height = Setting(optional(positive))

    def __init__(
        self, fov_y: float = 60, near: float = 0.05, far: float = 10_000, ortho_height: float | None = None
    ) -> None:
        self.fov_y, self.near, self.far, self.ortho_height = fov_y, near, far, ortho_height

    def focal_length(self, height: int) -> float:
        """In pixels of a picture that high; for an orthographic camera, pixels per metre."""
        return height / (self.ortho_height or 2 * tan(radians(self.fov_y) / 2))
