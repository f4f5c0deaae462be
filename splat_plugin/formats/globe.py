"""Places on the WGS 84 ellipsoid, in metres from the Earth's centre. Angles are in radians here."""

import numpy as np

from engine import Array

RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014
DEEPEST = 6.3e6  # from the centre: nothing that was scanned lies further down


def point_at(latitude: Array | float, longitude: Array | float, height: Array | float) -> Array:
    """(..., 3)."""
    normal = RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    around, along = (normal + height) * np.cos(latitude), normal * (1 - ECCENTRICITY_SQUARED) + height
    return np.stack([around * np.cos(longitude), around * np.sin(longitude), along * np.sin(latitude)], axis=-1)


def frame_at(point: Array) -> Array:
    """The 4 x 4 matrix whose axes point east, north and up there."""
    x, y, z = point
    longitude, latitude = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    for _ in range(8):  # each round gains two digits
        sine = np.sin(latitude)
        bulge = ECCENTRICITY_SQUARED * RADIUS * sine / np.sqrt(1 - ECCENTRICITY_SQUARED * sine**2)
        latitude = np.arctan2(z + bulge, np.hypot(x, y))
    east = [-np.sin(longitude), np.cos(longitude), 0]
    up = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    return np.vstack([np.column_stack([east, np.cross(up, east), up, point]), [0, 0, 0, 1]])


def turn_about_up(angle: float) -> Array:
    """4 x 4, anticlockwise from above."""
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return turn
