"""How many splats a window draws."""

from time import perf_counter

from engine import View

USUAL, ON_SOFTWARE, LEAST = 2_000_000, 500_000, 50_000
LEAST_SHARE = 0.25  # of the budget, that trees keep however large the plain clouds are
PERIOD = 0.5  # seconds over which frames are timed
SLOW, ON_TIME, GROWTH = 1.1, 1.04, 1.08


class Budget:
    """It falls while frames are late. It rises again only while the camera moves, so a still picture settles."""

    def __init__(self) -> None:
        self.most: int | None = None
        self.frame_time: float | None = None
        self._share, self._place = 1.0, b""
        self._since, self._frames = 0.0, 0

    def whole(self, view: View) -> int:
        return self.most or (ON_SOFTWARE if view.gpu.is_software else USUAL)

    def for_trees(self, view: View, plain_splats: int) -> int:
        budget = self.whole(view)
        if view.live and self.frame_time:
            self._pace(self.frame_time, min(LEAST / budget, 1), view.view_to_world.tobytes())
            budget = round(budget * self._share)
        return max(budget - plain_splats, int(LEAST_SHARE * budget), 1)

    def _pace(self, frame_time: float, least_share: float, place: bytes) -> None:
        self._frames += 1
        if (elapsed := perf_counter() - self._since) < PERIOD:
            return
        lateness = elapsed / self._frames / frame_time if self._since else 1
        if lateness > SLOW:
            self._share = max(self._share / min(lateness, 2), least_share)
        elif lateness < ON_TIME and place != self._place:
            self._share = min(self._share * GROWTH, 1)
        self._since, self._frames, self._place = perf_counter(), 0, place
