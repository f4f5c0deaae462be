"""Game time, for tasks and tweens."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any

from engine.waits import Scope, Wait

ROUNDING = 1e-6  # seconds; six steps of 1/60 have reached 0.1
SHORTEST = 1e-3  # seconds; a shorter wait lasts until the next frame, or a loop of them would never let one end


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        """While an alarm rings, the time that it was set for. So a chain of waits never drifts, at any frame rate."""
        self.scope = Scope()
        self.moving: dict[Wait[Any], Callable[[], None]] = {}
        """What to call in each frame, for each tween."""
        self._time = 0.0
        self._alarms: list[tuple[float, int, Wait[None]]] = []
        self._order = count()
        self._tidy_at = 0
        self._this_frame: Wait[float] | None = None
        self._next_frame: Wait[float] | None = None

    def alarm(self, seconds: float) -> Wait[None]:
        if len(self._alarms) >= self._tidy_at:  # cancelled ones stay in the heap until then
            self._alarms = [entry for entry in self._alarms if not entry[2].done]
            heapify(self._alarms)
            self._tidy_at = 2 * len(self._alarms) + 16
        due = self.now + seconds if seconds >= SHORTEST else self._time + 2 * ROUNDING
        alarm: Wait[None] = Wait()
        heappush(self._alarms, (due, next(self._order), alarm))
        self.scope.adopt(alarm)
        return alarm

    async def sleep(self, seconds: float) -> None:
        alarm = self.alarm(seconds)
        try:
            await alarm
        finally:
            alarm.cancel()

    async def next_frame(self) -> float:
        frame = self._next_frame = self._next_frame or Wait()
        self.scope.adopt(frame)
        return await frame

    def begin_frame(self) -> None:
        if not self._this_frame:  # which an error in the last frame may have left
            self._this_frame, self._next_frame = self._next_frame, None

    def advance(self, dt: float) -> None:
        self._time += dt
        try:
            while self._alarms and self._alarms[0][0] <= self._time + ROUNDING:
                self.now, _, alarm = heappop(self._alarms)
                alarm.finish(None)
        finally:
            self.now = self._time
        for tween, move in list(self.moving.items()):
            if not tween.done:
                move()
        frame, self._this_frame = self._this_frame, None
        if frame:
            frame.finish(dt)
