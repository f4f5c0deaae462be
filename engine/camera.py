"""The lens of an entity that is drawn from."""

from math import radians, tan
from numbers import Integral

from engine.component import Component, Setting
from engine.maths import flag, not_negative, optional, positive

MOST_STOPS = 30


def _angle(degrees: float, name: str) -> float:
    if not 0 < degrees < 180:
        raise ValueError(f"{name} must be between 0 and 180 degrees, not {degrees!r}")
    return float(degrees)


def _stops(stops: float, name: str) -> float:
    if not abs(stops) <= MOST_STOPS:
        raise ValueError(f"{name} must be from -{MOST_STOPS} to {MOST_STOPS} stops, not {stops!r}")
    return float(stops)


def picture_size(size: tuple[int, int]) -> tuple[int, int]:
    if len(size) != 2 or not all(isinstance(side, Integral) and side > 0 for side in size):
        raise ValueError(f"size must be a width and a height in whole pixels, not {size!r}")
    return int(size[0]), int(size[1])


class Camera(Component):
    """Looks along its entity's -z. With `ortho_height`, it is orthographic and sees that many metres.

    Each stop of `exposure` doubles the light. With a distance to `focus` on, the rest is blurred as by a lens that is
    `aperture` metres wide. `antialias` smooths the edges of meshes.
    """

    fov_y = Setting(_angle)
    near = Setting(positive)
    far = Setting(positive)
    ortho_height = Setting(optional(positive))
    exposure = Setting(_stops)
    focus = Setting(optional(positive))
    aperture = Setting(not_negative)
    antialias = Setting(flag)

    def __init__(
        self,
        fov_y: float = 60,
        near: float = 0.05,
        far: float = 10_000,
        ortho_height: float | None = None,
        *,
        exposure: float = 0,
        focus: float | None = None,
        aperture: float = 0.04,
        antialias: bool = True,
    ) -> None:
        self.fov_y, self.near, self.far, self.ortho_height = fov_y, near, far, ortho_height
        self.exposure, self.focus, self.aperture, self.antialias = exposure, focus, aperture, antialias

    def focal_length(self, height: int) -> float:
        """In pixels of a picture that high; for an orthographic camera, pixels per metre."""
        return height / (self.ortho_height or 2 * tan(radians(self.fov_y) / 2))
