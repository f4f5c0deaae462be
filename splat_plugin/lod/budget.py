"""How many splats a window draws."""

from time import perf_counter

USUAL, ON_SOFTWARE, LEAST = 2_000_000, 500_000, 50_000
LEAST_SHARE = 0.25  # of the budget, that trees keep however large the plain clouds are
PERIOD = 0.5  # seconds over which frames are timed
SLOW, ON_TIME, GROWTH = 1.1, 1.04, 1.08


def left_for_trees(budget: int, plain: int) -> int:
    return max(budget - plain, int(LEAST_SHARE * budget))


class Pacer:
    """Lowers the budget while frames are late. It raises it only while the camera moves, so a still picture settles."""

    def __init__(self) -> None:
        self.share = 1.0
        self._since, self._frames = perf_counter(), 0
        self._place = b""

    def budget(self, most: int, frame_time: float, place: bytes) -> int:
        self._frames += 1
        if (elapsed := perf_counter() - self._since) >= PERIOD:
            lateness = elapsed / self._frames / frame_time
            if lateness > SLOW:
                self.share = max(self.share / min(lateness, 2), min(LEAST / most, 1))
            elif lateness < ON_TIME and place != self._place:
                self.share = min(self.share * GROWTH, 1)
            self._since, self._frames, self._place = perf_counter(), 0, place
        return round(most * self.share)
