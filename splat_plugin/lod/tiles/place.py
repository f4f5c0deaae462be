"""A scan's place on the globe."""

from dataclasses import astuple, dataclass

import numpy as np

from engine import Array
from splat_plugin.formats import globe


@dataclass(frozen=True)
class Place:
    """Where a scan's origin is on the globe: in degrees, and metres above the WGS 84 ellipsoid."""

    latitude: float
    longitude: float
    height: float
    heading: float = 0
    """Of the upright scan's -z, clockwise from north."""

    def __post_init__(self) -> None:
        if not (np.isfinite(astuple(self)).all() and abs(self.latitude) <= 90 and abs(self.longitude) <= 180):
            raise ValueError(
                "a place is a latitude within ±90, a longitude within ±180, and a finite height and heading"
            )

    @property
    def matrix(self) -> Array:
        latitude, longitude, heading = np.radians([self.latitude, self.longitude, self.heading])
        frame = globe.frame_at(globe.point_at(latitude, longitude, self.height))
        return np.asarray(frame @ globe.turn_about_up(-heading))
