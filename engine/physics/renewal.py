"""Gets a fresh pybullet world ready when much of the present one is waste, which is the only way to free that."""

from collections.abc import Callable, Collection

from engine.physics.bullet import Bullet, body_size
from engine.physics.form import Piece
from engine.physics.solid import Solid

LEAST_WASTE = 4_000_000  # bytes; and half as much as is in use, as a large world takes long to make again
BYTES_A_STEP = 100_000  # about 1 ms of work


class Renewal:
    def __init__(self, connect: Callable[[], Bullet]) -> None:
        self._connect = connect
        self._allowed = LEAST_WASTE
        self._fresh: Bullet | None = None
        self._waiting: list[Piece] = []

    def advance(self, bullet: Bullet, solids: Collection[Solid]) -> Bullet | None:
        """Do a step's share of the work. Gives the fresh world once it has the shapes of the solids."""
        if self._fresh is None:
            if bullet.spent <= self._allowed:
                return None
            solids = dict.fromkeys(solids)  # one of many pieces is listed for each
            forms = dict.fromkeys(solid.form for solid in solids)
            pieces = [piece for form in forms for piece in form.pieces]
            bodies = sum(body_size(piece) for solid in solids for piece in solid.form.pieces)
            in_use = sum(form.size for form in forms) + sum(piece.size for piece in pieces) + bodies
            self._allowed = in_use + max(LEAST_WASTE, in_use // 2)
            if bullet.spent <= self._allowed:
                return None
            self._fresh, self._waiting = self._connect(), pieces
        fresh, enough = self._fresh, self._fresh.spent + BYTES_A_STEP
        while self._waiting and fresh.spent < enough:
            fresh.shape(self._waiting.pop())
        if not self._waiting:  # more may have come meanwhile
            forms = dict.fromkeys(solid.form for solid in solids)
            self._waiting = [piece for form in forms for piece in form.pieces if fresh.lacks_surface(piece)]
        if self._waiting:
            return None
        self._fresh = None
        return fresh

    def close(self) -> None:
        if self._fresh:
            self._fresh.disconnect()
        self._fresh, self._waiting = None, []
