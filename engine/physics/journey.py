"""Steers along a route."""

import numpy as np

from engine.maths import Array

LOOK_AHEAD = 0.35  # metres; aiming this far on rounds off the corners of the grid
ARRIVED = 0.03
PATIENCE = 2.0  # seconds without getting any further


class Journey:
    def __init__(self, points: Array, speed: float, beyond: Array | None = None) -> None:
        """`beyond` is the goal, if the points are only the first leg of the way there."""
        self._points, self.speed, self.beyond = points, speed, beyond
        self.has_arrived = False
        self._next = 0
        self._stalled = 0.0
        self._nearest = np.inf

    def excuse(self) -> None:
        """It is held up by something that will pass."""
        self._stalled = 0.0

    def velocity(self, feet: Array, dt: float) -> Array | None:
        """None once it has arrived, or has been held up for too long."""
        while True:
            ahead = (self._points[self._next] - feet) * (1, 0, 1)
            distance = float(np.linalg.norm(ahead))
            if distance > LOOK_AHEAD or self._next == len(self._points) - 1:
                break
            self._next, self._nearest = self._next + 1, np.inf
        self._stalled += dt
        if distance < self._nearest - ARRIVED:
            self._nearest, self._stalled = distance, 0.0
        self.has_arrived = distance < ARRIVED
        if self.has_arrived or self._stalled > PATIENCE:
            return None
        return np.asarray(ahead / distance * min(self.speed, distance / dt))
